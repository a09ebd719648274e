"""For code that nobody has reviewed: a sandbox that also limits what it reads, with a clean environment."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from unskip.errors import JobError
from unskip.probe import sandbox
from unskip.probe.child import warded

_SYSTEM = ("/usr", "/lib", "/lib32", "/lib64", "/bin", "/sbin", "/proc", "/sys", "/nix/store", "/opt/rocm")
# Not all of /etc, where a service's own variables are kept.
_IN_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "timezone", "os-release", "fonts"),
    *("passwd", "group", "nsswitch.conf", "hosts", "host.conf", "resolv.conf", "gai.conf", "services", "protocols"),
    *("mime.types", "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "OpenCL", "vulkan"),
)
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ", "SSL_CERT_FILE")
_ASK = "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, *sys.path]))"


def variables(home: str) -> dict[str, str]:
    return {**{name: os.environ[name] for name in _PASSED_ON if name in os.environ}, "HOME": home, "TMPDIR": home}


def installation(python: str) -> list[str]:
    """The real executable of a trusted interpreter, and the folders that it runs from."""
    try:
        said = subprocess.run([python, "-I", "-c", _ASK], cwd="/", capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise JobError(f"{python} is no working Python. Mend the job.") from None
    found: list[str] = json.loads(said)
    return found


def command(home: str, readable: Sequence[str], writable: Sequence[str] = ()) -> list[str]:
    """What to put before a command. It can change `home` and `writable`, and read those, `readable` and the system."""
    if not sandbox.is_available():
        raise JobError("a pull request's code needs a sandbox (Linux 6.2 or later) or an image. Give the job one.")
    private = (Path.home().resolve(), Path(home).resolve().parent)
    settings = [*(f"/etc/{name}" for name in _IN_ETC), *map(str, Path("/etc").glob("python3*"))]
    paths = {Path(path).resolve() for path in (*_SYSTEM, *settings, *readable)}
    shown = [str(path) for path in paths if not any(folder.is_relative_to(path) for folder in private)]
    devices = [str(path) for path in sandbox.devices() if not path.name.startswith(("tty", "pts", "console", "vcs"))]
    return warded([], home, sandbox.default_memory(1), [home, "/dev/shm", *devices, *writable], shown)
