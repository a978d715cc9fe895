"""The loop guard: it redirects a turn that goes in circles, and never stops one."""

from te_core.mechanisms.loopguard.history import thresholds_in_force

__all__ = ["thresholds_in_force"]
