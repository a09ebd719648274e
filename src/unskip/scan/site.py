"""What an idiom reports: a skip, still in terms of syntax nodes."""

from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from unskip.model.skips import Beacon, Edit
from unskip.scan.forms import Form

PLAIN = Form("call")
"""For idioms that name no mark or function."""


@dataclass(frozen=True, slots=True)
class Site:
    idiom: str
    form: Form
    use: Node
    """The expression that names the form."""
    construct: Node
    """The decorator, element or statement to take out."""
    beacons: tuple[Beacon, ...] = ()
    edits: tuple[Edit, ...] = ()
    """The lift, where it is not to take the construct out."""
    companions: tuple[Node, ...] = ()
    """Statements that go with the construct."""
    conditions: tuple[Node, ...] = ()
    """Conditions beside the guards around it."""
    last: Node | None = None
    """Where it ends, if not with the construct."""
    name: str = ""
    target: str = ""
    reason: str = ""
    family: str = ""
    pattern: str = ""
    hold: Literal["", "taken", "partial"] = ""


def edit_of(node: Node, text: str | None = None) -> Edit:
    return Edit(node.byte_range, node.type, text)
