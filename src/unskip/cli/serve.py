"""`unskip serve`."""

import argparse
import hashlib
import logging
import os
import re
import shutil
import socket
from pathlib import Path

from unskip.cli.extras import needing
from unskip.errors import UnskipError
from unskip.project import state


def main(arguments: argparse.Namespace) -> int:
    with needing("bot", "serve"):
        import uvicorn

        from unskip.forge import server
        from unskip.forge.api import Api, ForgeError
        from unskip.forge.service import Service, log
        from unskip.forge.tasks import OWN_VARIABLES

    for name in (name for name in OWN_VARIABLES if not os.environ.get(name, "").strip()):
        raise UnskipError(f"{name} is not set. The server needs the bot's token and the webhook's secret.")
    token, secret = (os.environ.pop(name) for name in OWN_VARIABLES)
    site = re.sub(r"(/api/v\d)?/*$", "", arguments.forge_url).replace("//api.github.com", "//github.com")
    if not re.fullmatch(r"https?://[^\s@]+", site):
        raise UnskipError("--forge-url takes an address such as https://github.com, with no login in it.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    folder = state.prepare(Path.cwd()) / "serve" / hashlib.sha256(site.encode()).hexdigest()[:8]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with state.locked(folder):
        for left in folder.glob("task-*"):
            shutil.rmtree(left, ignore_errors=True)
        try:
            service = Service(site, Api.of_site(site, token.strip()), folder)
        except ForgeError as error:
            raise UnskipError(f"{error}. Check --forge-url and UNSKIP_TOKEN.") from None
        try:
            family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
            listener = socket.create_server((arguments.host, arguments.port), family=family)
        except OSError as error:
            raise UnskipError(
                f"{arguments.host}:{arguments.port} cannot be used ({error.strerror}). Choose another."
            ) from None
        log.info("Answering to @%s at %s:%d.", service.account, arguments.host, arguments.port)
        config = uvicorn.Config(
            server.application(service, secret, arguments.workers), log_level="warning", limit_concurrency=64
        )
        uvicorn.Server(config).run([listener])
    return 0
