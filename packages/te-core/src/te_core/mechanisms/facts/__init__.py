"""Learn facts about a repository's environment from its finished sessions (micro-skills)."""
