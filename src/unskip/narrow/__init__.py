"""Writes the narrower form of a skip, in the file's own style. The judge says what is to be left."""

import hashlib
from dataclasses import replace

from unskip.model.skips import Narrowing, Skip
from unskip.narrow import conditions, entries, places, tests
from unskip.narrow.draft import Draft
from unskip.scan import Scanner
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import Document


class Narrower:
    def __init__(self, scanner: Scanner, known: dict[str, Skip]) -> None:
        """Each narrowed skip is added to `known`, under its own id."""
        self._scanner = scanner
        self._known = known
        self._sites: dict[str, tuple[Module, dict[str, Site]]] = {}
        self._done: dict[tuple[object, ...], Skip | None] = {}

    def narrow(self, skip: Skip, how: Narrowing) -> Skip | None:
        key = (skip.id, how.drop, how.admit, how.only, *(tuple(t.test for t in some) for some in (how.kept, how.freed)))
        if key not in self._done:
            self._done[key] = None
            if draft := self._draft(skip, how):
                written = repr([(edit.node, edit.text, edit.span[1] - edit.span[0]) for edit in draft.edits])
                name = f"{skip.id}~{hashlib.sha256(f'{written} {draft.remains}'.encode()).hexdigest()[:8]}"
                narrowed = replace(draft.goes or skip, id=name, slot=skip.id, edits=draft.edits, remains=draft.remains)
                self._done[key] = self._known[name] = replace(narrowed, imports=draft.imports)
        return self._done[key]

    def _draft(self, skip: Skip, how: Narrowing) -> Draft | None:
        if skip.idiom.endswith("-entry"):
            return entries.lengthen(Document.decode(self._scanner.modules.tree.read(skip.file)), skip, how)
        if skip.file not in self._sites:
            module = self._scanner.modules.open(skip.file)
            self._sites[skip.file] = module, {found.id: site for found, site in self._scanner.described(module)}
        module, sites = self._sites[skip.file]
        if how.drop:
            return conditions.drop(module, sites[skip.id], skip, how.drop, self._scanner.names)
        if how.admit:
            return conditions.admit(module, sites[skip.id], skip, how.admit)
        if how.only:
            return places.confine(module, sites[skip.id], skip, how.only)
        return tests.move(module, sites[skip.id], skip, how)
