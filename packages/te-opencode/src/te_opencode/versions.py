"""The versions of opencode that this adapter is tested against, oldest first."""

TESTED_VERSIONS = ("1.18.33", "1.19.5", "2.2.5")
