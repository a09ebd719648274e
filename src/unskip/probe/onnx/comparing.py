"""Compares a backend's outputs with a case's, as ONNX's own runner does, and also sequences' lengths and optionals."""

from __future__ import annotations

from typing import Any

import numpy

_TWO_STEPS_OF_BFLOAT16 = 2**-6


def difference(expected: Any, found: Any, rtol: float, atol: float, where: str = "output") -> str:
    """Empty if they agree."""
    if expected is None or found is None:
        return "" if expected is found else f"{where} is {'missing' if found is None else 'there, and should be empty'}"
    if isinstance(expected, list):
        if not isinstance(found, (list, tuple)):
            return f"{where} is no sequence"
        if len(found) != len(expected):
            return f"{where} has {len(found)} parts, not {len(expected)}"
        parts = (difference(*pair, rtol, atol, f"{where} {n}") for n, pair in enumerate(zip(expected, found)))
        return next(filter(None, parts), "")
    if isinstance(found, (list, tuple)):
        return f"{where} is a sequence, not a tensor"
    found = numpy.asarray(found)
    if found.shape != expected.shape:
        return f"{where} has the shape {found.shape}, not {expected.shape}"
    if expected.dtype.kind in "OSU":
        texts = [
            [s.decode(errors="replace") if isinstance(s, bytes) else s for s in side.flat] for side in (found, expected)
        ]
        return "" if texts[0] == texts[1] else f"{where} holds other strings"
    if found.dtype != expected.dtype:
        return f"{where} has the type {found.dtype}, not {expected.dtype}"
    if expected.dtype.name == "bfloat16":
        rtol = max(rtol, _TWO_STEPS_OF_BFLOAT16)
    wide = numpy.complex128 if expected.dtype.kind == "c" else numpy.float64
    with numpy.errstate(all="ignore"):
        wrong = ~numpy.isclose(found.astype(wide), expected.astype(wide), rtol, atol, equal_nan=True)
    if not wrong.any():
        return ""
    first = int(numpy.argmax(wrong))
    return f"{where} has {found.flat[first]} for {expected.flat[first]} ({wrong.sum()} of {wrong.size} differ)"
