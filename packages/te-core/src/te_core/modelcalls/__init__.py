"""Ask a model one question through the user's own agent, and record the cost."""

from te_core.modelcalls.asking import TIME_LIMIT, ask
from te_core.modelcalls.pauses import available, doctor, resume

__all__ = ["TIME_LIMIT", "ask", "available", "doctor", "resume"]
