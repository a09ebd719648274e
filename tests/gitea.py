"""A real Gitea on loopback, and people who use it."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
from conftest import ENVIRONMENTS, free_port, serving

PROGRAM = ENVIRONMENTS / "forge/bin/gitea"
PASSWORD = "not-a-real-password"
SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
"""


class Person:
    def __init__(self, site, name):
        self.site, self.name = site, name
        made = httpx.post(
            f"{site}/api/v1/users/{name}/tokens", auth=(name, PASSWORD), json={"name": "t", "scopes": ["all"]}
        )
        self.token = made.json()["sha1"]
        self.client = httpx.Client(
            base_url=f"{site}/api/v1", headers={"Authorization": f"token {self.token}"}, timeout=60
        )

    def __call__(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def remote(self, repository):
        return f"{self.site.replace('://', f'://{self.name}:{self.token}@')}/{repository}.git"


@contextlib.contextmanager
def running(*names):
    """Its address, and these people. Gitea does not run as root, and another user may not reach the checkout."""
    with tempfile.TemporaryDirectory() as home:
        port, program = free_port(), shutil.copy(PROGRAM, home)
        Path(home, "app.ini").write_text(SETTINGS.format(home=home, port=port))
        command = [program, "--config", f"{home}/app.ini"]
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "65534:65534", home], check=True)
            command = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *command]
        settings = {"cwd": home, "env": {"PATH": "/usr/bin:/bin", "HOME": home, "USER": "nobody"}}
        with serving([*command, "web"], port, **settings):
            site = f"http://127.0.0.1:{port}"
            root = ["--username=root", f"--password={PASSWORD}", "--email=root@example.invalid", "--admin"]
            subprocess.run([*command, "admin", "user", "create", *root], check=True, capture_output=True, **settings)
            admin = Person(site, "root")
            for name in names:
                fields = {"email": f"{name}@example.invalid", "password": PASSWORD, "must_change_password": False}
                admin("POST", "/admin/users", username=name, **fields)
            yield site, *(Person(site, name) for name in names)
