"""What an idiom reports: a skip, still in terms of syntax nodes."""

from dataclasses import dataclass

from tree_sitter import Node

from unskip.model.skips import Beacon, Edit
from unskip.scan.forms import Form


@dataclass(frozen=True, slots=True)
class Site:
    idiom: str
    form: Form
    use: Node
    """The expression that names the form."""
    construct: Node
    """The decorator, element or statement to take out."""
    beacons: tuple[Beacon, ...]
    replacement: str | None = None


def edit_of(node: Node, text: str | None = None) -> Edit:
    return Edit(node.byte_range, node.type, text)
