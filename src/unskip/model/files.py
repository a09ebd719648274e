"""What a file's name suggests. Only pytest knows which files a job collects."""

import re
from functools import lru_cache

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
_TEST_CODE = re.compile(r"(?<![a-z])(conf|unit|py)?test", re.IGNORECASE)
_LIST_SUFFIXES = (".txt", ".list", ".lst", ".skip", ".json", ".jsonc")
_MARKER_NAME = re.compile(r"(^|[.:-])test\w+$")
LIST_NAME = re.compile(
    r"skip|xfail|exclu|ignore|deselect|(known|expected)[_ -]?(fail|issue|bug)|failures|failing|broken|disabled"
    r"|(black|block|deny)[_ -]?list|flaky|unsupported|quarantine|filters",
    re.IGNORECASE,
)


def looks_like_tests(file: str) -> bool:
    return bool(_TEST_FILE.search(file))


@lru_cache(1024)
def is_test_code(file: str) -> bool:
    """Tests, or what supports them."""
    return bool(_TEST_CODE.search(file))


def may_be_list(file: str) -> bool:
    """A text or JSON file of tests to leave out, or one file of a folder that stands for such a list."""
    return bool(LIST_NAME.search(file)) and (file.endswith(_LIST_SUFFIXES) or is_marker_file(file))


def is_marker_file(file: str) -> bool:
    folder, _, name = file.rpartition("/")
    return bool(_MARKER_NAME.search(name) and LIST_NAME.search(folder.rpartition("/")[2]))


def is_options(file: str) -> bool:
    return file.rpartition("/")[2] in (
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
    )


def is_conftest(file: str) -> bool:
    return file.rpartition("/")[2] == "conftest.py"
