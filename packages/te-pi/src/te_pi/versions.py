"""The versions of Pi that this adapter is tested against, oldest first."""

TESTED_VERSIONS = ("0.99.1", "1.3.0", "1.10.0")
