"""When a skip applies: its own condition and the guards around it."""

import ast
import contextlib
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.scan.forms import Form
from unskip.scan.modules import Module
from unskip.scan.names import Defined, Imported, Names, Unparsed
from unskip.scan.site import Site
from unskip.syntax import children, field, parent, text

_DEEPEST = 4
_LONGEST = 2000


@dataclass(frozen=True, slots=True)
class Clause:
    """One expression that must hold, or one exception that must have been caught."""

    module: Module
    node: Node
    negated: bool = False

    def write(self, expression: str, alone: bool) -> str:
        if self.node.type == "except_clause":
            return f"raised({text(self.node.child_by_field_name('value')).partition(' as ')[0]})"
        if self.node.type == "keyword_argument":  # A row's `device_type="cuda"`.
            value = text(field(self.node, "value"))
            return f"{syntax.name_of(self.node)} {'in' if value[0] in '([' else '=='} {value}"
        simple = self.node.type in ("identifier", "attribute", "call", "parenthesized_expression")
        if self.negated:
            return f"not {expression}" if simple else f"not ({expression})"
        return expression if alone or self.node.type != "boolean_operator" else f"({expression})"


def clauses(module: Module, site: Site) -> list[Clause]:
    found = list(guards(module, site.construct))[::-1]
    if site.form.conditional and site.form.call:
        home, call = site.form.call
        positional, keywords = syntax.arguments(call)
        own = keywords.get("condition") or next(iter(positional), None)
        if own is not None and text(own) != "True" and not (site.form.idiom and own.type == "string"):
            found.append(Clause(home, own, site.form.conditional == "unless"))
    return [*found, *(Clause(module, node) for node in site.conditions)]


def guards(module: Module, node: Node) -> Iterator[Clause]:
    for above in syntax.ancestors(node):
        if above.type in (*syntax.DEFINITIONS, "decorated_definition"):
            return
        if above.type in ("if_statement", "elif_clause") and node == field(above, "consequence"):
            yield Clause(module, field(above, "condition"))
        elif above.type == "else_clause" and parent(above).type == "if_statement":
            arms = [parent(above), *parent(above).children_by_field_name("alternative")[:-1]]
            yield from (Clause(module, field(arm, "condition"), negated=True) for arm in reversed(arms))
        elif above.type == "except_clause":
            yield Clause(module, above)
        elif above.type == "conditional_expression":
            yield Clause(module, children(above)[1], negated=node != children(above)[0])
        node = above


def written(found: list[Clause]) -> str:
    return " and ".join(clause.write(one_line(clause.node), len(found) == 1) for clause in found)


def one_line(node: Node) -> str:
    if node.child_count and "\n" in text(node) and node.type != "string":
        pieces = " ".join(one_line(child) for child in node.children if not child.is_extra)
        return re.sub(r"(?<=[(\[.]) | (?=[)\],.])|(?<=\w) (?=\()(?<!and )(?<!or )(?<!not )(?<!in )", "", pieces)
    return text(node)


def expanded(found: list[Clause], names: Names, false: Collection[Node] = ()) -> str:
    """With the alternatives in `false` left out."""

    def meaning(clause: Clause) -> str:
        if clause.node.type == "except_clause":
            return ""
        found = expand(clause.module, clause.node, names, 0, false)
        # pytest evaluates a condition that is given as text, in place or in a variable.
        if re.fullmatch(r"""[( ]*("[^"]*" ?|'[^']*' ?)+[ )]*""", found):
            with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                return _expand_text(clause.module, str(ast.literal_eval(found)), names)
        return found

    return " and ".join(clause.write(f"({meaning(clause)})", alone=True) for clause in found)


def _expand_text(module: Module, condition: str, names: Names) -> str:
    """It sees the module's globals, as a last statement of the file would."""
    if not any(word in module.top.names for word in re.findall(r"\w+", condition)):
        return condition
    longer = Module(module.file, syntax.Document(module.document.data + f"\n({condition})\n".encode()))
    last = children(longer.document.root)[-1]
    is_read = last.start_byte > len(module.document.data) and last.type == "expression_statement"
    return expand(longer, children(last)[0], names) if is_read else condition


def inner_guards(form: Form, names: Names) -> list[str]:
    """The conditions in the definition of a project's own form, with this use's arguments put in."""
    given = {}
    parameters = [node for node in children(form.parameters) if text(node) != "self"] if form.parameters else []
    positional, keywords = syntax.arguments(form.call[1]) if form.call else ([], {})
    for index, parameter in enumerate(parameters):
        name = re.match(r"\w*", text(parameter))
        if not name or not name[0]:  # A `*`: what follows is given by keyword, if at all.
            positional = []
        elif form.call and (value := keywords.get(name[0]) or next(iter(positional[index:]), None)):
            given[name[0]] = expand(form.call[0], value, names)
        elif default := parameter.child_by_field_name("value"):
            given[name[0]] = text(default)
    return [
        re.sub(r"\bdefined\.(\w+)", lambda m: f"({given[m[1]]})" if m[1] in given else m[0], g) for g in form.guards
    ]


def expand(module: Module, node: Node, names: Names, depth: int = 0, false: Collection[Node] = ()) -> str:
    if node in false:
        return "False"
    if node.type in syntax.SEQUENCES and any(element in false for element in children(node)):
        return f"[{', '.join(expand(module, e, names, depth) for e in children(node) if e not in false)}]"
    if node.type in ("identifier", "attribute") and (meaning := _meaning(module, node, names, depth)):
        return meaning
    if node.type == "lambda":
        return expand(module, field(node, "body"), names, depth)
    if node.type == "call" and (result := _returned(module, node, names)) and depth < _DEEPEST:
        return f"({expand(*result, names, depth + 1)})"
    if node.type == "attribute":
        return f"{expand(module, field(node, 'object'), names, depth)}.{syntax.last_name(node)}"
    if node.type == "keyword_argument":
        return f"{syntax.name_of(node)}={expand(module, field(node, 'value'), names, depth)}"
    if node.type == "string" or not node.child_count:
        return text(node)
    return " ".join(expand(module, child, names, depth, false) for child in node.children if not child.is_extra)


def _meaning(module: Module, node: Node, names: Names, depth: int) -> str:
    origins = names.origins(module, node)
    defined = [origin for origin in origins if isinstance(origin, Defined)]
    if any(_beside_import(origin.binding.node) for origin in defined):
        return f"imported({text(node)!r})"
    if len(origins) != 1 or isinstance(origins[0], Unparsed):
        return ""
    if isinstance(origins[0], Imported):
        return origins[0].dotted.lstrip(".")
    binding = origins[0].binding
    if binding.value is None:
        local = syntax.enclosing(binding.node, "function_definition")
        return f"argument.{text(node)}" if local and node.type == "identifier" else ""
    if binding.value.type in syntax.DEFINITIONS or depth >= _DEEPEST:
        return ""
    meaning = expand(origins[0].module, binding.value, names, depth + 1)
    return f"({meaning})" if len(meaning) < _LONGEST else ""


def _beside_import(statement: Node) -> bool:
    """Whether a name is set by a `try` that imports something."""
    attempt = syntax.enclosing(statement, "try_statement", *syntax.DEFINITIONS)
    return attempt is not None and attempt.type == "try_statement" and "import" in text(field(attempt, "body"))


def _returned(module: Module, call: Node, names: Names) -> tuple[Module, Node] | None:
    """The expression behind a call of a one-line function that takes nothing."""
    origins = [] if children(field(call, "arguments")) else names.definitions(module, field(call, "function"))
    if len(origins) != 1 or not isinstance(origins[0], Defined):
        return None
    function = origins[0].binding.value
    if function is None or function.type != "function_definition":
        return None
    body = [statement for statement in children(field(function, "body")) if not syntax.is_docstring(statement)]
    if len(body) == 1 and body[0].type == "return_statement" and children(body[0]):
        return origins[0].module, children(body[0])[0]
    return None
