"""Learn playbooks from work that recurs, and keep an archive of turns for `te recall`."""
