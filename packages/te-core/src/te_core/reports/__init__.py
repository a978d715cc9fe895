"""What people read: the report, savings and simulations, in the terminal, as data or as a page."""
