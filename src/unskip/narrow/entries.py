"""Narrows an entry of a list: longer entries that match only the tests that it must keep off."""

import re
from dataclasses import replace

from unskip.model.skips import Narrowing, Skip
from unskip.narrow.draft import MOST_PIECES, Draft
from unskip.syntax import Document


def lengthen(document: Document, skip: Skip, how: Narrowing) -> Draft | None:
    edit = skip.edits[0]
    written = document.data[slice(*edit.span)].decode()
    if not how.freed or edit.node == "file" or "ignore" in skip.name or skip.pattern not in written:
        return None
    if not how.kept:
        return Draft(skip.edits, "the longer entries that are there already")
    freed = "\n".join(instance.test for instance in how.freed)
    longer: dict[str, None] = {}
    for instance in how.kept:
        whole = instance.test[instance.test.find(skip.pattern) :] if skip.pattern in instance.test else ""
        shortest = next(
            (entry for entry in (whole.partition("[")[0], whole) if skip.pattern in entry and entry not in freed), ""
        )
        plain = r"\w+" if edit.node == "term" else r"[\w:]+" if skip.name.endswith("exclude") else r"""[^\s"'\\#]+"""
        if not shortest or not re.fullmatch(plain, shortest.removeprefix(skip.pattern)):
            return None
        longer[shortest] = None
    entries = [entry for entry in longer if not any(other != entry and other in entry for other in longer)]
    if len(entries) > MOST_PIECES:
        return None
    before = document.data[document.line_start(edit.span[0]) : edit.span[0]].decode()
    comma = "," if written[0] in "\"'(" else ""
    newline = document.newline.decode()
    gap = " and " if edit.node == "term" else comma + (" " if before.strip() else newline + before)
    new = gap.join(written.replace(skip.pattern, entry, 1) for entry in entries)
    return Draft((replace(edit, text=new),), ", ".join(entries))
