"""The bundled example, and the report on it that the README shows."""

import re
import shutil
from pathlib import Path

HOME = Path(__file__).parent.parent


def test_the_readme_shows_what_the_example_prints(project):
    shutil.copytree(HOME / "examples/shop", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".unskip"))
    printed = project.unskip("run").stdout
    shown = re.search(r"```text\n(.*?)```", (HOME / "README.md").read_text(), re.DOTALL)[1]
    for line in shown.splitlines():
        assert re.sub(r"\(CPython.*|\([\d.]+ s\)|…", "", line).strip() in printed
    assert "8 skips: 2 stale, 1 too-wide, 1 needed, 1 flaky, 1 unproven, 1 held, 1 inactive" in shown
    project.unskip("fix")
    assert "5 passed, 4 skipped, 1 xfailed" in project.pytest().stdout
