"""The webhook: `POST /`. A delivery is on disk before it is answered."""

import contextlib
import hashlib
import hmac
import json
from collections.abc import AsyncIterator
from urllib.parse import parse_qs

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from unskip.forge.service import Service

LARGEST_DELIVERY = 25 * 2**20
"""GitHub sends none that is larger."""


def application(service: Service, secret: str, workers: int) -> Starlette:
    async def deliver(request: Request) -> PlainTextResponse:
        headers, body = request.headers, bytearray()
        if "x-hub-signature-256" not in headers:
            return PlainTextResponse("The delivery is not signed.", 401)
        too_large = PlainTextResponse(f"The delivery is over {LARGEST_DELIVERY >> 20} MB.", 413)
        if int(headers.get("content-length", 0)) > LARGEST_DELIVERY:
            return too_large
        async for piece in request.stream():
            body += piece
            if len(body) > LARGEST_DELIVERY:
                return too_large
        signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
        if not hmac.compare_digest(signature.encode(), headers["x-hub-signature-256"].encode()):
            return PlainTextResponse("The signature is wrong.", 401)
        is_form = body.startswith(b"payload=")
        payload = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode() if is_form else bytes(body)
        event = headers.get("x-github-event") or headers.get("x-gitea-event", "")
        try:
            json.loads(payload)["repository"]["full_name"]
        except (ValueError, LookupError, TypeError):
            return PlainTextResponse("The delivery names no repository.", 200 if event == "ping" else 400)
        delivery = headers.get("x-github-delivery") or headers.get("x-gitea-delivery")
        is_new = await run_in_threadpool(service.queue.accept, delivery, signature, event, payload)
        return PlainTextResponse("Accepted." if is_new else "It was accepted before.", 202 if is_new else 200)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        service.start(workers)
        yield
        service.stop()

    return Starlette(routes=[Route("/", deliver, methods=["POST"])], lifespan=lifespan)
