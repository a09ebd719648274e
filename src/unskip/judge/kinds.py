"""What a skip's words and condition say about whether it should be tried, and how often."""

import re
from collections.abc import Collection

from unskip.model.jobs import Kind
from unskip.model.skips import Skip

PASSES_IF_FLAKY = 300


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(r"\b(?:" + "|".join(patterns) + ")", re.IGNORECASE)


_DANGEROUS = _any_of(
    r"danger|destr(oy|uctive)|wip(e|es|ing)\b|eras(e|es|ing)\b|nukes?\b|irreversibl|rm -rf|reboot|shuts? down",
    r"(re)?formats? (the |a |your )?(disk|drive|partition)",
    r"kills? (\S+ ){0,3}(process|container|server|machine|session)",
    r"(delet|remov|dropp?|truncat|overwrit|rewrit|clobber|modif|chang|corrupt|purg|reset|clear|pollut|mess)\w* "
    r"(?!\w+s |is |does)(\S+ ){0,3}(databases?|db|buckets?|tables|disks?|home|system|cluster|registry|files|"
    r"director(y|ies)|folders?|repo(sitory)?|accounts?|machine|host|checkout|snapshots?|user'?s?'? \w+)\b",
    r"(deletes|drops|truncates|overwrites|clobbers|purges|resets|clears|flushes|empties) "
    r"(\S+ ){0,3}(table|caches?|schemas?|queues?|volumes?|logs|config(uration)?|settings|keychain|clipboard)\b",
    r"(?<!used to )(re)?generates? (\S+ ){0,2}(golden|snapshot|baseline|reference|expected|fixture)",
    r"costs? (\S+ )?(money|credits?|\$)|bill(ing|ed|able)|paid\b|charges?\b|quota|rate[- ]limit",
    r"(live|real|production|prod|external|remote|third[- ]party) (\S+ )?"
    r"(api|service|server|endpoint|database|db|cluster|account|site|network|system|e-?mail|payment|order)s?\b",
    r"(in|on|against|hits?|touch(es)?) prod(uction)?\b|sends? (\S+ ){0,2}(e-?mail|sms|notification|message)",
    r"internet|network (access|connection|call|request)|(requires?|needs?|uses?|hits?|no) (the |a )?network",
    r"download|credentials|api key|(requires?|needs?) (an?|the) (\S+ ){0,2}(server|service|daemon)\b",
    r"^(\w+ ){0,3}(disabled|skipped|off|not run) by default|opt[- ]in|for (individual|personal|developer) use",
    r"(uncomment|unskip|remove (this|the) skip) (\S+ ){0,2}to (run|try|test|see|use)\b",
    r"(run|ran|execut|invok|trigger|launch|start|enabl|test|check|inspect|verif|only|for)\w* "
    r"(\S+ ){0,4}(manual|by hand(?!-))",
    r"manual(ly)?[ -](run|test|only|check|inspect|verif|execut|invo|use|step|interact)|^manual(ly)?\b",
    r"interactive|(for|only) (local )?debugging|on demand|(run|use) (\S+ )?locally|(do not|don't|never) run",
    r"oom\b|out[- ]of[- ]memory|memory[- ](intensive|hungry|heavy|hog|exhaust)|fork bomb",
    r"(much|(lots?|tons?|loads|plenty|gobs|gigabytes) of|huge|large|big|massive|heavy|high|excessive|enough|"
    r"insufficient|all( the)?|exhausts?|eats?|hogs?|fills?) (\S+ ){0,2}(memory|ram|disk)\b",
    r"(memory|ram|disk) (usage|use|consumption|footprint|pressure|requirements?)\b",
    r"\d+ ?(gb|gib|tb)\b|freezes? (the|my|your) ",
)
_RUNS_APART = _any_of(r"(integration|e2e|network|live|manual|remote|online|destructive)\b")
_SLOW = _any_of(
    r"\w*slow(ly|er)?\b|too (long|much time|expensive|heavy)",
    r"(takes?|taking|runs?) (\S+ ){0,3}(long|forever|ages|a while)",
    r"(takes?|taking|runs?) (\S+ ){0,3}[~>]?\d+\S* ?(s|secs?|seconds?|mins?|minutes?|h|hours?)\b",
    r"(takes?|taking|runs?) (\S+ ){0,3}(minutes|hours|time)\b|time[- ]consuming|long[- ](running|test)|lengthy",
    r"\d+ ?(minutes|mins|hours)\b|expensive|(save|reduce|cut) (\S+ ){0,2}(run)?time|benchmark|stress test",
    r"(tests?|suite|ci) (run )?faster|speed(s|ing)? up (the )?(tests?|suite|ci)\b|^(very|too) (big|large)\b",
)
_DESIGN = _any_of(
    r"(not |in)applicable|n/a\b|(not|n't) apply|by design|on purpose",
    r"intentional|deliberate|not (meant|intended|relevant|meaningful|needed|necessary|a (real )?test)\b",
    r"irrelevant|meaningless|pointless|unnecessary|redundant|no need|nothing to (test|check|compare)",
    r"(to|will|should) be (deprecated|removed|deleted|dropped)\W*$|obsolete (test|feature|api)",
    r"makes? no sense|(not|n't) make (\w+ )?sense|(covered|tested) (by|in|elsewhere|separately|above|below)",
    r"already (covered|tested)|only (relevant|applies|applicable|meaningful|makes sense|meant)|invalid combination",
)
_A_SCOPE = _any_of(
    r"(test|check)s? (is |are )?(only|just|specific) (for|to)\b|only (test|run)s?\b|\w+[- ](only|specific) test",
    r"^(windows|posix|unix|linux|mac ?os|darwin)[- ](only|specific)(?! (bug|issue|fail|crash|problem|error|hang|flak))",
)
_A_TEMPLATE = _any_of(r"abstract|base (test ?)?(class|case)")
_FLAKY = _any_of(
    r"flak|unreliabl|(not|n't) (\w+ )?(reliabl|stable|deterministic|always|consistently)|intermittent|sporadic",
    r"prone to|occasional|sometimes|often|rare(ly)?\b|from time to time|now and then|once in|at times",
    r"randomly|randomness|stochastic|probabilistic|by chance|unlucky|bad luck",
    r"(might|may|can|could) (\w+ )?(fail|crash|hang|segfault)\b(?! (on|under|with|in|if|when|for)\b)",
    r"random (\w+ )?(fail|crash|hang|error|segfault|time)|(fail|crash|hang|segfault)\w* (\w+ )?random",
    r"non-?deterministic|unstable|instabilit|race\b|racy|timing|heisen|spurious|brittle|fragile|erratic",
    r"some (\w+ )?(seeds|runs)|seed[- ]dependent|\d+ ?% of",
    r"unseeded|(not|n't) seed(ed|able)|rand(om)? seed|uninitiali[sz]ed|undefined values|(not|n't) thread[- ]?safe",
    r"(results?|values?|outputs?) (\w+ )?var(y|ies)|(between|across) runs|run[- ]to[- ]run",
)

_LOOKS_FOR_SOMETHING = re.compile(
    r"\bimported\(|\braised\([^)]*(Import|ModuleNotFound|FileNotFound|NotFound)|find_spec|import_module|importable"
    r"|\bwhich \(|find_(executable|library)|(device|cpu|gpu)_count|num_(gpus|devices)|sys\.modules"
    r"|\bnot\b[ (]*[\w. ()]*?\b\w*(ha(s|ve)_|hasattr|available|installed|found|exists|isfile|isdir|present|enabled)"
    r"|\bnot\b[ (]*[\w. ()]*?\b(environ|getenv|getoption|getvalue|option\b)|not in os\.environ",
    re.IGNORECASE,
)
_NAMES_A_CASE = re.compile(r"""(==|!=|\bin\b)[ (\[{]*['"]|['"] (not )?in\b""")
_FINDS_NOTHING = re.compile(r"\bnot\b|\bis None\b|<|== (0|None|False)\b|is False")
_IS_MISSING = _any_of(
    r"(not|n't) (\w+ )?(installed|found|available|present|built|compiled|met|set)\b|unavailable",
    r"no (\S+ ){1,3}(found|available|installed|detected)|(could|can)(not|n't| not) (find|import|load|run)",
)
_ASKS = _any_of(r"(only|requires?|needs?|unless|run on|missing|without|lt|at least)\b|if (no|not)\b")
_IS_WANTED = _any_of(r"requir|needs?\b|needed|missing|without|install|must (be|have)|depends on|no \w+$")


def words(skip: Skip) -> str:
    """The reason, the comments and a name that the project chose, less links, whose paths can spell anything."""
    named = {"wrapper": skip.name, "helper": skip.name, "custom-mark": skip.name.rpartition(".")[2]}
    named |= dict.fromkeys(("list-entry", "runner-entry"), f"{skip.name} {skip.file.rpartition('/')[0]}")
    return re.sub(r"https?://\S+", "", f"{skip.reason} {skip.comment} {spaced(named.get(skip.idiom, ''))}").strip()


def spaced(identifier: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", identifier)


def asks_for_something(skip: Skip) -> bool:
    """Whether it is a decorator or helper of the project's own with a name like `requires_gpu`."""
    listed = any(beacon.kind == "listed" for beacon in skip.beacons)
    return (
        skip.idiom in ("wrapper", "helper", "row")
        and not listed
        and bool(_ASKS.search(spaced(skip.name.rpartition(".")[2])))
    )


def kinds(skip: Skip) -> list[Kind]:
    said = words(skip)
    # What leaves out a whole folder, file or keyword seldom gives a reason, so its name must speak for it.
    part = spaced(skip.pattern) if skip.name == "-k" or "ignore" in skip.name else ""
    tests: dict[Kind, object] = {
        "dangerous": _DANGEROUS.search(said) or _RUNS_APART.search(part),
        "slow": _SLOW.search(f"{said} {part}"),
        "prerequisite": _is_prerequisite(skip, said),
        "design": _is_by_design(skip, said),
    }
    return [name for name, holds in tests.items() if holds]


def _is_by_design(skip: Skip, said: str) -> bool:
    # Nobody expects a template to fail, so in an xfail those words are about the library.
    is_template = skip.effect == "skip" and _A_TEMPLATE.search(said)
    # Above a mark that always applies and gives its own reason, "tests only for X" is a heading.
    scope = skip.reason if skip.reason and not skip.expanded and skip.idiom == "decorator" else said
    return bool(skip.compares or is_template or _DESIGN.search(said) or _A_SCOPE.search(scope))


def _is_prerequisite(skip: Skip, said: str) -> bool:
    if skip.idiom == "importorskip":
        return True
    both = f"{skip.expanded} ; {skip.condition}"
    if _LOOKS_FOR_SOMETHING.search(both):
        return True
    if _NAMES_A_CASE.search(skip.expanded) or "sys.version_info" in skip.expanded:
        return False
    if asks_for_something(skip) or not (skip.expanded or skip.idiom in ("wrapper", "helper", "custom-mark")):
        return asks_for_something(skip)
    if skip.idiom == "custom-mark" and _IS_WANTED.search(said):
        return True
    return bool(_IS_MISSING.search(said) or (_IS_WANTED.search(said) and _FINDS_NOTHING.search(both)))


def held(skip: Skip, include: Collection[Kind]) -> str:
    """Why a skip is left to a person: its `hold`, or a kind. Empty if it may be lifted."""
    return skip.hold or next((name for name in kinds(skip) if name not in include), "")


def speaks_of_flakiness(skip: Skip) -> bool:
    return bool(_FLAKY.search(words(skip)))
