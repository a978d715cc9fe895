"""Checks that what was written against the first release, or stored by it, keeps working."""
