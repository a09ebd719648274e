"""Moves a skip from a module, a class or a parametrized test to the tests that must stay off."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit, Instance, Narrowing, Skip
from unskip.model.words import count
from unskip.narrow import parameters
from unskip.narrow.draft import MOST_PIECES, Draft, indent_of, insert, moved
from unskip.scan.describe import subject_of
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import parent


def move(module: Module, site: Site, skip: Skip, how: Narrowing) -> Draft | None:
    subject = subject_of(site)
    remains = f"the {count(len(how.kept), 'test')} that must stay off"
    if site.idiom in ("call", "raise") and subject is not None and skip.idiom != "override":
        own = all(_name(instance) == syntax.name_of(subject) for instance in (*how.kept, *how.freed))
        edit = parameters.tighten(module, site, subject, how.kept, how.freed) if own and how.kept else None
        return Draft((edit,), remains) if edit else None
    stands_alone = parent(site.use).type == "decorator" or (site.idiom == "pytestmark" and not _is_guarded(site))
    if not stands_alone or skip.idiom == "override":
        return None
    if not how.kept:
        return Draft(skip.edits, "the skips that its failing tests have of their own")

    kept: dict[Node, list[Instance]] = defaultdict(list)
    freed: dict[Node | None, list[Instance]] = defaultdict(list)
    for instance in how.freed:
        for node in _path(module, subject, instance):
            freed[node].append(instance)
    for instance in how.kept:
        path = list(_path(module, subject, instance))
        widest = next((node for node in path if node not in freed), path[-1])
        if widest is None:
            return None
        kept[widest].append(instance)

    edits: list[Edit] = []
    for node, instances in kept.items():
        partly = parameters.mark(module, site, skip, node, instances, freed[node]) if node in freed else []
        if not partly and node == subject:
            return None
        edits += partly or [_decorate(module, site, skip, node)]
    return Draft((skip.edits[0], *edits), remains) if len(edits) <= MOST_PIECES else None


def _is_guarded(site: Site) -> bool:
    around = syntax.enclosing(site.construct, "if_statement", "try_statement", "conditional_expression")
    return around is not None


def _name(instance: Instance) -> str:
    return instance.function or instance.test.partition("[")[0].rpartition("::")[2]


def _path(module: Module, subject: Node | None, instance: Instance) -> Iterator[Node | None]:
    """The definitions between the skip and a test, outermost first. None for one that is inherited or made."""
    if subject is not None and subject.type == "function_definition":
        yield subject
        return
    classes: Sequence[str] = [] if subject else instance.test.partition("[")[0].split("::")[1:-1]
    node = subject
    for name in (*classes, _name(instance)):
        bindings = (module.scope(node) if node else module.top).names.get(name)
        node = bindings[-1].value if bindings and bindings[-1].value == bindings[-1].node else None
        yield node
        if node is None:
            return


def _decorate(module: Module, site: Site, skip: Skip, definition: Node) -> Edit:
    # The generators of absl and `parameterized` return no function, so nothing can stand above them.
    whole = syntax.decorated(definition)
    generated = re.search(r"@[\w.]*(parameterized|sample_product)", syntax.decorators_of(definition))
    above = definition if generated and definition.type == "function_definition" else whole
    indent = indent_of(module, above)
    comment = f"  # {skip.comment}" if skip.comment and not skip.reason else ""
    return insert(
        module.document.line_start(above.start_byte), f"{indent}@{moved(module, site.use, indent)}{comment}\n"
    )
