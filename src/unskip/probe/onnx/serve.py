"""Runs variants of ONNX's cases on a backend, and speaks as the probe for pytest does.

The cases are loaded once. A fork serves them, so that a segfault costs only another fork.
"""

from __future__ import annotations

import hashlib
import importlib
import inspect
import mmap
import os
import pickle
import re
import sys
import time
import traceback
import unittest
from typing import Any

from ..channel import Channel
from ..serve import install_overlay, receive_request
from . import variants

_UNSUPPORTED = re.compile(
    r"not[ _]?(yet )?(implemented|supported|registered)|unsupported|unimplemented|no op registered|no conversion rule"
    r"|(does ?n[o']t|only) support|is not a registered|under development|opsets? are supported",
    re.IGNORECASE,
)


def _backend(name: str) -> tuple[Any, str]:
    """What has `prepare`, and a digest of its module, which may lie outside the checkout."""
    from onnx.backend.base import Backend

    path, _, attribute = name.partition(":")
    if path.endswith(".py"):
        sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
        path = os.path.basename(path)[:-3]
    module = importlib.import_module(path)
    found = [getattr(module, attribute)] if attribute else [module] if hasattr(module, "prepare") else []
    classes = [each for each in vars(module).values() if inspect.isclass(each) and issubclass(each, Backend)]
    found = found or [each for each in classes if each.__module__ == path] or [c for c in classes if c is not Backend]
    if len(set(found)) != 1:
        raise TypeError(f"{path} has no `prepare`, and not exactly one Backend class. Name it as MODULE:CLASS")
    with open(getattr(module, "__file__", None) or os.devnull, "rb") as stream:
        return found[0], hashlib.sha256(stream.read()).hexdigest()


def _try(backend: Any, device: str, about: dict[str, Any], packed: bytes, kind: str, text: str) -> dict[str, str]:
    from . import cases, comparing

    model, data_sets, rtol, atol = pickle.loads(packed)
    variant = variants.read(text, variants.widest(kind, about["dimensions"], about["tensors"]))
    for inputs, outputs in data_sets:
        varied, fed = cases.varied(model, inputs, kind, variant)
        if kind != "static" and not cases.differs(model, varied, kind, variant):
            return {"status": "missing", "message": f"it has nothing to make {kind}"}
        try:
            if not getattr(backend, "is_compatible", lambda *_: True)(varied, device):
                return {"status": "skipped", "message": "the backend says that it is not compatible"}
            found = backend.prepare(varied, device).run(fed)
            found = [found] if hasattr(found, "dtype") else list(found.values() if hasattr(found, "values") else found)
        except Exception as error:
            said = " ".join(f"{type(error).__name__}: {error}".split())
            lacks = isinstance(error, (unittest.SkipTest, NotImplementedError)) or _UNSUPPORTED.search(said)
            detail = "" if lacks else traceback.format_exc(-4)[-2000:]
            return {"status": "skipped" if lacks else "failed", "message": said[:300], "detail": detail}
        if wrong := comparing.difference(cases.plain(outputs), found, rtol, atol):
            return {"status": "failed", "message": variants.WRONG + wrong}
    return {"status": "passed"}


def _serve(channel: Channel, request: dict[str, Any], loaded: Any, busy: mmap.mmap, is_first: bool) -> int:
    import onnx

    (name, device, tests), (described, packed) = request["backend"], loaded
    try:
        backend, digest = _backend(name)
        if not getattr(backend, "supports_device", lambda _: True)(device):
            raise ValueError(f"it does not support the device {device}")
    except Exception as error:
        channel.send("refused", cause=f"the backend {name} cannot be used: {type(error).__name__}: {error}")
        return 0
    if is_first:
        fingerprint = hashlib.sha256(f"{name} {device} {digest}".encode()).hexdigest()[:8]
        catalog = {"fingerprint": fingerprint, "version": onnx.__version__, "cases": {} if tests else described}
        channel.send("collected", tests=[t for t in tests if t.startswith(fingerprint)], states={}, catalog=catalog)
    while command := channel.receive():
        busy[0], started = 1, time.perf_counter()
        case, kind, text = variants.parts_of(command["test"])
        outcome = _try(backend, device, described[case], packed[case], kind, text)
        channel.send("outcome", seconds=time.perf_counter() - started, **outcome)
        if command["alone"]:
            os._exit(0)
        busy[0] = 0
    channel.send("finished", failures=0)
    return 0


def main() -> int:
    channel = Channel()
    request = receive_request(channel)
    install_overlay(request)
    try:
        from . import cases
    except ImportError as error:
        channel.send("refused", cause=f"{sys.executable} cannot import onnx ({error}). Install it there")
        return 0
    loaded, busy, is_first = cases.load(request["cache"]), mmap.mmap(-1, 1), True
    while sys.platform == "linux" and not os.environ.get("UNSKIP_NO_FORK") and (child := os.fork()):
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not busy[0]:
            return status if status >= 0 else 128 - status
        channel.send("ended", status=status)
        busy[0], is_first = 0, False
    return _serve(channel, request, loaded, busy, is_first)
