"""The examples in the docs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from test_environments import use

from unskip.cli.parser import parse
from unskip.jobs import matrix
from unskip.project import settings

HOME = Path(__file__).parent.parent
PAGES = [HOME / "README.md", *sorted((HOME / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (HOME / page).read_text(), re.DOTALL)


def commands(block):
    return [shlex.split(found, comments=True) for found in re.findall(r"(?:^|&& )unskip (.*)", block, re.MULTILINE)]


def assert_shown(block, printed):
    for line in block.splitlines():
        assert re.sub(r"\(CPython.*|\([\d.]+ s\)|…", "", line).strip() in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_settings_load_commands_parse_and_links_lead_somewhere(page, tmp_path):
    (tmp_path / "tests/output").mkdir(parents=True)
    for block in blocks(page, "toml"):
        (tmp_path / "pyproject.toml").write_text(block)
        assert settings.load(tmp_path) != settings.Settings()
        assert matrix.jobs(tmp_path, settings.load(tmp_path), None, {}, ())
    for words in (words for block in blocks(page, "sh") for words in commands(block)):
        assert parse(words).command == words[0]
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)


def test_the_readme_shows_what_the_example_prints(project):
    shutil.copytree(HOME / "examples/shop", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".unskip"))
    (shown,) = blocks("README.md", "text")
    assert_shown(shown, project.unskip("run").stdout)
    assert "8 skips: 2 stale, 1 too-wide, 1 needed, 1 flaky, 1 unproven, 1 held, 1 inactive" in shown
    project.unskip("fix")
    assert "5 passed, 4 skipped, 1 xfailed" in project.pytest().stdout


def test_the_walk_through_for_onnx(project):
    shutil.copytree(HOME / "examples/onnx", project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    (words,), (shown, table) = commands(blocks("docs/onnx.md", "sh")[0]), blocks("docs/onnx.md", "text")
    assert_shown(shown, use(project, "onnx").unskip(*words, "--repeat", "2").stdout)
    project.unskip("fix")
    assert_shown(table, project.unskip("report").stdout)
