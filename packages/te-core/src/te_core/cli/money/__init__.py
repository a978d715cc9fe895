"""What `te report` and `te simulate` read, and the forms in which they print."""
