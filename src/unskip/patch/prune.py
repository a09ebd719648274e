"""Removes syntax nodes, and whatever their going leaves pointless: a guard, an empty list, a `param()`."""

from collections import defaultdict
from collections.abc import Iterable

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit
from unskip.patch import comments, splices
from unskip.patch.splices import Splice
from unskip.syntax import Document, children, field, parent, text

_LISTS = (
    *syntax.SEQUENCES,
    "dictionary",
    "argument_list",
    "expression_list",
    "import_statement",
    "import_from_statement",
)
_NOTHING = ("[]", "()", "None")
_LONGEST_LINE = 88


def prune(document: Document, edits: Iterable[Edit], *, take_comments: bool = True) -> Document:
    pruner = _Pruner(document, take_comments)
    newline = document.newline
    bare = []
    for edit in dict.fromkeys(edits):
        if edit.text is None:
            pruner.remove(document.node_at(edit.span, edit.node))
        else:
            bare.append(Splice(*edit.span, edit.text.encode().replace(b"\r\n", b"\n").replace(b"\n", newline)))
    return Document(splices.apply(document.data, [*bare, *pruner.finish()]), document.encoding)


class _Pruner:
    """Works from the deepest nodes upwards, so that each parent sees all that it loses at once."""

    def __init__(self, document: Document, take_comments: bool) -> None:
        self._document = document
        self._take_comments = take_comments
        self._losses: dict[int, dict[Node, set[Node]]] = defaultdict(lambda: defaultdict(set))
        self._splices: list[Splice] = []
        self._lines: list[Splice] = []

    def remove(self, node: Node) -> None:
        self._losses[sum(1 for _ in syntax.ancestors(node))][parent(node)].add(node)

    def replace(self, node: Node, new: str) -> None:
        self._splices.append(Splice(node.start_byte, node.end_byte, new.encode()))

    def finish(self) -> list[Splice]:
        while self._losses:
            for owner, gone in self._losses.pop(max(self._losses)).items():
                self._settle(owner, gone)
        return [*self._splices, *splices.tidy(self._document, self._lines)]

    def _settle(self, owner: Node, gone: set[Node]) -> None:
        if owner.type in ("block", "module"):
            self._statements(owner, gone)
        elif owner.type == "decorated_definition":
            for decorator in gone:
                self._cut_lines(decorator)
        elif owner.type == "if_statement":
            self._arms(owner, gone)
        elif owner.type == "try_statement":
            self._handlers(owner, gone)
        elif owner.type in _LISTS:
            self._elements(owner, gone)
        elif owner.type in ("conditional_expression", "binary_operator", "boolean_operator"):
            self._operands(owner, gone)
        else:
            self.remove(owner)

    def _statements(self, block: Node, gone: set[Node]) -> None:
        owner = block.parent
        left = [statement for statement in children(block) if statement not in gone]
        filler = "pass" if owner and not left else ""
        if owner and not left and _can_go(owner):
            self.remove(block)
            return
        if owner and owner.type == "except_clause" and self._take_comments:
            filler = "raise"  # Without the skip, the handler would swallow the error.
        last = max(gone, key=lambda statement: statement.start_byte)
        for statement in gone:
            own_lines = self._document.starts_line(statement) and self._ends_line(syntax.code_end(statement))
            if (filler and statement == last) or not own_lines:
                new = filler if filler and statement == last else "pass"
                self._splices.append(Splice(statement.start_byte, syntax.code_end(statement), new.encode()))
            else:
                self._cut_lines(statement)

    def _arms(self, statement: Node, gone: set[Node]) -> None:
        first = field(statement, "consequence")
        arms = [first, *statement.children_by_field_name("alternative")]
        left = [arm for arm in arms if arm not in gone]
        if not left:
            self.remove(statement)
            return
        for arm in gone - {first}:
            self._cut_lines(arm)
        if first in gone:
            self._cut_lines(statement, last=first, spaced=False)
        if left[0].type == "else_clause":
            self._unwrap(left[0], field(left[0], "body"))
        elif left == [first] and [arm.type for arm in arms[1:]] == ["else_clause"]:
            self._unwrap(statement, first)  # What ran only when the skip did not must now always run.
        elif left[0] != first:
            self.replace(left[0].children[0], "if")

    def _handlers(self, statement: Node, gone: set[Node]) -> None:
        left = [clause for clause in children(statement)[1:] if clause not in gone]
        for clause in gone:
            self._cut_lines(clause)
        if any(clause.type == "except_clause" for clause in left):
            return
        if not any(clause.type == "finally_clause" for clause in left):
            self._unwrap(statement, field(statement, "body"))
        for clause in left:
            if clause.type == "else_clause" and len(left) == 1:
                self._unwrap(clause, field(clause, "body"))
            elif clause.type == "else_clause":
                self._cut_header(clause)

    def _operands(self, expression: Node, gone: set[Node]) -> None:
        inside = children(expression)
        left = [node for node in (inside[0], inside[-1]) if node not in gone]
        identity = expression.type == "conditional_expression" and left and left[0].type == "lambda"
        if not left or text(left[0]) in _NOTHING or identity:
            self.remove(expression)
        else:
            self._splices.append(Splice(expression.start_byte, left[0].start_byte))
            self._splices.append(Splice(left[0].end_byte, expression.end_byte))

    def _elements(self, holder: Node, gone: set[Node]) -> None:
        is_import = holder.type.startswith("import")
        elements = holder.children_by_field_name("name") if is_import else children(holder)
        left = [element for element in elements if element not in gone]
        if not left and (is_import or _only_holds_marks(holder)):
            self.remove(holder)
            return
        if holder.type == "argument_list" and self._plain_parameter(parent(holder), left):
            return
        for element in gone:
            following = element.next_sibling
            end = following.end_byte if following and following.type == "," else element.end_byte
            continued = self._document.data.endswith((b"\\\n", b"\\\r\n"), 0, self._document.line_start(end))
            if self._document.starts_line(element) and self._ends_line(end) and not continued:
                self._splices.append(Splice(self._start(element), self._document.next_line(end)))
            elif left and left[-1].start_byte > element.start_byte and self._ends_line(end):
                self._splices.append(Splice(len(self._document.data[: element.start_byte].rstrip(b" ")), end))
            elif left and left[-1].start_byte > element.start_byte:
                self._splices.append(Splice(element.start_byte, elements[elements.index(element) + 1].start_byte))
            elif left:
                previous = elements[elements.index(element) - 1]
                commented = b"#" in self._document.data[previous.end_byte : element.start_byte]
                start = element.start_byte if commented else left[-1].end_byte
                self._splices.append(Splice(start, end if commented else element.end_byte))
            else:
                self._splices.append(Splice(element.start_byte, end))
        if holder.type in ("tuple", "expression_list") and len(left) == 1 and "," not in text(holder)[-2:]:
            alone_on_line = self._document.rest_of_line(left[0].end_byte).startswith(b",") and "\n" in text(holder)
            if not alone_on_line:
                self._splices.append(Splice(left[0].end_byte - 1, left[0].end_byte, (left[0].text or b"")[-1:] + b","))

    def _plain_parameter(self, call: Node, values: list[Node]) -> bool:
        """Writes `param(a, b)` as `(a, b)`, and `param(a)` as `a`, where pytest takes them alike."""
        plain = all(value.type not in ("keyword_argument", "list_splat", "dictionary_splat") for value in values)
        if syntax.last_name(call) != "param" or not values or not plain:
            return False
        if len(values) == 1 and not _takes_bare_values(call):
            return False
        new = ", ".join(map(text, values))
        new = new if len(values) == 1 else f"({new})"
        fits = "\n" not in new and call.start_point[1] + len(new) < _LONGEST_LINE
        commented = any(
            node.type == "comment" and node.start_byte < values[-1].end_byte + 1 + len(self._tail(values[-1]))
            for node in field(call, "arguments").children
        )
        if not commented and (fits or "\n" not in text(call) or len(values) == 1):
            shift = values[0].start_point[1] - call.start_point[1] if self._document.starts_line(values[0]) else 0
            self.replace(call, new if '"""' in new or "'''" in new else new.replace("\n" + " " * shift, "\n"))
            return True
        hanging = self._document.starts_line(values[0])
        if len(values) > 1 and hanging:
            self._splices.append(Splice(*field(call, "function").byte_range))
        return False

    def _tail(self, node: Node) -> bytes:
        return self._document.rest_of_line(node.end_byte)

    def _ends_line(self, offset: int) -> bool:
        return self._document.rest_of_line(offset).lstrip(b"; ")[:1] in (b"", b"#")

    def _start(self, node: Node) -> int:
        if self._take_comments:
            return comments.start_with_comment(self._document, node)
        return self._document.line_start(node.start_byte)

    def _cut_lines(self, node: Node, last: Node | None = None, *, spaced: bool = True) -> None:
        document = self._document
        end = document.next_line(syntax.code_end(last or node) - 1)
        deeper = document.data[document.line_start(node.start_byte) : node.start_byte]
        while document.data.startswith((deeper + b" ", deeper + b"\t"), end) and (
            document.rest_of_line(end).startswith(b"#")
        ):
            end = document.next_line(end)
        statement = spaced and not node.type.endswith(("decorator", "_clause"))
        (self._lines if statement else self._splices).append(Splice(self._start(node), end))

    def _cut_header(self, header: Node) -> None:
        colon = next(child for child in header.children if child.type == ":")
        start = self._document.line_start(header.start_byte)
        self._splices.append(Splice(start, self._document.next_line(colon.start_byte)))

    def _unwrap(self, header: Node, body: Node) -> None:
        """Drops a header line and moves its block out to where the header stood."""
        document = self._document
        first = next(iter(children(body)), body)
        if not document.starts_line(first):
            self._splices.append(Splice(header.start_byte, first.start_byte))
            return
        self._cut_header(header)
        outer, inner = header.start_point[1], first.start_point[1]
        strings = document.find("(string) @string", body).get("string", [])
        line = self._splices[-1].end
        while line < body.end_byte:
            in_string = any(string.start_byte < line < string.end_byte for string in strings)
            if not in_string and not document.data[line : line + inner].strip(b" \t"):
                self._splices.append(Splice(line + outer, line + inner))
            line = document.next_line(line)


def _can_go(owner: Node) -> bool:
    """Whether a compound statement or clause is pointless once its block is empty."""
    if owner.type in ("for_statement", "while_statement"):
        return owner.child_by_field_name("alternative") is None
    if owner.type == "else_clause":
        return parent(owner).type in ("if_statement", "try_statement")
    return owner.type in ("if_statement", "elif_clause", "except_clause")


def _only_holds_marks(holder: Node) -> bool:
    around = parent(holder)
    if around.type in ("assignment", "augmented_assignment"):
        return text(field(around, "left")) == "pytestmark"
    if around.type == "keyword_argument":
        return syntax.name_of(around) in ("marks", "skips", "decorators")
    return around.type in ("conditional_expression", "binary_operator") and _only_holds_marks(around)


def _takes_bare_values(param: Node) -> bool:
    """With one name given as text, and in a fixture's `params`, a value needs no tuple around it."""
    for above in syntax.ancestors(param):
        if above.type == "keyword_argument" and syntax.name_of(above) == "params":
            return True
        if above.type == "call" and syntax.last_name(above) == "parametrize":
            positional, keywords = syntax.arguments(above)
            names = keywords.get("argnames") or positional[0]
            return names.type == "string" and "," not in text(names)
    return False
