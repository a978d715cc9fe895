"""One module for each kind of output.

Each has `shorten(subject)`, which returns None for a text that is not of its kind. A text that a
format recognises goes to no other, even if nothing could be taken out of it.
"""
