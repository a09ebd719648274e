"""The platforms, devices, builds and workflows that people name, and whether a job stands for one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unskip.judge import kinds, worlds
from unskip.judge.case import Known
from unskip.judge.kinds import spaced
from unskip.model.skips import Skip


@dataclass(frozen=True)
class Place:
    name: str
    pattern: str
    facts: dict[str, Any] = field(default_factory=dict)
    """What an interpreter there says of itself, where that is enough to know."""
    in_names: bool = True
    """False where the word means something else in the name of a test."""

    def is_in(self, text: str) -> bool:
        return bool(re.search(rf"(?<![a-z])(?:{self.pattern})(?![a-z])", text, re.IGNORECASE))


def _said(name: str, pattern: str) -> Place:
    return Place(name, pattern, in_names=False)


PLACES = (
    Place("Windows", r"windows|win(32|64)?(?!\d)|msvc|mingw|cygwin|visual (c|studio)", {"platform": "win32"}),
    Place("macOS", r"mac ?(os ?x?)?|os ?x|darwin|apple", {"platform": "darwin"}),
    Place("Linux", r"(many)?linux", {"platform": "linux"}),
    Place("BSD", r"(free|open|net)bsd", {"platform": "freebsd14"}),
    Place("WebAssembly", r"wasm|wasi|webassembly|emscripten|pyodide", {"platform": "emscripten"}),
    Place("ARM", r"arm(64|v\d|hf|el)?|aarch(64)?|graviton|apple silicon|(?-i:M[1-4])", {"machine": "aarch64"}),
    Place("POWER", r"ppc(64(le|el)?)?|powerpc|power(8|9|10)", {"machine": "ppc64le"}),
    Place("s390x", r"s390x?|ibm z", {"machine": "s390x"}),
    Place("RISC-V", r"risc-?v(64)?", {"machine": "riscv64"}),
    Place("x86-64", r"x86([-_ ]64)?|amd64|x64", {"machine": "x86_64"}),
    Place("big-endian machines", r"big[- ]?endian", {"byteorder": "big"}, in_names=False),
    Place("32-bit builds", r"32[- ]?bits?|i[36]86", {"bits": 32}),
    Place("PyPy", r"pypy", {"implementation": "PyPy"}),
    *(Place(name, name) for name in ("AIX", "Solaris", "Android", "iOS", "WSL", "GraalPy", "Jython", "MIPS", "SPARC")),
    *(_said(name, name) for name in ("Ubuntu", "Debian", "Fedora", "CentOS", "RHEL", "Gentoo", "conda", "Docker")),
    Place("musl", r"musl(linux)?|alpine"),
    Place("a GPU", r"gpus?|cuda|rocm|hip|xpu|mps"),
    Place("CUDA", r"cuda|nvidia|cudnn|cublas|nccl|tensorrt"),
    Place("ROCm", r"rocm|hip|amd(gpu)?|miopen"),
    Place("XPU", r"xpu|sycl"),
    Place("Metal", r"mps|metal"),
    *(Place(name, f"{name}s?") for name in ("TPU", "HPU", "NPU", "Vulkan", "OpenCL")),
    _said("that GPU", r"[ahvb][12]00|sm[_ ]?\d\d+|mi[23]\d\dx?|gfx\d\w+|ampere|hopper|blackwell|volta|navi\d*"),
    _said("that instruction set", r"avx[-\w]*|sse\d|neon|sve|fma"),
    *(_said(name, name) for name in ("ATLAS", "MKL", "OpenBLAS", "Accelerate", "BLIS", "ILP64")),
    _said("that compiler", r"gcc|clang|icc|icx|ifort|gfortran|intel|xcode"),
    _said("OpenVINO", r"open ?vino"),
    _said("that user", r"non-?root|as root|unprivileged|as admin\w*"),
    _said("a sanitizer", r"[atm]san|ubsan|sanitizers?|valgrind"),
    _said("that build", r"(debug|release|static|editable|source|wheel|optimized) (builds?|installs?|mode)"),
    _said("free-threaded Python", r"free[- ]?thread\w*|no-?gil"),
    _said("CI", r"(?-i:CI)|(on|in) ci|continuous integration"),
    *(_said(name, name) for name in ("Azure", "Travis", "AppVeyor", "Jenkins", "CircleCI", "Cirrus", "Buildkite")),
    _said("GitHub Actions", r"(github|gh) (actions?|runners?)|gha"),
    _said(
        "that workflow",
        r"workflows?|buildbots?|nightly|fbcode|sandcastle|bazel|xdist|in parallel|(under|with) coverage",
    ),
)
_CONDITIONS = {
    "Windows": 'sys.platform == "win32"',
    "macOS": 'sys.platform == "darwin"',
    "Linux": 'sys.platform == "linux"',
    "WebAssembly": 'sys.platform == "emscripten"',
    "ARM": 'platform.machine().lower().startswith(("arm", "aarch"))',
    "POWER": 'platform.machine().startswith("ppc")',
    "s390x": 'platform.machine() == "s390x"',
    "big-endian machines": 'sys.byteorder == "big"',
    "32-bit builds": "sys.maxsize <= 2**32",
    "PyPy": 'sys.implementation.name == "pypy"',
}
_VAGUE = re.compile(
    r"\b(some|many|most|certain|other|various|several|different|across|old(er)?|newer|specific) (\S+ ){0,2}?"
    r"(platform|system|machine|version|build|architecture|compiler|environment|hardware|device|configuration"
    r"|setup|runner|backend|cpu|processor|os|lapack|blas|python)(e?s)?\b"
    r"|\b(platform|machine|hardware|os|architecture|env|environment|locale|time ?zone)[- ](dependent|specific)"
    r"|\bdepend\w* on (the )?(platform|machine|hardware|os|architecture|environment|locale|time ?zone)"
    r"|(\bnot|n't) (\w+ ){0,3}(everywhere|(on|in) (all|every) \w+)|\bfails? locally|\bon my \w+"
    r"|\b(if|when|unless) (you (\S+ )?(have|use|are|run)\b|\S+ is installed)|\bnot (installed|portable)",
    re.IGNORECASE,
)
_BACKEND = re.compile(
    r"\b(?:on|with|for|in|by|under) (?:the )?(?!this |the |that |current |a |its )([\w-]+) backend", re.IGNORECASE
)
_SWITCH = re.compile(r"\b([A-Z][A-Z\d_]{2,})=\w")
_PYTHON = re.compile(r"\b(?:c?python|py) ?(?P<range>[<>]=?)? ?(3)\.?(\d\d|\d(?!\d))(?P<plus>\+)?", re.IGNORECASE)
_OFF = ("", "0", "false", "no", "off")


def unmet(
    skip: Skip, jobs: Sequence[Known], pythons: Sequence[tuple[int, int]], keeping: Sequence[Known] = ()
) -> Iterator[tuple[str, str]]:
    """Each place that the skip points to and none of these jobs stands for, with what points to it.

    `keeping` holds the jobs that it is narrowed to. Each is all there is to know of the place that it is named for.
    """
    said = kinds.words(skip)
    backends = [_said(f"the {name} backend", re.escape(name)) for name in _BACKEND.findall(said)]
    switches = [_said(f"the variable {name}", name) for name in _SWITCH.findall(said)]
    for place in (*PLACES, *backends, *switches):
        by_name = place.in_names and place.is_in(spaced(skip.target))
        if skip.remains and (place.is_in(spaced(skip.remains)) or _is_kept(place.name, skip)):
            continue
        standing = [*jobs, *(() if place.facts else keeping)]
        if (place.is_in(said) or by_name) and not any(_stands_for(job, place, skip) for job in standing):
            yield place.name, "reason" if place.is_in(said) else "test's name"
    if vague := _VAGUE.search(said):
        yield f'"{vague[0]}"', "reason"
    ran = {job.facts.version[:2] for job in jobs if job.facts}
    for match in _PYTHON.finditer(said) if "sys.version_info" not in skip.expanded else ():
        named = (3, int(match[3]))
        above, below = match["plus"] or (match["range"] or " ")[0] == ">", (match["range"] or " ")[0] == "<"
        for version in pythons:
            name = f"Python {version[0]}.{version[1]}"
            if version not in ran and (version == named or (above if version > named else below)):
                yield from [] if _is_kept(name, skip) else [(name, "reason")]


def _is_kept(name: str, skip: Skip) -> bool:
    """Whether what is left of a narrowed skip tests for the place."""
    return any(condition in skip.remains.replace("'", '"') for condition in conditions_for([name]))


def _stands_for(job: Known, place: Place, skip: Skip) -> bool:
    if job.facts is None:
        return False
    if place.facts:
        there = replace(job.facts, **place.facts)
        same = there == job.facts or ("machine" in place.facts and place.is_in(job.facts.machine))
        return same or worlds.is_false(skip.expanded, there)
    switches = [f"{name} {value}" for name, value in job.job.env.items() if value.lower() not in _OFF]
    own = " ".join([job.job.name, *switches])
    # The skip applies on this job, so a condition that looks for the place has found it here.
    chosen = "" if skip.idiom == "runner-entry" else f"{skip.name} {' '.join(skip.parts)}"
    folder = skip.file if skip.idiom == "list-entry" else ""
    looks = f"{skip.condition} {skip.expanded} {chosen} {folder}"
    detected = "" if re.search(r"\bnot\b|!=", skip.expanded) or kinds.asks_for_something(skip) else looks
    return place.is_in(spaced(f"{own} {detected}")) or place.is_in(f"{own} {detected}")


def conditions_for(names: Iterable[str]) -> tuple[str, ...]:
    """How code tests for each of these places. Empty unless it can for all."""
    found = [_CONDITIONS.get(name) or _python(name) for name in dict.fromkeys(names)]
    return tuple(found) if all(found) else ()


def _python(name: str) -> str:
    return f"sys.version_info[:2] == (3, {name[9:]})" if name.startswith("Python 3.") else ""
