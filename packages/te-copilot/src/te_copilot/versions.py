"""The versions of Copilot CLI that this adapter is tested against, oldest first."""

TESTED_VERSIONS = ("1.0.83", "1.0.102")
