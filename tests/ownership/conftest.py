import os
import subprocess

import pytest

from te_core.model import Entry, SettingsFile
from te_core.ownership import Ownership


class Site:
    """A git checkout with a place for a settings file, and a state root."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "state"
        self.checkout = folder / "내 'repo'"
        self.checkout.mkdir(parents=True)
        self.git("init", "-q", "--template=")
        self.exclude = self.checkout / ".git/info/exclude"
        self.path = self.checkout / ".agent/settings.json"
        self.file = SettingsFile(path=self.path, format="json")
        self.ownership = Ownership(self.root)

    def git(self, *arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        command = ["git", *identity, "-C", self.checkout, *arguments]
        return subprocess.run(command, env=variables, check=True, capture_output=True).stdout

    def write(self, text):
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_bytes(text.encode())

    def apply(self, wanted, *, file=None, host="h", purpose="prune"):
        return self.ownership.apply(
            file or self.file, wanted, host=host, purpose=purpose, checkout=self.checkout
        )

    def deny(self, *names, **options):
        return self.apply({n: [Entry(("deny",), n, member=True)] for n in names}, **options)

    def owned(self):
        return set(self.ownership.owned(self.path, "prune"))

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.checkout.rglob("*")}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
