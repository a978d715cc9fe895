import json
import runpy
from pathlib import Path

import pytest

from te_core.accounting.pricing import Prices
from te_core.model import Usage
from te_core.state_root import StateRoot

REFRESH = Path(__file__).parents[2] / "scripts/refresh_prices.py"
MILLION_EACH = Usage(10**6, 10**6, 10**6, 10**6)


def overridden(tmp_path, content):
    text = content if isinstance(content, str) else json.dumps(content)
    (tmp_path / "prices.json").write_text(text, encoding="utf-8-sig")
    return Prices.load(StateRoot(tmp_path))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-opus-4-6", (0.1, 1.25, 5)),
        ("Anthropic/Claude-Opus-5.5", (0.05, 1.25, 5)),
        ("us.anthropic.claude-sonnet-5-5-20260901-v1:0", (0.05, 1.25, 5)),
        ("claude-opus-5-5[1m]", (0.05, 1.25, 5)),
        ("claude-mythos-5-2@20261101", (0.025, 1.25, 5)),
        ("claude-fable-5", (0.1, 1.25, 5)),
        ("gpt-5-2025-08-07", (0.1, 1, 8)),
        ("gpt-5.1-codex", (0.1, 1, 8)),
        ("codex-mini-latest", (0.25, 1, 4)),
        ("gpt-5-mini", (0.1, 1, 8)),
        ("gpt-5.3-codex", (0.1, 1, 8)),
        ("openrouter/openai/gpt-5.4-mini", (0.1, 1, 6)),
        ("gpt-5.6-sol", (0.1, 1.25, 6)),
        ("gpt-6.1-terra", (0.05, 1.25, 5)),
        ("gemini-3.1-pro-preview", (0.1, 1, 6)),
        ("gemini-4-argon", (0.05, 1, 5)),
    ],
)
def test_a_model_finds_its_weights_however_it_is_spelled(model, expected):
    weights = Prices().weights(model)
    assert (weights.cache_read, weights.cache_write, weights.output) == expected
    assert weights.label != "fallback"


@pytest.mark.parametrize("model", ["", "my-local-llama", "[1m]" * 50_000])
def test_an_unknown_model_has_the_fallback_price(model):
    assert Prices().weights(model).label == "fallback"
    assert Prices().effective(model, Usage(1, 10, 4, 2)) == 1 + 1 + 5 + 12
    assert Prices().dollars(model, MILLION_EACH) == pytest.approx(16.7)
    assert Prices().estimated_from(model) == "fallback"


def test_the_one_hour_share_never_exceeds_the_writes():
    effective = Prices().effective
    assert effective("claude-opus-4-6", Usage(cache_write=100, cache_write_1h=40)) == 155
    assert effective("claude-opus-4-6", Usage(cache_write=100, cache_write_1h=400)) == 200


def test_dollars_are_list_prices_and_a_write_without_a_price_is_fresh_input():
    assert Prices().dollars("claude-sonnet-4-5-20250929", MILLION_EACH) == pytest.approx(22.05)
    assert Prices().dollars("gpt-5", Usage(cache_write=10**6)) == pytest.approx(1.25)


def test_a_users_dollars_replace_one_models_price_and_give_its_weights(tmp_path):
    prices = overridden(tmp_path, {"Local/My.Model": {"usd": {"input": 2, "output": 4}}})
    assert prices.dollars("my-model", MILLION_EACH) == pytest.approx(2 + 0.2 + 2.5 + 4)
    assert prices.weights("my-model").output == 2
    assert prices.dollars("gpt-5", MILLION_EACH) == Prices().dollars("gpt-5", MILLION_EACH)
    assert prices.warnings == ()


def test_a_users_weights_change_only_the_kinds_named(tmp_path):
    weights = overridden(tmp_path, {"gpt-5": {"weights": {"cache_read": 0.5}}}).weights("gpt-5")
    assert (weights.cache_read, weights.output) == (0.5, 8)


def test_a_free_model_costs_no_dollars_and_still_counts_tokens(tmp_path):
    prices = overridden(tmp_path, {"local": {"usd": {"input": 0}}})
    assert prices.dollars("local", MILLION_EACH) == 0
    assert prices.effective("local", Usage(input=7)) == 7


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (3, "expected an object"),
        ({"input": 3}, "expected an object"),
        ({"usd": {"output": 3}}, 'needs "input"'),
        ({"usd": {"input": -1}}, "usd.input must be a number"),
        ({"usd": {"input": True}}, "usd.input must be a number"),
        ({"weights": {"output": float("nan")}}, "weights.output must be a number"),
        ({"weights": {"outptu": 1}}, "with the keys cache_read"),
    ],
)
def test_a_bad_override_names_itself_and_spoils_no_other(tmp_path, entry, cause):
    prices = overridden(tmp_path, {"gpt-5": entry, "mine": {"usd": {"input": 1}}})
    (warning,) = prices.warnings
    assert "gpt-5" in warning
    assert cause in warning
    assert prices.weights("gpt-5") == Prices().weights("gpt-5")
    assert prices.dollars("mine", Usage(input=10**6)) == 1


def test_a_file_that_is_not_json_is_a_warning(tmp_path):
    (warning,) = overridden(tmp_path, "{oops").warnings
    assert "prices.json cannot be read as JSON" in warning


def test_a_refresh_prefers_the_makers_row_and_skips_a_clouds_that_lacks_the_cache():
    def row(provider, dollars, **more):
        rates = {"input_cost_per_token": dollars / 1e6, "output_cost_per_token": 5e-6}
        return {"litellm_provider": provider, "mode": "chat", **rates, **more}

    script = runpy.run_path(str(REFRESH))
    prices = script["prices_of"](
        {
            "azure/gpt-9.1": row("azure", 2, cache_read_input_token_cost=1e-7),
            "gpt-9.1": row("openai", 1),
            "azure/gpt-8": row("azure", 3),
            "gpt-9-embed": row("openai", 1, mode="embedding"),
        }
    )
    written = json.loads(script["render"](prices, "1.0", "2027-01-01"))
    assert written["models"] == {"gpt-9-1": {"input": 1, "output": 5, "id": "gpt-9.1"}}


def test_a_refresh_reads_the_surcharges_and_keeps_the_price_of_a_dropped_model():
    plain = {"mode": "chat", "input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}
    surcharges = {
        "input_cost_per_token_priority": 5e-6,
        "input_cost_per_token_above_272k_tokens": 4e-6,
        "output_cost_per_token_above_272k_tokens": 12e-6,
    }
    script = runpy.run_path(str(REFRESH))
    listed = script["prices_of"](
        {
            "us.openai.gpt-9": plain | {"input_cost_per_token": 2.2e-6},
            "gpt-9": plain | surcharges | {"litellm_provider": "openai"},
        }
    )
    table = script["merged"]({"gpt-8": {"input": 1, "output": 4, "id": "gpt-8"}}, listed)
    assert table["gpt-8"] == {"input": 1, "output": 4}
    assert table["gpt-9"]["long"] == {"above": 272_000, "input": 2, "output": 1.5}
    assert (table["gpt-9"]["tiers"], table["gpt-9"]["regions"]) == ({"priority": 2.5}, {"any": 1.1})
