"""List what programs may rely on, one line each, in whichever release is installed."""

import enum
import importlib
import inspect
import json
from pathlib import Path

import attrs
import click

import te_core
from te_core import hookspecs
from te_core.cli.group import ALIASES, te

OWNERSHIP_METHODS = ("apply", "apply_files", "owned", "release")


def lines(public):
    """`public` holds the dotted names of the Python API."""
    return sorted({*python_names(public), *hooks(), *commands(te, "te"), *schemas()})


def python_names(public):
    for dotted in public:
        module, _, name = dotted.rpartition(".")
        value = getattr(importlib.import_module(module), name)
        yield f"name {dotted}"
        if module not in ("te_core", "te_core.api"):  # these repeat te_core.model
            yield from members(dotted, value)
    for name in OWNERSHIP_METHODS:
        yield from parameters(f"te_core.Ownership.{name}", getattr(te_core.Ownership, name))


def members(name, value):
    if isinstance(value, enum.EnumMeta):
        yield from (f"member {name}.{member.name} = {member.value}" for member in value)
    elif inspect.isclass(value) and attrs.has(value):
        yield from parameters(name, value)
        yield from (f"member {name}.{member}" for member in dir(value) if member[0] != "_")
    elif inspect.isfunction(value):
        yield from parameters(name, value)


def parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"parameter {name}({parameter.name})"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"parameter {name}({parameter.name}) is number {place + 1}"
        if parameter.default is not parameter.empty:
            yield f"parameter {name}({parameter.name}) is optional"


def hooks():
    for name in dir(hookspecs):
        if name.startswith("te_"):
            yield f"hook {name}"
            arguments = inspect.signature(getattr(hookspecs, name)).parameters
            yield from (f"hook {name}({argument})" for argument in arguments)


def commands(command, path):
    yield f"command {path}"
    for option in command.params:
        if isinstance(option, click.Option):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"command {path} {flag}"
                for choice in getattr(option.type, "choices", ()):
                    yield f"command {path} {flag}={choice}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in (*command.list_commands(context), *(ALIASES if command is te else ())):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def schemas():
    for file in (Path(te_core.__file__).parent / "schemas").glob("*.json"):
        schema = json.loads(file.read_text("utf-8"))
        yield from (f"json {file.stem}{path}" for path in keys(schema, schema))


def keys(node, schema, within=()):
    """The path of every key that a part of a JSON schema describes."""
    if not isinstance(node, dict):
        return
    if "$ref" in node and node["$ref"] not in within:
        target = schema
        for step in node["$ref"].split("/")[1:]:
            target = target[step]
        yield from keys(target, schema, (*within, node["$ref"]))
    for name, child in node.get("properties", {}).items():
        yield from (f".{name}{path}" for path in ("", *keys(child, schema, within)))
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        yield from (step + path for path in keys(node.get(keyword), schema, within))
    for keyword in ("oneOf", "anyOf", "allOf"):
        for alternative in node.get(keyword, ()):
            yield from keys(alternative, schema, within)
