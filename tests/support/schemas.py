"""Checking a command's JSON against the schema that the core ships for it."""

import json
from pathlib import Path

import jsonschema

import te_core

FOLDER = Path(te_core.__file__).with_name("schemas")


def validated(name, document):
    """Returns `document`, having checked it."""
    schema = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(document, schema, jsonschema.Draft202012Validator)
    return document
