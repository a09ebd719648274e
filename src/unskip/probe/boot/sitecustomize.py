"""Serves the edited source to the Python processes that a test starts."""

import importlib.machinery
import importlib.util
import os
import sys


def _run(spec: "importlib.machinery.ModuleSpec | None") -> None:
    if spec is not None and spec.loader is not None:
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
if sys.version_info[:2] > (3, 8) and os.path.exists(os.environ.get("UNSKIP_OVERLAY", "")):
    _run(importlib.util.spec_from_file_location("_unskip_overlay", os.path.join(_here, "..", "overlay.py")))
    sys.modules["_unskip_overlay"].Overlay.load(os.environ["UNSKIP_OVERLAY"]).install()
# This file hides the interpreter's own sitecustomize, if it has one.
_run(importlib.machinery.PathFinder.find_spec("sitecustomize"))
