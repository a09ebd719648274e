"""One repository on a forge, in the terms that the bot needs. Where GitHub and Gitea differ, it is here."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from unskip.forge.api import Api, ForgeError
from unskip.report.markup import LONGEST_BODY

State = Literal["pending", "success", "failure", "error"]
_LONGEST_DESCRIPTION = 140
_WRITERS = ("write", "admin", "owner")


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


@dataclass(frozen=True)
class Pull:
    number: int
    author: str
    is_open: bool
    sha: str
    branch: str
    base: str
    body: str
    association: str

    @classmethod
    def of(cls, found: Any) -> "Pull":
        return cls(
            found["number"],
            found["user"]["login"],
            found["state"] == "open",
            found["head"]["sha"],
            found["head"]["ref"],
            found["base"]["ref"],
            found["body"] or "",
            found.get("author_association", ""),
        )


def marker(key: str) -> str:
    return f"<!-- unskip {key} -->"


class Repository:
    def __init__(self, api: Api, name: str, account: str) -> None:
        """`account` is the login under which the bot's comments appear."""
        self.name = name
        self.account = account
        self._api = api
        self._path = f"/repos/{quote(name)}"

    @cached_property
    def _about(self) -> Any:
        return self._api.call("GET", self._path)

    @property
    def default_branch(self) -> str:
        return str(self._about["default_branch"])

    def pull(self, number: int) -> Pull:
        return Pull.of(self._api.call("GET", f"{self._path}/pulls/{number}"))

    def own_pull(self, key: str) -> Pull | None:
        pulls = map(Pull.of, self._api.every(f"{self._path}/pulls", state="open"))
        return next((pull for pull in pulls if pull.author == self.account and marker(key) in pull.body), None)

    def open_pull(self, branch: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": self.default_branch, "title": title, "body": body}
        return Pull.of(self._api.call("POST", f"{self._path}/pulls", fields))

    def edit_pull(self, number: int, **fields: str) -> None:
        self._api.call("PATCH", f"{self._path}/pulls/{number}", fields)

    def comments(self, number: int) -> Iterator[Comment]:
        for found in self._api.every(f"{self._path}/issues/{number}/comments"):
            yield Comment(found["id"], (found["user"] or {}).get("login", ""), found["body"] or "")

    def own_comments(self, number: int) -> list[Comment]:
        return [comment for comment in self.comments(number) if comment.author == self.account]

    def say(self, number: int, key: str, text: str) -> None:
        """Posts a comment, or rewrites the one with this key. So what is done again after a restart shows once."""
        body = f"{marker(key)}\n{text}"[:LONGEST_BODY]
        old = next((comment for comment in self.own_comments(number) if comment.body.startswith(marker(key))), None)
        if old is None:
            self._api.call("POST", f"{self._path}/issues/{number}/comments", {"body": body})
        elif old.body.strip() != body.strip():
            self._api.call("PATCH", f"{self._path}/issues/comments/{old.id}", {"body": body})

    def status(self, sha: str, job: str, state: State, text: str, link: str = "") -> None:
        fields = {"state": state, "context": f"unskip/{job}", "description": text[:_LONGEST_DESCRIPTION]}
        self._api.call("POST", f"{self._path}/statuses/{sha}", fields | ({"target_url": link} if link else {}))

    def dispatch(self, workflow: str, branch: str, inputs: dict[str, str]) -> None:
        path = f"{self._path}/actions/workflows/{quote(workflow, safe='')}/dispatches"
        self._api.call("POST", path, {"ref": branch, "inputs": inputs})

    def cancel_run(self, run: int) -> None:
        """Gitea has no such call. Its run goes on, and its result is dropped."""
        with contextlib.suppress(ForgeError):  # It has ended already.
            if not self._api.is_gitea:
                self._api.call("POST", f"{self._path}/actions/runs/{run}/cancel")

    def can_write(self, user: str) -> bool:
        found = self._api.find(f"{self._path}/collaborators/{quote(user, safe='')}/permission")
        if found or not self._api.is_gitea:
            return bool(found) and found["permission"] in _WRITERS
        # Gitea tells that only to an admin. Those who can be assigned are the writers, and teams that can read.
        if user not in (each["login"] for each in self._api.every(f"{self._path}/assignees")):
            return False
        owner, name = quote(self._about["owner"]["login"]), quote(user, safe="")
        if not self._api.find(f"/orgs/{owner}"):
            return True
        teams = list(self._api.every(f"{self._path}/teams"))
        writing = [t for t in teams if {t["permission"], (t.get("units_map") or {}).get("repo.code")} & {*_WRITERS}]
        if len(writing) == len(teams) or (self._api.find(f"/users/{name}/orgs/{owner}/permissions") or {}).get(
            "is_owner"
        ):
            return True
        # It shows only the members of the bot's own teams. Anyone else may be a reader, and is refused.
        if own := [team for team in teams if self._api.find(f"/teams/{team['id']}/members/{name}")]:
            return any(team in writing for team in own)
        return bool(self._api.find(f"{self._path}/collaborators/{name}"))

    def has_contributed(self, pull: Pull) -> bool:
        if not self._api.is_gitea:
            return pull.association in ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR")
        closed = self._api.every(f"{self._path}/issues", type="pulls", state="closed", created_by=pull.author)
        return any(each["user"]["login"] == pull.author and each["pull_request"]["merged"] for each in closed)
