"""The context governor: a gauge, a budget and an anchor for long sessions."""
