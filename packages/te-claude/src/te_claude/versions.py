"""The versions of Claude Code that this adapter is tested against, oldest first."""

TESTED_VERSIONS = ("2.1.300", "2.1.358")
