"""Give a session a map of the repository, made by aider."""
