"""The script that a job runs: `launch.py TASK`, where TASK is a module of the probe."""

import importlib
import importlib.util
import os
import sys

if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    sys.path.insert(0, os.getcwd())  # As `python -m pytest` has it.
    package = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
    spec = importlib.util.spec_from_file_location("_unskip_probe", package)
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.exit(importlib.import_module("_unskip_probe." + sys.argv[1]).main())
