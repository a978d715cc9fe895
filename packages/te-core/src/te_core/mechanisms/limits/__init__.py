"""Keep what an agent tells hooks about the limits of a subscription."""
