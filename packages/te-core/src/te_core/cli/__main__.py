"""`python -m te_core.cli`."""

from te_core.cli.main import main

main()
