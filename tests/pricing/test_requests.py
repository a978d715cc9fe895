"""A request is priced by its own attributes, and a model with no row is estimated."""

import pytest

from te_core.accounting.pricing import Cost, Prices, Weights
from te_core.model import Usage

SMALL = Usage(input=1_000, cache_read=20_000, cache_write=4_000, output=500)


def usd(model, usage=SMALL, prices=None, **attributes):
    return (prices or Prices()).cost(model, usage, **attributes).usd


def own(model, price):
    rates = Weights(input=price, cache_read=0, cache_write=0, cache_write_1h=0, output=0)
    return Prices(own_dollars={model: rates})


def test_costs_add_and_subtract_in_both_units():
    assert sum([Cost(1, 2), Cost(10, 20)], Cost()) - Cost(4, 3) == Cost(effective=7, usd=19)


def test_a_plain_request_costs_the_list_price():
    assert Prices().cost("claude-sonnet-4-6", SMALL) == pytest.approx((10_500, 0.0315))


@pytest.mark.parametrize(
    ("model", "attributes", "factor"),
    [
        ("claude-opus-5", {"tier": "fast"}, 2),
        ("claude-opus-4-6", {"tier": "fast"}, 6),
        ("claude-opus-5", {"tier": "priority"}, 1),
        ("claude-opus-5", {"tier": "batch"}, 0.5),
        ("claude-opus-9", {"tier": "fast"}, 2),
        ("gpt-6.2-astra", {"tier": "priority"}, 2),
        ("gpt-5.5", {"tier": "priority"}, 2.5),
        ("gpt-5.5", {"tier": "fast"}, 2.5),
        ("gpt-5-mini", {"tier": "Priority"}, 1.8),
        ("gpt-5.5", {"tier": "flex"}, 0.5),
        ("gpt-5.5", {"tier": "default"}, 1),
        ("claude-sonnet-4-6", {"region": "us"}, 1.1),
        ("claude-sonnet-4-6", {"region": "global"}, 1),
        ("claude-sonnet-4-6", {"region": "not_available"}, 1),
        ("claude-opus-5-6", {"tier": "fast", "region": "us"}, 2.2),
    ],
)
def test_a_tier_or_region_multiplies_the_dollars_and_not_the_tokens(model, attributes, factor):
    plain = Prices().cost(model, SMALL)
    found = Prices().cost(model, SMALL, **attributes)
    assert found == pytest.approx((plain.effective, plain.usd * factor))


@pytest.mark.parametrize(
    ("spelling", "model", "factor"),
    [
        ("claude-opus-4-6-thinking", "claude-opus-4-6", 1),
        ("anthropic/claude-4.6-sonnet-20260217", "claude-sonnet-4-6", 1),
        ("claude-4.5-opus-high-thinking", "claude-opus-4-5", 1),
        ("claude-sonnet-4-5-20250929-thinking", "claude-sonnet-4-5", 1),
        ("anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet-20250219", 1),
        ("claude-opus-4-0", "claude-opus-4", 1),
        ("Opus 4.6", "claude-opus-4-6", 1),
        ("databricks-claude-haiku-4-5", "claude-haiku-4-5", 1),
        ("gpt-5.4-high", "gpt-5.4", 1),
        ("gpt-5.4-mini:xhigh", "gpt-5.4-mini", 1),
        ("gpt-5.2-codex(medium)", "gpt-5.2-codex", 1),
        ("models/gemini-3-pro-high", "gemini-3-pro-preview", 1),
        ("claude-opus-4.6-fast", "claude-opus-4-6", 6),
        ("gpt-5.5-high-fast", "gpt-5.5", 2.5),
        ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", 1),
        ("us.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6", 1.1),
        ("bedrock/apac.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", 1.1),
        ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", 1.2),
        ("eu.anthropic.claude-sonnet-4-20250514-v1:0", "claude-sonnet-4", 1),
        ("azure/eu/gpt-5.4", "gpt-5.4", 1.1),
    ],
)
def test_a_gateways_spelling_finds_the_listed_price(spelling, model, factor):
    assert Prices().estimated_from(spelling) == ""
    assert usd(spelling) == pytest.approx(usd(model) * factor)


def test_a_word_that_is_part_of_a_models_name_is_not_taken_for_a_gateways():
    assert Prices().weights("gpt-5.1-codex-max").label == "gpt-5-1-codex-max"
    assert Prices().dollars("grok-code-fast-1", Usage(input=10**6)) == 1


def test_a_surcharge_that_is_said_twice_is_paid_once():
    assert usd("us.anthropic.claude-sonnet-4-6", region="us") == pytest.approx(0.0315 * 1.1)
    assert usd("gpt-5.5-fast", tier="priority") == usd("gpt-5.5", tier="priority")


def test_a_request_past_the_threshold_is_billed_whole_at_the_long_rate():
    at, past = Usage(2_000, 270_000, output=1_000), Usage(2_001, 270_000, output=1_000)
    assert usd("gpt-5.5", at) == pytest.approx(0.01 + 0.135 + 0.03)
    assert usd("gpt-5.5", past) == pytest.approx(0.02001 + 0.27 + 0.045)
    assert usd("gpt-5.4", past, tier="priority") == pytest.approx(2 * usd("gpt-5.4", past))
    assert usd("claude-haiku-5-5", Usage(cache_write=200_000, cache_write_1h=200_000)) == 0.2
    assert usd("claude-opus-5-6", Usage(input=500_000)) == 2


def test_a_sum_of_requests_is_long_only_if_their_average_is():
    total = Usage(input=10**6)
    assert (usd("gpt-5.5", total, count=4), usd("gpt-5.5", total, count=3)) == (5, 10)
    assert Prices().dollars("gpt-5.5", total) == 5


def test_a_search_has_its_fee_on_every_tier():
    assert usd("claude-opus-5", Usage(), searches=3, tier="fast") == pytest.approx(0.03)


def test_a_logged_cost_replaces_an_estimate_and_no_known_price():
    assert usd("in-house", logged_usd=7.0, searches=1) == usd("claude-opus-9", logged_usd=7.0) == 7
    assert usd("gpt-5.5", logged_usd=7.0) == usd("gpt-5.5")
    assert usd("in-house", prices=own("in-house", 1), logged_usd=7.0) == 0.001


@pytest.mark.parametrize("logged", [0.0, -1.0, float("nan"), float("inf")])
def test_a_logged_cost_that_says_nothing_leaves_the_estimate(logged):
    assert usd("in-house", logged_usd=logged) == usd("in-house") > 0


@pytest.mark.parametrize(
    ("model", "source"),
    [
        ("claude-opus-4-9", "claude-opus-4-8"),
        ("acme-claude-4.9-haiku-thinking", "claude-haiku-4-5"),
        ("claude-haiku-3", "claude-haiku-3-5"),
        ("gpt-5.7-luna", "gpt-5-6-luna"),
        ("gpt-5.5-mini-high", "gpt-5-4-mini"),
        ("gpt-5.3-codex-spark", "gpt-5-3-codex"),
        ("gpt-5.9-latest", "gpt-5-6"),
        ("gemini-3.2-pro", "gemini-3-1-pro-preview"),
        ("moonshotai/kimi-k2-thinking", "kimi-k2-5"),
    ],
)
def test_a_model_with_no_row_costs_what_the_nearest_of_its_family_does(model, source):
    assert Prices().estimated_from(model) == source
    assert usd(model) == usd(source)


@pytest.mark.parametrize("alias", ["opus", "sonnet[1m]", "haiku"])
def test_an_alias_is_estimated_from_the_newest_of_its_line(alias):
    assert Prices().estimated_from(alias) == Prices().estimated_from(f"claude-{alias[:6]}-99")


@pytest.mark.parametrize(
    "model", ["ollama/llama4", "qwen3-coder:30b", "z-ai/glm-5:free", "glm-5-free", "Coder-Q4.gguf"]
)
def test_a_free_or_local_model_costs_tokens_and_no_dollars(model):
    cost = Prices().cost(model, SMALL, searches=1)
    assert (cost.usd, Prices().estimated_from(model)) == (0, "free")
    assert cost.effective > 0


def test_ollamas_cloud_is_not_local_and_a_synthetic_message_is_no_estimate():
    assert usd("ollama/gpt-oss:120b-cloud") > 0
    assert (usd("<synthetic>"), Prices().estimated_from("<synthetic>")) == (0, "")


def test_a_users_price_takes_tiers_and_spellings_but_no_regional_surcharge():
    prices, tokens = own("gpt-5-5", 2), Usage(input=100_000)
    assert usd("azure/eu/gpt-5.5-high", tokens, prices) == 0.2
    assert usd("gpt-5.5", tokens, prices, tier="priority") == 0.5
    assert usd("gpt-5.5", Usage(input=10**6), prices) == 4
    assert usd("gpt-5.5-fast", tokens, own("gpt-5-5-fast", 2)) == 0.2
    assert usd("gpt-5.5", tokens, own("acme-gpt-5-5", 2)) == 0.5


@pytest.mark.parametrize(
    ("model", "window", "seconds"),
    [
        ("claude-haiku-4-5", 200_000, 300),
        ("claude-sonnet-4-5[1m]", 10**6, 300),
        ("claude-opus-5-6", 10**6, 300),
        ("gpt-5.1-codex", 272_000, 300),
        ("gpt-5.5", 922_000, 300),
        ("gpt-5.6-sol", 922_000, 1800),
        ("openai/gpt-6-luna", 922_000, 1800),
        ("gpt-9-astra", 922_000, 1800),
        ("gpt-9-codex", 272_000, 1800),
        ("in-house", 200_000, 300),
    ],
)
def test_a_model_has_a_window_and_a_cache_lifetime(model, window, seconds):
    assert (Prices().window(model), Prices().cache_seconds(model)) == (window, seconds)


@pytest.mark.parametrize(
    ("model", "share", "cheaper"),
    [
        ("claude-opus-5-6", 0.5, "claude-sonnet-5-6"),
        ("us.anthropic.claude-opus-5-6-v1:0", 0.49, "claude-haiku-5-5"),
        ("claude-fable-5-2", 0.7, "claude-opus-5-6"),
        ("claude-opus-9", 0.5, "claude-sonnet-5-6"),
        ("gpt-6.3-astra", 0.5, "gpt-6.2-sol"),
        ("gpt-6.3-astra", 0.2, "gpt-6.1-terra"),
        ("claude-haiku-5-5", 0.5, ""),
        ("gpt-6-luna", 0.5, ""),
        ("in-house", 0.5, ""),
        ("gpt-oss:20b", 0.5, ""),
    ],
)
def test_a_cheaper_model_is_the_newest_of_the_family_within_the_share(model, share, cheaper):
    assert Prices().cheaper(model, share) == cheaper
