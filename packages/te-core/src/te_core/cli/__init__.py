"""The `te` command."""
