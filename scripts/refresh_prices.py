"""Regenerate the shipped dollar prices from the table that the LiteLLM package ships.

    pip install --no-deps --target /tmp/litellm litellm
    python scripts/refresh_prices.py /tmp/litellm

The package is read as data and never imported.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from te_core.accounting import pricing

TABLE = "litellm/model_prices_and_context_window_backup.json"
OUTPUT = Path(pricing.__file__).with_name("dollars.json")
MAKERS = (
    "anthropic",
    "openai",
    "gemini",
    "xai",
    "mistral",
    "deepseek",
    "moonshot",
    "zai",
    "minimax",
)
# These still list models that their makers have retired and that old logs name.
CLOUDS = ("vertex_ai-anthropic_models", "vertex_ai", "azure", "bedrock_converse")
CLOUD_FAMILIES = ("claude", "gemini", "gpt", "codex")
FIELDS = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "output": "output_cost_per_token",
}
NOT_FOR_AGENTS = ("ft:", "audio", "realtime", "tts", "image", "search", "/eu/", "/us/", "/global")


def prices_of(table: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Dollars a million tokens by model. A maker's own row wins, then the one without a date."""
    providers = (*MAKERS, *CLOUDS)
    usable = [
        (providers.index(row["litellm_provider"]), len(model), model)
        for model, row in table.items()
        if row.get("litellm_provider") in providers
        and row.get("mode") in ("chat", "responses")
        and row.get(FIELDS["input"])
        and row.get(FIELDS["output"])
        and (row["litellm_provider"] in MAKERS or _fills_a_gap(model, row))
        and not any(word in model for word in NOT_FOR_AGENTS)
    ]
    found: dict[str, dict[str, float]] = {}
    for _, _, model in sorted(usable):
        row = table[model]
        rates = {kind: round(row[key] * 1e6, 6) for kind, key in FIELDS.items() if row.get(key)}
        found.setdefault(pricing.canonical(model), rates)
    return dict(sorted(found.items()))


def _fills_a_gap(model: str, row: Mapping[str, Any]) -> bool:
    """Some of the clouds' rows leave out the cache, which would then be priced as fresh input."""
    return FIELDS["cache_read"] in row and pricing.canonical(model).startswith(CLOUD_FAMILIES)


def render(prices: Mapping[str, Mapping[str, float]], version: str, date: str) -> str:
    """One model a line, so that a refresh reads well as a diff."""
    head = {
        "date": date,
        "source": f"LiteLLM {version} (MIT licence, Berri AI), model_prices_and_context_window",
        "unit": "US dollars a million tokens",
    }
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
    rows = ",\n".join(f"    {json.dumps(name)}: {json.dumps(row)}" for name, row in prices.items())
    return "\n".join(["{", *lines, '  "models": {', rows, "  }", "}", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description="Regenerate the shipped dollar prices.")
    parser.add_argument("folder", type=Path, help="where litellm was installed with --target")
    folder = parser.parse_args().folder
    package = next(iter(distributions(name="litellm", path=[str(folder)])), None)
    if package is None or not (folder / TABLE).is_file():
        sys.exit(f"{folder} holds no litellm with {TABLE}")
    prices = prices_of(json.loads((folder / TABLE).read_bytes()))
    today = datetime.now(timezone.utc).date().isoformat()
    OUTPUT.write_text(render(prices, package.version, today), encoding="utf-8")
    print(f"{OUTPUT}: {len(prices)} models from LiteLLM {package.version}")


if __name__ == "__main__":
    main()
