"""The project's own decorators, factories, callable objects and helpers, known by their definitions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.scan import conditions, reasons
from unskip.scan.forms import Form, Forms, named_form
from unskip.scan.modules import Module
from unskip.scan.names import Defined
from unskip.scan.site import Site
from unskip.syntax import children, field, parent, text

_TELLING_NAME = re.compile(
    r"skip|xfail|(expected|known)_?fail|^fails|requir|(^|_)needs?_|(^|_)only|_only$|unless|disabl|run_?on|unsupported|not_",
    re.IGNORECASE,
)
_CALLED_BY_THE_FRAMEWORK = re.compile(r"test|pytest_|(async)?(set|tear)_?(up|down)|(run|main)$|__", re.IGNORECASE)
_HARMLESS_CALL = re.compile(r"print|exit|warn\w*|info|debug|log\w*|update_wrapper|__init__|append")
_HARMLESS_TARGET = re.compile(r"[\w, ()]+|self\.\w+|\w+\.__\w+__")
_ONLY_LOOKS = re.compile(
    r"(^|_)(get|is|has|read|current|parse|version|count|name|format|join|lower|split|len|str|set|any|all|tuple|list)",
    re.IGNORECASE,
)
_CALLS_A_SKIP = re.compile(r"\b(skip(_?test)?|xfail)\(", re.IGNORECASE)
_MAKES_A_ROW = re.compile(r"\Adef \w+\(\s*\*(\w+).*\breturn [\w.]*\bparam\(\s*\*\1,\s*marks=", re.DOTALL)
_KEEPS_A_FUNCTION = re.compile(r"wraps|update_wrapper|cast|partial|getattr")


class Wrappers:
    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._known: dict[tuple[str, int], Form | None] = {}

    def form(self, module: Module, definition: Node) -> Form | None:
        """What a function or class is as a way to skip, if that is its purpose."""
        key = (module.file, definition.start_byte)
        if key not in self._known:
            self._known[key] = None  # It may call itself.
            if self._forms.names.modules.may_skip(module.file):
                self._known[key] = self._read(module, definition)
        return self._known[key]

    def owns(self, module: Module, node: Node) -> bool:
        """Whether a node is part of such a definition. Its uses are then the skips, and not the node."""
        around = (above for above in syntax.ancestors(node) if above.type in syntax.DEFINITIONS)
        return any(self.form(module, definition) or self._is_handed_out(module, definition) for definition in around)

    def _is_handed_out(self, module: Module, rule: Node) -> bool:
        if not _is_a_rule(rule):
            return False
        functions = (node for node in children(module.document.root) if node.type == "function_definition")
        return any(self.form(module, maker) for maker in functions if f"{syntax.name_of(rule)}(" in text(maker))

    def _read(self, module: Module, definition: Node) -> Form | None:
        name = syntax.name_of(definition)
        head = module.document.data[syntax.decorated(definition).start_byte : definition.start_byte]
        if _CALLED_BY_THE_FRAMEWORK.match(name) or b"fixture" in head or b"contextmanager" in head:
            return None
        parts = list(self._parts(module, definition))
        if not parts:
            return None
        inner = [(home, site) for home, part in parts for site in self._inner(home, part)]
        telling, guess = bool(_TELLING_NAME.search(name)), named_form(name)
        swallows = guess.effect == "xfail" and any(re.search(r"\bexcept\b", text(part)) for _, part in parts)
        flags = any("__unittest_skip__" in text(part) for _, part in parts)
        makes_a_rule = telling and not inner and self._hands_out_a_rule(module, definition)
        decorates = makes_a_rule or definition.type == "class_definition" or _hands_out_a_function(definition, inner)
        is_evident = swallows or flags or makes_a_rule or re.search("(^|_)skip", name)
        if not (inner or (telling and decorates and is_evident)):
            return None
        skips = {site.construct for _, site in inner}
        parts_only_skip = (self._only_skips(home, part, skips, decorates, telling) for home, part in parts)
        only_skips = swallows or makes_a_rule or all(parts_only_skip)
        if not only_skips and not (telling and decorates):
            return None
        guards = [self._guards(home, site) for home, site in inner]
        first = parts[0][1]
        return replace(
            guess,
            role="mark" if decorates else "call",
            effect="xfail" if inner and all(site.form.effect == "xfail" for _, site in inner) else guess.effect,
            idiom="wrapper" if decorates else "helper",
            reason=next(filter(None, (reasons.reason(site.form, self._forms.names) for _, site in inner)), ""),
            guards=_merged(guards),
            parameters=first.child_by_field_name("parameters"),
            makes_a_row=bool(_MAKES_A_ROW.search(text(first))),
            does_more=not only_skips or any(site.form.does_more for _, site in inner),
        )

    def _hands_out_a_rule(self, module: Module, function: Node) -> bool:
        names = self._forms.names
        for value in module.document.find("(return_statement (_) @value)", function).get("value", []):
            assigned = [found.binding.value for found in names.origins(module, value) if isinstance(found, Defined)]
            for call in (node for node in (value, *assigned) if node and node.type == "call"):
                made = names.origins(module, field(call, "function"))
                if any(isinstance(origin, Defined) and _is_a_rule(origin.binding.node) for origin in made):
                    return True
        return False

    def _parts(self, module: Module, definition: Node) -> Iterator[tuple[Module, Node]]:
        """A function, or the `__init__` and `__call__` of a class that has both."""
        if definition.type == "function_definition":
            yield module, definition
            return
        methods = [self._forms.names.attribute(module, definition, name)[:1] for name in ("__init__", "__call__")]
        for origin in (*methods[0], *methods[1]) if methods[1] else ():
            if isinstance(origin, Defined) and (value := origin.binding.value) and value.type == "function_definition":
                yield origin.module, value

    def _inner(self, module: Module, function: Node) -> Iterator[Site]:
        pattern = "(call) @use (raise_statement (_) @use) (return_statement (_) @use) (decorator (_) @use)"
        end = 0
        for use in module.document.find(pattern, field(function, "body")).get("use", []):
            if use.type == "call" and parent(use).type in syntax.SEQUENCES and not self._forms.of(module, use):
                end = max(end, use.end_byte)  # A row of a table, which is a skip by itself.
            if use.start_byte >= end and (form := self._forms.of(module, use)):
                raised = parent(use).type == "raise_statement"
                if (form.role != "raise" or raised) and (form.role == "mark" or use.type == "call" or raised):
                    end = use.end_byte
                    statement = next(
                        n for n in (use, *syntax.ancestors(use)) if n.type.endswith(("_statement", "decorator"))
                    )
                    yield Site("", form, use, statement)

    def _guards(self, module: Module, site: Site) -> list[str]:
        names = self._forms.names
        own = [conditions.expanded([clause], names) for clause in conditions.clauses(module, site)]
        found = [*own, *conditions.inner_guards(site.form, names)]
        if site.form.role == "importorskip":
            found.append("not imported('it')")
        return [guard.replace("argument.", "defined.") for guard in found]

    def _only_skips(self, module: Module, node: Node, skips: set[Node], decorates: bool, telling: bool) -> bool:
        def within(*blocks: Node) -> bool:
            return all(self._only_skips(module, block, skips, decorates, telling) for block in blocks)

        inner = (
            children(node)[0] if node.type in ("expression_statement", "return_statement") and children(node) else None
        )
        if inner is not None and inner.type == "await":
            inner = children(inner)[0]
        if node in skips:
            return node.type != "expression_statement" or decorates or inner is None or inner.type != "assignment"
        if node.type == "decorator":
            return bool(_KEEPS_A_FUNCTION.search(text(node)) or re.search("decorator", text(node)))
        if node.type in ("with_statement", "finally_clause"):
            return False
        if node.type in ("try_statement", "for_statement", "while_statement") and not telling:
            return False
        if node.type in ("assert_statement", "raise_statement"):
            return decorates or telling
        if inner is None:
            nested = [
                child
                for child in children(node)
                if child.type.endswith(("block", "_clause", "_definition", "_statement", "decorator"))
            ]
            return within(*nested)
        if inner.type in ("assignment", "augmented_assignment"):
            value = inner.child_by_field_name("right")
            calls = not all(_ONLY_LOOKS.search(called) for called in re.findall(r"(\w+)\(", text(value)))
            harmless = _HARMLESS_TARGET.fullmatch(text(field(inner, "left")))
            return bool(harmless) and (telling or not calls) and not (value and self._alters_the_test(module, value))
        if node.type == "return_statement":
            return not self._alters_the_test(module, inner) if decorates else text(inner) == "None"
        if inner.type == "call":
            return (
                _passes_through(inner)
                if _calls_a_parameter(module, inner)
                else bool(_HARMLESS_CALL.fullmatch(syntax.last_name(inner)))
            )
        return inner.type in ("string", "concatenated_string", "ellipsis")

    def _alters_the_test(self, module: Module, value: Node) -> bool:
        """Whether an expression calls the test with other arguments, or puts another mark on it."""
        if value.type == "call" and _calls_a_parameter(module, value) and "*" in text(field(value, "arguments")):
            return not _passes_through(value)
        marks = module.document.find("(attribute) @name", value).get("name", [])
        return any(".mark." in text(node) and not self._forms.of(module, node) for node in marks)


def _is_a_rule(node: Node) -> bool:
    """Whether it is a class whose instances go on a test as decorators, and can skip it."""
    if node.type != "class_definition" or "Test" in text(node.child_by_field_name("superclasses")):
        return False
    source = text(node)
    return "def __call__(self, " in source and "def test" not in source and bool(_CALLS_A_SKIP.search(source))


def _calls_a_parameter(module: Module, call: Node) -> bool:
    name = text(field(call, "function"))
    bindings = next((scope.names[name] for scope in module.scopes_around(call) if name in scope.names), [])
    return any(parent(binding.node).type == "parameters" for binding in bindings)


def _passes_through(call: Node) -> bool:
    """`test(*args, **kwargs)`, with just what the function around it was given."""
    around = syntax.enclosing(call, "function_definition")
    assert around is not None
    taken = re.findall(r"\w+", text(field(around, "parameters")))
    return all(text(argument).lstrip("*") in taken for argument in children(field(call, "arguments")))


def _hands_out_a_function(function: Node, inner: list[tuple[Module, Site]]) -> bool:
    has_nested = re.search(r"\n\s*(async )?def ", text(field(function, "body")).join(("\n", "")))
    returns = re.search(r"\breturn [^N]", text(function))
    return bool(returns and (has_nested or any(site.form.role == "mark" for _, site in inner)))


def _merged(guards: list[list[str]]) -> tuple[str, ...]:
    """The guards of one skip all hold. Of several skips, any may."""
    distinct = list(dict.fromkeys(map(tuple, guards)))
    if len(distinct) <= 1:
        return distinct[0] if distinct else ()
    known = [" and ".join(guard for guard in each if "defined." not in guard) for each in distinct]
    options = list(dict.fromkeys(filter(None, known)))
    return (" or ".join(f"({option})" for option in options),) if options else ()
