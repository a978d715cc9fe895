"""The list of levers. Every command that shows or sets one reads it from here."""

from te_core.accounting.lever import Lever
from te_core.levers.budget import Budget
from te_core.levers.cache_lifetime import CacheLifetime
from te_core.levers.clearing import Clearing
from te_core.levers.defer import Defer
from te_core.levers.executor_model import ExecutorModel
from te_core.levers.fast_tier import FastTier
from te_core.levers.keep_warm import KeepWarm
from te_core.levers.output_limit import OutputLimit
from te_core.levers.pruning import Pruning
from te_core.levers.shortening import Shortening
from te_core.levers.side_requests import SideRequests
from te_core.levers.subagent_model import SubagentModel
from te_core.levers.wait_for_commands import WaitForCommands

LEVERS: tuple[Lever, ...] = (
    Pruning(),
    Defer(),
    Shortening(),
    OutputLimit(),
    Clearing(),
    WaitForCommands(),
    Budget(),
    SubagentModel(),
    ExecutorModel(),
    FastTier(),
    SideRequests(),
    CacheLifetime(),
    KeepWarm(),
)
"""In the order in which a replay applies them: sizes, then compactions, then prices."""

BY_KEY = {lever.key.name: lever for lever in LEVERS}
