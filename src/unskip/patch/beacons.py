"""Source for a survey: each skip is wrapped in a call to the probe. No line moves."""

from collections.abc import Iterable

from unskip.model.skips import Skip
from unskip.syntax import Document


def instrument(document: Document, skips: Iterable[Skip]) -> Document:
    # Sorted by place; there, what closes comes before what opens, and the wider opens first.
    inserts: list[tuple[int, int, int, str, int]] = []
    for skip in skips:
        part = 0
        for beacon in skip.beacons:
            start, end = beacon.span
            if beacon.kind == "drop":
                if start < end and b"\n" not in document.data[start:end]:
                    inserts.append((start, 1, 0, "", end))
                continue
            if beacon.kind == "hit":
                inserts.append((start, 1, 0, beacon.text.format(f"_unskip_.guard({skip.id!r}, True)"), start))
                continue
            number = f"{part}, " if beacon.parts else ""
            number += f"{beacon.text!r}, " if beacon.kind == "listed" else ""
            method = "throw" if beacon.kind == "raise" else beacon.kind
            inserts.append((start, 2, -end, f"_unskip_.{method}({skip.id!r}, {number}", start))
            inserts.append((end, 0, -start, ")", end))
            part += len(beacon.parts)
    pieces, at = [], 0
    for start, _, _, text, end in sorted(inserts):
        pieces += [document.data[at:start], text.encode()]
        at = max(at, end)
    return Document(b"".join([*pieces, document.data[at:]]), document.encoding)
