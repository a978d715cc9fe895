"""Micro-skills: facts about a repository's environment, learned from its finished sessions."""
