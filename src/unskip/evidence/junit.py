"""JUnit XML, as pytest writes it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from unskip.errors import UnskipError
from unskip.model.evidence import Census, Failure, Stop

_ILLEGAL = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_RERUNS = ("rerun", "rerunFailure", "rerunError", "flakyFailure", "flakyError")


def write(path: Path, jobs: Mapping[str, Iterable[Census]]) -> None:
    """One suite for each job."""

    def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
        def legal(value: object) -> str:
            return _ILLEGAL.sub(lambda found: ascii(found[0])[1:-1], str(value))

        element = ElementTree.SubElement(parent, tag, {name: legal(value) for name, value in attributes.items()})
        element.text = legal(text) or None
        return element

    top = ElementTree.Element("testsuites", name="unskip")
    for job, censuses in jobs.items():
        suite, seconds = add(top, "testsuite", name=job), 0.0
        for census in sorted(censuses, key=lambda census: census.file):
            whole = [census.file] if census.state == "skipped" else []
            for test in dict.fromkeys([*census.seconds, *census.failures, *whole]):
                path_part, bracket, parameters = test.partition("[")
                file, *names = path_part.split("::")
                *owners, name = [file.removesuffix(".py").replace("/", "."), *names]
                spent, stop = census.seconds.get(test, 0), census.tests.get(test, census.stop)
                case = add(suite, "testcase", classname=".".join(owners), name=name + bracket + parameters, time=spent)
                seconds += spent
                for _ in range(census.reruns.get(test, 0)):
                    add(case, "rerunFailure" if test in census.failures else "flakyFailure")
                if failure := census.failures.get(test):
                    add(case, "failure" if test in census.tests else "error", failure.detail, message=failure.message)
                elif stop and stop.cause in ("skipped", "xfailed"):
                    add(
                        case,
                        "skipped",
                        type=f"pytest.{'skip' if stop.cause == 'skipped' else 'xfail'}",
                        message=stop.detail,
                    )
        counts = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
        suite.attrib |= {name: str(len(suite.findall(f"testcase/{tag}"))) for name, tag in counts.items()}
        suite.set("time", f"{seconds:.3f}")
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(top).write(path, "utf-8", xml_declaration=True)


class _Reader:
    def __init__(self, modules: Sequence[str]) -> None:
        self.suites: dict[str, dict[str, Census]] = defaultdict(dict)
        self.unplaced = ""
        self._files: dict[str, list[str]] = defaultdict(list)
        for file in modules:  # pytest's root may be a folder below the project's.
            parts = file.removesuffix(".py").split("/")
            for start in range(len(parts)):
                self._files[".".join(parts[start:])].insert(0 if start == 0 else len(modules), file)
        self._exact = {file.removesuffix(".py").replace("/", ".") for file in modules}
        self._owner = cache(self._find_owner)
        self._suite, self._test = "", ""
        self._census: Census | None = None

    def _find_owner(self, dotted: str) -> tuple[str, str]:
        """The file, and the start of the id, of a `classname`."""
        parts = dotted.split(".")
        for end in range(len(parts), 0, -1):
            module = ".".join(parts[:end])
            if (files := self._files.get(module)) and (len(files) == 1 or module in self._exact):
                return files[0], "::".join([files[0], *parts[end:]])
        return "", ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            self._case(attributes.get("classname", ""), attributes.get("name", ""))
        elif tag == "testsuite":
            self._suite, self._census = attributes.get("name", ""), None
        elif (census := self._census) is None:
            return
        elif tag in _RERUNS:
            census.reruns[self._test] = census.reruns.get(self._test, 0) + 1
        elif tag == "skipped" or tag in ("failure", "error"):
            self._ending(census, tag, attributes.get("type", ""), attributes.get("message", ""))

    def _case(self, classname: str, name: str) -> None:
        file, owner = self._owner(classname or name)
        if not file:
            self._census, self.unplaced = None, f"{classname} {name}".strip()
            return
        by_file = self.suites[self._suite]
        census = self._census = by_file.get(file) or by_file.setdefault(file, Census(file, "collected"))
        self._test = test = f"{owner}::{name}" if classname else file
        if test in census.tests:  # pytest-rerunfailures writes each attempt as a case.
            census.reruns[test] = census.reruns.get(test, 0) + 1
        census.tests[test] = None

    def _ending(self, census: Census, tag: str, kind: str, message: str) -> None:
        test, file = self._test, census.file
        if tag != "skipped":
            census.failures[test] = Failure(message.partition("\n")[0][:300])
        elif test != file:
            is_xfail = "xfail" in kind or message.startswith(("expected test failure", "xfail-marked"))
            census.tests[test] = Stop("xfailed" if is_xfail else "skipped", message[:300])
        if test == file and tag != "failure":
            stop = (
                Stop("skipped", message)
                if tag == "skipped"
                else Stop("not collected", "its file cannot be imported", file, 1)
            )
            state = "skipped" if tag == "skipped" else "error"
            self.suites[self._suite][file] = Census(file, state, stop, failures=census.failures)  # type: ignore[arg-type]


def read(path: Path, modules: Sequence[str]) -> dict[str, dict[str, Census]]:
    """The censuses of each suite in a report, by the suite's name and then by file."""

    def refuse(*_: object) -> None:
        raise expat.ExpatError("it declares entities")

    reader, parser = _Reader(modules), expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = reader.start, refuse
    try:
        with open(path, "rb") as stream:
            parser.ParseFile(stream)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise UnskipError(f"{path} is neither evidence nor JUnit XML ({error}). Nothing was merged.") from None
    if not reader.suites:
        example = f", such as {reader.unplaced}," if reader.unplaced else ""
        raise UnskipError(f"No test in {path}{example} is of this project. Nothing was merged.")
    return reader.suites
