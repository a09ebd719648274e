"""`report`: Markdown, and the HTML page in Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from unskip.model.dossier import Dossier, Entry, JobNote
from unskip.report import html, markdown, markup

EVIL = "</script><img src=x onerror=alert(1)> Closes"


@pytest.fixture
def tried(project):
    project.write("unskip.toml", '[jobs.cpu]\n[jobs.gpu]\nenv = { GPU = "1" }').tests(
        f"""
        @pytest.mark.skip("see #1")
        def test_alone():
            assert os

        @pytest.mark.skip("see #2")
        def test_shared():
            assert sys

        @pytest.mark.skip("{EVIL} #2")
        def test_broken():
            raise ValueError("<b>no</b>")

        @pytest.mark.skip("gap")
        def test_gap():
            assert "GPU" not in os.environ
        """
    )
    project.commit().report()
    return project


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("needs .ci/programs")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        troubles = []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda trouble: troubles.append(trouble))
        yield page
        assert troubles == []


def test_markdown_says_what_was_proven_before_and_after_the_fix(tried):
    before = tried.unskip("report").stdout
    tried.unskip("fix")
    for text in (before, tried.unskip("report").stdout):
        assert text.startswith("## Turn 3 tests back on")
        assert "| removed | `cpu` ×2, `gpu` ×2 |" in text
        assert "failure rate of up to 78%" in text
        assert "- Closes #1\n- #2 is still cited by `test_a.py:" in text
    assert markdown.rate_allowed(20) == "14%" and markdown.rate_allowed(300) == "1.0%"


def test_the_page_shows_and_filters_the_evidence(tried, page):
    tried.unskip("report", "--output", "out/skips.html")
    page.goto((tried.root / "out/skips.html").as_uri())
    assert page.locator(".skip .verdict").all_inner_texts() == ["stale", "stale", "too-wide", "needed"]
    assert page.locator("#by-age .bar").all_inner_texts()[0].split() == ["under", "a", "month", "4"]
    page.select_option("#result", "a gap on some jobs")
    assert page.locator(".skip .cell").all_inner_texts() == ["✓", "✗"]
    page.click(".skip")
    assert '+@pytest.mark.skipif(os.environ.get("GPU") == "1"' in page.inner_text(".details")
    page.click("text=Clear")
    page.fill("#search", "valueerror B>no")
    page.click(".skip")
    assert page.locator(".skip").count() == 1
    assert EVIL in page.inner_text(".details") and "ValueError: <b>no</b>" in page.inner_text(".details")
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_twenty_thousand_skips_are_shown_a_page_at_a_time(tmp_path, page):
    entries = [
        Entry(f"tests/d{n % 40}/test_{n % 900}.py", n, f"test_{n}", "skip", "x" * 300, (f"#{n}",), "stale", "", tests=1)
        for n in range(20_000)
    ]
    dossier = Dossier("big", entries, [], [JobNote("cpu", "")], b"+" * 10**6)
    assert len(markdown.render(dossier, with_patch=True)) < markup.LONGEST_BODY
    (tmp_path / "big.html").write_text(html.render(dossier))
    page.goto((tmp_path / "big.html").as_uri())
    assert page.locator(".skip").count() == 100
    page.click("#by-folder .bar")
    page.click("#more")
    assert (page.inner_text("#count"), page.locator(".skip").count()) == ("500 of 20,000 skips", 200)
