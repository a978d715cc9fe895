"""The corpus of real sessions: each host's folder in it."""

FOLDERS = {
    "claude": "claude-code",
    "codex": "codex",
    "copilot": "copilot-cli",
    "opencode": "opencode",
    "pi": "pi",
}
