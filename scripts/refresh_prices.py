"""Regenerate the shipped dollar prices from the table that the LiteLLM package ships.

    pip install --no-deps --target /tmp/litellm litellm
    python scripts/refresh_prices.py /tmp/litellm

The package is read as data and never imported.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from te_core.accounting import pricing
from te_core.accounting.pricing import names
from te_core.accounting.pricing.table import FALLBACK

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
    "dashscope",
)
# These still list models that their makers have retired and that old logs name.
CLOUDS = ("vertex_ai-anthropic_models", "vertex_ai", "azure", "bedrock_converse", "bedrock", "groq")
CLOUD_FAMILIES = ("claude", "gemini", "gpt", "codex")
FIELDS = {
    "input": "input_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
    "output": "output_cost_per_token",
}
NOT_FOR_AGENTS = ("ft:", "audio", "realtime", "tts", "image", "search", "/eu/", "/us/", "/global")
NOT_FOR_GENERAL_WORK = re.compile(
    "beta|chat|computer|customtools|cyber|daybreak|exp|healthcare|latest|law|mythos|omni|preview"
    "|robotics|rosalind|vision"
)
TIERS = {"priority": "priority", "ultrafast": "ultrafast", "flex": "flex", "batch": "batches"}
# For some of OpenAI's models LiteLLM gives the whole window, of which this much is for input.
INPUT_PART = {400_000: 272_000, 1_050_000: 922_000}
LONG_INPUT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")

Entry = dict[str, Any]


def _claude(name: str, price: float) -> Entry:
    ratios = {"input": 1, "cache_read": 0.05, "cache_write": 1.25, "cache_write_1h": 2, "output": 5}
    rates = {kind: round(float(price * ratio), 6) for kind, ratio in ratios.items()}
    return {**rates, "window": 1_000_000, "regions": {"any": 1.1}, "id": name}


# What LiteLLM lacks, from Claude Code's own costs and from genai-prices. LiteLLM's value wins.
ADDED: dict[str, Entry] = {
    "claude-opus-5-6": _claude("claude-opus-5-6", 4),
    "claude-sonnet-5-6": _claude("claude-sonnet-5-6", 2),
    "claude-opus-4-6": {"tiers": {"fast": 6}},
    "claude-opus-4-7": {"tiers": {"fast": 6}},
    "claude-sonnet-4-5": {"long": {"above": 200_000, "input": 2, "output": 1.5}},
}


def prices_of(table: Mapping[str, Any], today: str = "") -> dict[str, Entry]:
    """Each model's entry. A maker's own row wins, then the one without a date."""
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
    found: dict[str, Entry] = {}
    for _, _, model in sorted(usable):
        *_, shortest = names.spellings(model)
        name = shortest if model.endswith("-v1") else names.canonical(model)
        if name not in found and not names.region_of(model):
            found[name] = _entry(model, table[model], today)
    for model, row in table.items():
        _add_region(found, model, row)
    return dict(sorted(found.items()))


def _entry(model: str, row: Mapping[str, Any], today: str) -> Entry:
    entry = {kind: round(row[key] * 1e6, 6) for kind, key in FIELDS.items() if row.get(key)}
    if "claude" in model:
        entry.setdefault("cache_write_1h", 2 * entry["input"])
    own = row.get("provider_specific_entry") or {}
    tiers = {tier: _factor(row, "input", f"_{suffix}") for tier, suffix in TIERS.items()}
    tiers["fast"] = own.get("fast", 0)
    regional = own.get("us") or row.get("regional_processing_uplift_multiplier_us")
    search = (row.get("search_context_cost_per_query") or {}).get("search_context_size_medium")
    is_offered = row["litellm_provider"] in MAKERS and row.get("deprecation_date", "9") > today
    window = int(row.get("max_input_tokens") or 0)
    more = {
        "window": INPUT_PART.get(window, window) if "gpt" in model else window,
        "long": _long_context(row),
        "tiers": {
            tier: factor
            for tier, factor in tiers.items()
            if factor and factor != FALLBACK.tier_factor(tier)
        },
        "regions": regional and {"any": regional},
        "search": search != FALLBACK.search and search,
        "id": is_offered and not NOT_FOR_GENERAL_WORK.search(model) and model.rpartition("/")[2],
    }
    return entry | {key: value for key, value in more.items() if value}


def _factor(row: Mapping[str, Any], kind: str, suffix: str) -> float:
    return float(round((row.get(FIELDS[kind] + suffix) or 0) / row[FIELDS[kind]], 4))


def _long_context(row: Mapping[str, Any]) -> Entry | None:
    for key in row:
        if (found := LONG_INPUT.fullmatch(key)) and row[key]:
            factors = {kind: _factor(row, kind, found[1]) or 1 for kind in ("input", "output")}
            return {"above": int(found[2]) * 1000, **factors}
    return None


def _add_region(found: Mapping[str, Entry], model: str, row: Mapping[str, Any]) -> None:
    """Note the surcharge that a cloud's regional row shows."""
    region, price = names.region_of(model), row.get(FIELDS["input"])
    entry = next((found[name] for name in names.spellings(model) if name in found), None)
    if region in ("us", "eu", "us-gov") and price and entry:
        factor = round(price * 1e6 / entry["input"], 3)
        if factor > 1:
            entry.setdefault("regions", {}).setdefault(region if "gov" in region else "any", factor)


def _fills_a_gap(model: str, row: Mapping[str, Any]) -> bool:
    """Some of the clouds' rows leave out the cache, which would then be priced as fresh input."""
    return FIELDS["cache_read"] in row and names.canonical(model).startswith(CLOUD_FAMILIES)


def merged(shipped: Mapping[str, Entry], listed: Mapping[str, Entry]) -> dict[str, Entry]:
    """The new table. A model that LiteLLM has dropped keeps its price, since old logs name it."""
    retired = {name: {k: v for k, v in row.items() if k != "id"} for name, row in shipped.items()}
    rows = retired | {name: row for name, row in ADDED.items() if "input" in row} | dict(listed)
    return {name: rows[name] | ADDED.get(name, {}) | listed.get(name, {}) for name in sorted(rows)}


def render(prices: Mapping[str, Entry], version: str, date: str) -> str:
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
    today = datetime.now(timezone.utc).date().isoformat()
    listed = prices_of(json.loads((folder / TABLE).read_bytes()), today)
    prices = merged(json.loads(OUTPUT.read_bytes())["models"], listed)
    OUTPUT.write_text(render(prices, package.version, today), encoding="utf-8")
    print(f"{OUTPUT}: {len(prices)} models from LiteLLM {package.version}")


if __name__ == "__main__":
    main()
