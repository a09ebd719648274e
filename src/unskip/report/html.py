"""A dossier as one HTML file that loads nothing else. The page's script builds it from data, as text."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from importlib import resources

import msgspec

from unskip.model.dossier import Dossier
from unskip.report.grid import SIGNS, SPREADS
from unskip.report.markdown import rate_allowed


def render(dossier: Dossier) -> str:
    page, style, script = (
        resources.files("unskip.report").joinpath(f"web/report.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    entries = msgspec.to_builtins([*dossier.entries, *dossier.others])
    passes = {number for entry in dossier.entries for number in entry.passes.values()}
    data = {
        "title": dossier.title,
        "today": datetime.now(UTC).date().isoformat(),
        "jobs": msgspec.to_builtins(dossier.jobs),
        "applied": dossier.applied,
        "signs": {cell: (sign, meaning) for cell, (sign, _, meaning) in SIGNS.items()},
        "spreads": SPREADS,
        "rates": {number: rate_allowed(number) for number in passes},
        "skips": [{name: value for name, value in entry.items() if value} for entry in entries],
    }
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = {"digest": digest, "style": style, "script": script}
    return page.format(**parts, data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))
