"""The oldest Python and packages that a project declares it runs on."""

import re
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from unskip.errors import UnskipError
from unskip.model.jobs import Support
from unskip.project.settings import read_toml

_RUNNABLE = range(9, 15)
_IN_SETUP = re.compile(r"""python_requires\s*=\s*["']?([<>=!~][^"'\r\n]*)""")


def declared(root: Path) -> Support:
    project = read_toml(root / "pyproject.toml").get("project", {})
    setups = (path.read_text(errors="replace") for path in (root / "setup.cfg", root / "setup.py") if path.is_file())
    in_setup = next((found[1] for found in map(_IN_SETUP.search, setups) if found and "{" not in found[1]), "")
    python = str(project.get("requires-python", in_setup))
    try:
        allowed = SpecifierSet(python)
    except InvalidSpecifier:
        raise UnskipError(f'The project requires Python "{python}", which is no valid range. Mend it.') from None
    oldest = _lower_bound(allowed)
    return Support(
        (oldest[0], (*oldest, 0)[1]) if oldest else None,
        tuple((3, minor) for minor in _RUNNABLE if f"3.{minor}.0" in allowed or f"3.{minor}.99" in allowed),
        _packages(project.get("dependencies", [])),
    )


def _lower_bound(allowed: SpecifierSet) -> tuple[int, ...]:
    try:
        bounds = [Version(one.version.removesuffix(".*")) for one in allowed if one.operator in (">=", ">", "==", "~=")]
    except InvalidVersion:
        return ()
    return max((bound.release for bound in bounds if not bound.is_prerelease), default=())


def _packages(dependencies: list[str]) -> dict[str, tuple[int, ...]]:
    bounds = {}
    for line in dependencies:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            continue
        if requirement.marker is None and (bound := _lower_bound(requirement.specifier)):
            bounds[requirement.name.lower().replace("-", "_")] = bound
    return bounds
