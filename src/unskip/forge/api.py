"""HTTP for a forge's REST API: its address, paging, and rate limits."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx

from unskip.errors import JobError

_ATTEMPTS = 4
_LONGEST_WAIT = 3700
"""Seconds. GitHub's primary limit resets within the hour."""
_PAGE = 100


class ForgeError(JobError):
    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code
        """The HTTP status, or 0 if there was no answer."""


def _pause(response: httpx.Response, attempt: int) -> float | None:
    """How long to wait after a rate limit, as GitHub's documentation has it. None for any other answer."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 * 2.0**attempt if response.status_code == 429 or "rate limit" in response.text.lower() else None


class Api:
    def __init__(self, address: str, token: str) -> None:
        self.address = address.rstrip("/")
        self.token = token
        self.is_gitea = self.address.endswith("/api/v1")
        headers = {"Authorization": f"token {token}", "User-Agent": "unskip"}
        if not self.is_gitea:
            headers |= {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        self._client = httpx.Client(headers=headers, timeout=30, follow_redirects=True)

    @classmethod
    def of_site(cls, site: str, token: str) -> "Api":
        if urlsplit(site).hostname == "github.com":
            return cls("https://api.github.com", token)
        gitea = cls(f"{site}/api/v1", token)
        try:
            gitea.call("GET", "/version")
        except ForgeError as error:
            if error.code != 404:
                raise
            return cls(f"{site}/api/v3", token)  # GitHub Enterprise Server.
        return gitea

    def _send(self, method: str, path: str, **settings: Any) -> httpx.Response:
        """A POST whose fate is unknown is not sent again, since it might count twice."""
        cause, code = "", 0
        for attempt in range(_ATTEMPTS):
            try:
                response = self._client.request(method, self.address + path, **settings)
            except httpx.HTTPError as error:
                cause, code = str(error) or type(error).__name__, 0
                pause = 2.0**attempt if method != "POST" or isinstance(error, httpx.ConnectError) else None
            else:
                if response.is_success:
                    return response
                cause, code = f"{response.status_code} {' '.join(response.text.split())[:200]}", response.status_code
                pause = 2.0**attempt if response.is_server_error and method != "POST" else _pause(response, attempt)
            if pause is None or pause > _LONGEST_WAIT or attempt == _ATTEMPTS - 1:
                break
            time.sleep(pause)
        raise ForgeError(f"{method} {self.address}{path} failed: {cause.replace(self.token, '***')}", code)

    def call(self, method: str, path: str, body: object = None) -> Any:
        return _json(self._send(method, path, json=body))

    def find(self, path: str) -> Any:
        """None where there is no such thing, or the token may not see it. True for an empty answer."""
        try:
            return _json(self._send("GET", path)) or True
        except ForgeError as error:
            if error.code in (403, 404, 405):
                return None
            raise

    def every(self, path: str, **query: str) -> Iterator[Any]:
        """Asks for each page by number. Behind a proxy, the address in Gitea's Link header may not be this one."""
        page, size = 1, "limit" if self.is_gitea else "per_page"
        while True:
            response = self._send("GET", path, params={**query, size: _PAGE, "page": page})
            yield from _json(response) or ()
            if "next" not in response.links:
                return
            page += 1


def _json(response: httpx.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise ForgeError(f"{response.url} did not answer with JSON. Check the forge's address.", 404) from None
