"""A stand-in for GitHub's REST API, written from its published OpenAPI description and its page on rate limits."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ACCOUNT = "github-actions[bot]"
TOKEN = "the-token-of-this-run"


class GitHub:
    def __init__(self):
        self.comments, self.statuses, self.pulls, self.dispatches, self.cancelled = [], [], {}, [], []
        self.permissions = {"maintainer": "write"}
        self.limited = 0
        """How many of the next requests meet a secondary rate limit."""

    def comment(self, number, author, body):
        self.comments.append({"id": len(self.comments) + 1, "number": number, "user": {"login": author}, "body": body})
        return self.comments[-1]

    def pull(self, author, branch, sha="", body=None, association="CONTRIBUTOR", **more):
        number = len(self.pulls) + 1
        self.pulls[number] = {
            "number": number,
            "user": {"login": author},
            "state": "open",
            "body": body,
            **more,
            "head": {"sha": sha, "ref": branch},
            "base": {"ref": "main"},
            "author_association": association,
        }
        return self.pulls[number]

    def answer(self, method, path, body):
        """The status and the JSON."""
        if len(body.get("body", "")) > 65536 or len(body.get("description", "")) > 140:
            return 422, {"message": "Validation Failed"}
        if path == "/user":
            return 403, {"message": "Resource not accessible by integration"}
        match method, *path.split("/")[4:]:
            case ("GET",):
                return 200, {"default_branch": "main", "owner": {"login": "owner"}}
            case "GET", "pulls":
                return 200, [pull for pull in self.pulls.values() if pull["state"] == "open"]
            case "POST", "pulls":
                return 201, self.pull(ACCOUNT, body["head"], body=body["body"], title=body["title"])
            case "GET" | "PATCH", "pulls", number:
                self.pulls[int(number)] |= body
                return 200, self.pulls[int(number)]
            case "GET", "issues", number, "comments":
                return 200, [comment for comment in self.comments if comment["number"] == int(number)]
            case "POST", "issues", number, "comments":
                return 201, self.comment(int(number), ACCOUNT, body["body"])
            case "PATCH", "issues", "comments", number:
                self.comments[int(number) - 1] |= body
                return 200, self.comments[int(number) - 1]
            case "POST", "statuses", sha if body["state"] in ("error", "failure", "pending", "success"):
                self.statuses.append((sha, body["context"], body["state"]))
                return 201, body
            case "GET", "collaborators", user, "permission":
                return 200, {"permission": self.permissions.get(user, "read")}
            case "POST", "actions", "workflows", workflow, "dispatches":
                self.dispatches.append((workflow, body))
                return 204, None
            case "POST", "actions", "runs", run, "cancel":
                self.cancelled.append(int(run))
                return 202, {}
        return 404, {"message": "Not Found"}


@contextlib.contextmanager
def running():
    github = GitHub()

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            url, headers = urlsplit(self.path), {}
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            if not re.fullmatch(f"(token|Bearer) {TOKEN}", self.headers.get("authorization", "")):
                status, answer = 401, {"message": "Bad credentials"}
            elif github.limited:
                github.limited -= 1
                status, answer, headers = (
                    403,
                    {"message": "You have exceeded a secondary rate limit"},
                    {"retry-after": "1"},
                )
            else:
                status, answer = github.answer(self.command, url.path, body)
            if isinstance(answer, list):
                query = dict(parse_qsl(url.query))
                size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
                if len(answer) > size * page:
                    headers["link"] = f'<{github.address}{url.path}?per_page={size}&page={page + 1}>; rel="next"'
                answer = answer[size * (page - 1) : size * page]
            data = b"" if answer is None else json.dumps(answer).encode()
            self.send_response(status)
            for name, value in {**headers, "content-length": len(data)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_PATCH = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        github.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield github
        server.shutdown()
