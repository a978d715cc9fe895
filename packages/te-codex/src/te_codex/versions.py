"""The versions of Codex that this adapter is tested against, oldest first."""

TESTED_VERSIONS = ("0.153.0", "0.177.3")
