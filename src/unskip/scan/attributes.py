"""The attribute `skip`, by which Twisted's trial switches off a module, a class or a method."""

import re
from collections.abc import Iterator

from unskip import syntax
from unskip.model.files import is_test_code
from unskip.scan import reasons
from unskip.scan.describe import qualified
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import PLAIN, Site
from unskip.syntax import field, parent, text

_ASSIGNED = re.compile(rb"\n[ \t]*+((?:(\w+)\.)?skip) = (?!None\b|False\b|\"\")")


def find(module: Module, forms: Forms) -> Iterator[Site]:
    document = module.document
    is_trial = is_test_code(module.file) and b"twisted.trial" in document.data
    for hint in _ASSIGNED.finditer(document.data) if is_trial else ():
        name = document.root.descendant_for_byte_range(*hint.span(1))
        if name is None or parent(name).type != "assignment" or syntax.enclosing(name, "function_definition"):
            continue
        statement, value = parent(parent(name)), field(parent(name), "right")
        owner = qualified(syntax.enclosing(name, "class_definition"))
        target = ".".join(filter(None, [owner, (hint[2] or b"").decode()]))
        # Elsewhere in the file, a variable of this name is only a condition for decorators.
        if target or not re.search(rb"skipIf\(\s*skip\b", document.data):
            yield Site(
                "attribute",
                PLAIN,
                name,
                statement,
                conditions=() if "string" in syntax.unwrapped(value).type else (value,),
                name=text(name).rpartition(".")[2],
                target=target,
                reason=reasons.words(module, value, forms.names),
                family="attributes",
                pattern=f"::{target.replace('.', '::')}" if target else module.file,
            )
