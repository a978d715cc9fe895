"""Real coding agents in a scratch home, talking to a scripted model on loopback."""

from rig.agent import Agent, Run
from rig.drivers import DRIVERS, open_agent
from rig.exchange import Call, Policy, Reply, Request, cost, script, totals
from rig.isolation import loopback_only
from rig.model_server import ModelServer
from rig.sandbox import Sandbox

__all__ = [
    "DRIVERS",
    "Agent",
    "Call",
    "ModelServer",
    "Policy",
    "Reply",
    "Request",
    "Run",
    "Sandbox",
    "cost",
    "loopback_only",
    "open_agent",
    "script",
    "totals",
]
