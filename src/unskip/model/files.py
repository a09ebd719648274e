"""What a file's name suggests. Only pytest knows which files a job collects."""

import re

_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")


def looks_like_tests(file: str) -> bool:
    return bool(_TEST_FILE.search(file))


def is_conftest(file: str) -> bool:
    return file.rpartition("/")[2] == "conftest.py"
