"""Carries evidence over a `fix`, which changes the source only by edits that the evidence already covers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from unskip.model.evidence import Outcome, Record, Survey


def carry(records: Iterable[Record], renamed: Mapping[str, str]) -> Iterator[Record]:
    """`renamed` gives the new id of each skip that is left. A confirmation is of one exact source, and ends here."""

    def left(skips: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(renamed[skip] for skip in skips if skip in renamed))

    for record in records:
        if isinstance(record, Outcome) and left(record.lifted):
            yield replace(record, lifted=left(record.lifted))
        elif isinstance(record, Survey):
            parts = [part.split("/") for part in record.parts]
            yield replace(
                record,
                asked=left(record.asked),
                fired=left(record.fired),
                obeyed=left(record.obeyed),
                parts=tuple(f"{renamed[skip]}/{number}" for skip, number in parts if skip in renamed),
                tests=tuple(
                    replace(seen, fired=left(seen.fired), clear=left(seen.clear), hidden=left(seen.hidden))
                    for seen in record.tests
                ),
            )
