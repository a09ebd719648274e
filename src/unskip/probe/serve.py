"""Starts pytest on the edited source, as a server that runs the tests that it is told to."""

from __future__ import annotations

import gc
import hashlib
import marshal
import os
import signal
import sys
from typing import Any

from . import assertions, soundness
from .channel import Channel
from .overlay import Overlay, write_whole
from .soundness import Origins


def _store(cache: str, file: str, content: bytes, idle: list[str]) -> str:
    """Keeps a copy under a name that depends on all that its bytecode does, so that the bytecode can be reused."""
    folder = os.path.join(cache, "edited", hashlib.sha256(ascii((file, idle)).encode() + content).hexdigest()[:24])
    copy = os.path.join(folder, os.path.basename(file))
    if not os.path.exists(copy):
        os.makedirs(folder, exist_ok=True)
        write_whole(copy, content)
    return copy


def install_overlay(request: dict[str, Any]) -> Overlay:
    root, cache = os.getcwd(), request["cache"]
    sources = {file: content for file, content in request["patch"].items() if content is not None}
    idle = request["idle"] = assertions.idle_tests(sources, request["expected"])
    copies = {
        os.path.realpath(file): _store(cache, os.path.join(root, file), source.encode("latin-1"), idle[file])
        for file, source in sources.items()
    }
    deleted = [os.path.realpath(file) for file, content in request["patch"].items() if content is None]
    trees = [os.path.join(tree, "") for tree in (root, sys.prefix, sys.base_prefix)]
    overlay = Overlay(copies, deleted, os.path.join(cache, "bytecode"), trees)
    overlay.install()
    if not request["survey"]:  # A survey's source runs only beside its listener.
        os.environ["UNSKIP_OVERLAY"] = os.path.join(request["scratch"], "overlay")
        overlay.save(os.environ["UNSKIP_OVERLAY"])
        paths = [os.path.join(os.path.dirname(__file__), "boot"), os.environ.get("PYTHONPATH", "")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return overlay


def receive_request(channel: Channel) -> dict[str, Any]:
    """What unskip asks for, and the folders that the warden has opened. Ends the probe if the job is not sound."""
    with open(os.environ.pop("UNSKIP_ORDERS"), "rb") as orders:
        request: dict[str, Any] = {**marshal.load(orders), **channel.receive()}
    origins = request["origins"] = Origins(request["imports"])
    if flaw := soundness.hollow(request["artifacts"], request["checks"]) or origins.misplaced():
        channel.send("refused", cause=flaw)
        sys.exit(0)
    return request


def main() -> int:
    # Imports make many objects and little garbage. The server turns the collector back on before any test.
    gc.disable()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    channel = Channel()
    request = receive_request(channel)
    overlay = install_overlay(request)

    import pytest

    from .collection import Collection
    from .options import Options
    from .recorder import Recorder
    from .server import Server
    from .survey import Listener
    from .writes import Writes

    overlay.install_in_pytest()
    assertions.leave_plain(request["idle"])
    collection = Collection(channel, request)
    listener = Listener(request["survey"], collection) if request["survey"] else None
    writes = Writes(request["writable"], [request["scratch"], request["cache"]])
    recorder = Recorder(request["watch"]) if request["watch"] is not None else None
    server = Server(channel, collection, overlay, request["origins"], listener, recorder, writes)
    plugins = [Options(request), collection, server, listener, recorder]
    cache = os.path.join(request["scratch"], "pytest-cache")
    args = ["-o", f"cache_dir={cache}", *(["--assert=plain"] if listener else []), *request["args"]]
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *request["args"]]
    return int(pytest.main(args, plugins=list(filter(None, plugins))))
