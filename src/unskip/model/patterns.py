"""Which test ids an entry of a list could mean. Lists match in many ways, so this errs towards too many."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

_SPECIAL = re.compile(r"[*^$|(\\+?]")


class TestIndex:
    __test__ = False

    def __init__(self, tests: Iterable[str]) -> None:
        self._tests = list(tests)
        lines = [test.replace("\n", " ") + "\n" for test in self._tests]
        self._text = "".join(lines)
        self._starts = [0, *accumulate(map(len, lines))]

    def matching(self, pattern: str) -> set[str]:
        if not pattern:
            return set()
        found = self._at(offset for spelling in _spellings(pattern) for offset in self._find(spelling))
        if not found and _SPECIAL.search(pattern):
            # A regular expression or a glob, most often for the last part of the id.
            for source in (pattern.replace("^", "(?:^|(?<=:))"), re.escape(pattern).replace(r"\*", ".*")):
                try:
                    found |= self._at(
                        match.start() for match in re.finditer(source, self._text, re.MULTILINE) if match[0]
                    )
                except re.error:
                    continue
        return found

    def _find(self, word: str) -> Iterator[int]:
        at = self._text.find(word)
        while at >= 0:
            yield at
            at = self._text.find(word, at + len(word))

    def _at(self, offsets: Iterable[int]) -> set[str]:
        return {self._tests[bisect_right(self._starts, offset) - 1] for offset in offsets}


def _spellings(pattern: str) -> set[str]:
    """As written; from another folder; and unittest's `module.Class.test`."""
    path, colons, rest = pattern.removeprefix("./").partition("::")
    spellings = {path + colons + rest}
    if colons and "/" in path:
        spellings.add(path.rpartition("/")[2] + colons + rest)
    if re.fullmatch(r"[\w.-]+\.test\w+", pattern):
        spellings.add("::".join(re.split(r"[.-]", pattern)[-2:]))
    return spellings
