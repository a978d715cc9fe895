"""One notice when spending passes a limit that the person set."""
