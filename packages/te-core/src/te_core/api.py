"""The names that `te_core` exports for adapters. docs/writing-an-adapter.md lists the rest."""

from te_core.hookspecs import hookimpl as hookimpl
from te_core.model import *  # noqa: F403
from te_core.ownership import Ownership as Ownership
