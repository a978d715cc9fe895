from te_core import EventKind, PastResult, Source
from te_core.mechanisms.context import masking


def history(bench, count, size, chars=20_000):
    """A request is about to go out with `count` results, each two messages after the last."""
    results = (
        PastResult(id=f"r{n}", chars=chars, age=2 * (count - n)) for n in range(1, count + 1)
    )
    answer = bench.send(EventKind.HISTORY, results=tuple(results), context_tokens=size)
    return answer.masking.ids if answer.masking else ()


def start(bench, **settings):
    bench.set(masking="on", context_budget=120_000, **settings)
    answer = bench.start()
    history(bench, 0, 3000)
    return answer


def test_one_batch_at_three_quarters_spares_the_last_ten_messages_and_is_repeated(by_plan):
    assert start(by_plan).plan.masking
    assert history(by_plan, 17, 88_000) == ()
    batch = history(by_plan, 18, 93_000)
    assert batch == tuple(f"r{n}" for n in range(1, 14))
    assert history(by_plan, 19, 93_000) == batch  # a reading that is one request behind
    assert history(by_plan, 25, 66_000) == batch
    assert history(by_plan, 31, 96_000) == tuple(f"r{n}" for n in range(1, 27))


def test_a_batch_that_does_not_pay_waits_until_the_cache_is_cold(by_plan):
    start(by_plan)
    assert history(by_plan, 18, 95_000, chars=2000) == ()
    by_plan.now += 600
    assert history(by_plan, 18, 95_000, chars=2000) == ()
    by_plan.now += 3600
    assert len(history(by_plan, 18, 95_000, chars=2000)) == 13
    assert len(history(by_plan, 19, 95_000, chars=2000)) == 13  # it is warm again


def test_a_batch_that_would_leave_the_context_large_gives_way_to_the_compaction(by_plan):
    start(by_plan)
    for count, size in ((11, 95_000), (13, 115_000)):
        assert history(by_plan, count, size, chars=24_000) == ()


def test_a_resume_a_fork_and_switching_it_off_all_keep_what_is_masked(by_plan):
    start(by_plan)
    batch = history(by_plan, 18, 93_000)
    by_plan.start(by_plan.session_id, source=Source.RESUME)
    assert history(by_plan, 19, 40_000) == batch
    by_plan.start(source=Source.FORK, parent_id=by_plan.session_id)
    by_plan.set(masking="off")
    assert history(by_plan, 40, 118_000) == batch


def test_nothing_is_masked_in_shadow(by_plan):
    assert start(by_plan, shadow=True).plan.masking is False
    assert history(by_plan, 18, 93_000) == ()


def test_short_results_and_an_id_that_is_in_use_again_are_left():
    results = [
        PastResult(id="short", chars=850, age=30),
        PastResult(id="call_0", chars=9000, age=20),
        PastResult(id="long", chars=9000, age=10),
        PastResult(id="call_0", chars=9000, age=0),
    ]
    assert masking.next_batch(results, ()).ids == ("long",)
