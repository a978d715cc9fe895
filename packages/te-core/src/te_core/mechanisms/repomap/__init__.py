"""The repository map: a ranked outline of files and signatures, made by aider."""
