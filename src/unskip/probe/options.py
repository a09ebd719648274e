"""The project's own options apply, except those that would stop a trial, hide a failure or write files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import pytest

_OVERRIDES: dict[str, object] = {
    # Stopping early, or running something else.
    "maxfail": 0,
    "collectonly": False,
    "setuponly": False,
    "usepdb": False,
    "trace": False,
    "stepwise": False,
    "lf": False,
    "runxfail": False,
    # unskip spreads and isolates tests itself.
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "forked": False,
    # Reports, which would land in the checkout.
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "log_file": os.devnull,
    "cov_source": [],
    # The other styles parse the source of every frame of every failure.
    "tbstyle": "native",
    "color": "no",
}


class Options:
    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        early = early_config.known_args_namespace
        early.cov_source = []  # pytest-cov starts in this very hook.
        if not early.file_or_dir and not early_config.getini("testpaths"):
            # As in `pytest package`: a package's conftest.py may add options that its tests need.
            early.file_or_dir = [".", *self._request["folders"]]
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        if self._request["watch"] is None and hasattr(config.option, "reruns"):
            config.option.reruns = 0  # The ordinary suite keeps its second chances. A trial has none.
        config.option.basetemp = os.path.join(self._request["scratch"], "tmp")
        if getattr(config.option, "randomly_seed", None) == "default":
            config.option.randomly_seed = self._request["seed"]
        if not config.option.file_or_dir:
            config.args += self._outside_testpaths(config)
        yield

    def _outside_testpaths(self, config: pytest.Config) -> list[str]:
        """The test files that the user named and that pytest would not come to by itself."""
        covered = tuple(os.path.join(os.path.abspath(arg), "") for arg in config.args)
        paths = [config.invocation_params.dir / file for file in self._request["named"]]
        return [
            str(path)
            for path in paths
            if not os.path.join(path, "").startswith(covered) and any(map(path.match, config.getini("python_files")))
        ]
