import pytest

from support.bench import FakeAgent, shell
from te_core import Answer, Capability, Channel, Event, EventKind, Injection, Notice, Source
from te_core.mechanism import Mechanism
from te_core.runtime import history
from te_core.runtime.dispatch import dispatch
from te_core.store import sessions


class Talker(Mechanism):
    """Answers the next event with whatever the test put in `next`."""

    name = "talker"

    def __init__(self):
        self.next, self.heard, self.learned = Answer(), [], []

    def on_event(self, ctx, event):
        self.heard.append((event.kind.value, event.interrupted))
        answer, self.next = self.next, Answer()
        return answer

    def learn(self, ctx, part, studied, first):
        self.learned.append((len(part.calls), first))


class Broken(Mechanism):
    name = "broken"

    def on_event(self, ctx, event):
        ctx.store.execute("DELETE FROM sessions")
        raise RuntimeError("no token=ghp_" + "a1B2" * 9)

    def learn(self, ctx, part, studied, first):
        raise RuntimeError("cannot learn")


class Forgetful(FakeAgent):
    capabilities = (Capability.RESEND_START,)


def add(bench, *mechanisms):
    bench.runtime.mechanisms = [*mechanisms, *bench.runtime.mechanisms]
    return mechanisms[-1]


@pytest.fixture
def talker(bench):
    return add(bench, Talker())


def say(text, **flags):
    return Answer(injections=(Injection("test", text, **flags),))


def test_an_open_turn_is_closed_as_interrupted_by_a_prompt_or_the_end(bench, talker):
    bench.start()
    bench.prompt()
    bench.call(shell("ls"))
    bench.prompt()
    bench.stop()
    bench.stop()
    bench.prompt()
    bench.end()
    assert [heard for heard in talker.heard if heard[0] == "stop"] == [
        ("stop", True),
        ("stop", False),
        ("stop", True),
    ]
    turns = bench.ctx.store.rows("SELECT calls, interrupted FROM turns ORDER BY number")
    assert list(map(tuple, turns)) == [(1, 1), (0, 0), (0, 1)]


def test_a_retried_event_is_applied_once_and_answered_alike(bench, talker):
    talker.next = say("once")
    event = Event(
        kind=EventKind.CALL, session_id="s", call=shell("ls"), channels=frozenset(Channel)
    )
    answers = [dispatch(bench.runtime, bench.host, bench.env, event, "key") for _ in range(2)]
    assert [answer.for_model for answer in answers] == ["once", "once"]
    assert len(talker.heard) == 1


def test_events_without_a_session_and_ends_of_strangers_leave_no_record(bench):
    bench.send(EventKind.PROMPT, session_id="")
    bench.send(EventKind.END, session_id="stranger")
    assert sessions.select(bench.ctx.store, "1") == []


def test_a_session_stays_with_the_repository_where_it_began(bench):
    bench.start()
    home_key, bench.repo = bench.ctx.repo.key, bench.home
    bench.call(shell("ls"))
    assert bench.ctx.session.repo == home_key
    bench.now += 31 * 86400
    bench.prompt()
    assert bench.ctx.session.repo != home_key


def test_text_waits_for_an_event_that_can_carry_it(bench, talker):
    talker.next = say("later") + Answer(notices=(Notice("test", "Hello."),))
    assert bench.start(channels=frozenset({Channel.PERSON})) == Answer(
        notices=(Notice("test", "Hello."),)
    )
    assert bench.prompt().for_model == "later"
    assert bench.prompt().for_model == ""


def test_text_for_this_turn_is_dropped_uncounted_when_the_turn_ends_first(bench, talker):
    bench.start()
    talker.next = say("redirect", this_turn=True)
    bench.call(shell("ls"), channels=frozenset())
    assert bench.prompt().for_model == ""
    assert sessions.message_count(bench.ctx.store, bench.ctx.repo.key, "fake", "model", "test") == 0


def test_start_context_is_sent_again_only_where_a_resume_loses_it(bench, talker):
    talker.next = say("facts", standing=True)
    bench.start("kept")
    assert bench.start("kept", source=Source.RESUME).for_model == ""
    bench.use_agent(Forgetful())
    add(bench, talker).next = say("facts", standing=True)
    bench.start("lost")
    assert bench.start("lost", source=Source.RESUME).for_model == "facts"
    assert bench.start(source=Source.FORK, parent_id="lost").for_model == "facts"
    assert bench.start("unknown", source=Source.RESUME).for_model == ""


@pytest.mark.parametrize("setting", [{"shadow": True}, {"holdout": 1}])
def test_an_untreated_session_is_told_nothing_but_the_decision_is_recorded(bench, talker, setting):
    bench.set(**setting)
    talker.next = say("facts")
    assert bench.start().for_model == ""
    assert bench.ctx.store.value("SELECT withheld FROM messages WHERE kind = 'test'") == 1


def test_switched_off_nothing_is_recorded(bench, talker):
    bench.set(enabled=False)
    bench.session(shell("ls"))
    assert (talker.heard, sessions.select(bench.ctx.store, "1")) == ([], [])


def test_a_failing_mechanism_costs_the_others_nothing_and_logs_no_secret(bench):
    bench.expect_errors = True
    talker = add(bench, Broken(), Talker())
    talker.next = say("fine")
    assert bench.session(shell("ls")).for_model == "fine"
    assert talker.learned == [(1, True)]
    log = bench.root.error_log.read_text()
    assert "cannot learn" in log
    assert "a1B2" not in log


def test_a_grown_log_teaches_only_its_new_part_and_is_still_one_session(bench, talker):
    bench.session(shell("ls"), shell("pwd"))
    bench.start(bench.session_id, source=Source.RESUME)
    bench.call(shell("id"))
    bench.end()
    bench.te("sync")
    assert talker.learned == [(2, True), (1, False)]
    status = bench.te_json("status")
    assert (status["sessions"], status["totals"]["requests"]) == (1, 4)


def test_a_session_that_fell_silent_is_folded_at_a_later_start(bench, talker):
    bench.start()
    bench.call(shell("ls"))
    bench.start()
    assert bench.jobs == []
    bench.now += 601
    bench.start()
    bench.run_jobs("ingest")
    assert talker.learned == [(1, True)]


def test_a_missing_log_stays_pending_for_a_week(bench):
    bench.start()
    del bench.agent.records[bench.session_id]
    bench.end()
    assert not bench.ctx.session.unreadable
    bench.now += 8 * 86400
    bench.te("sync")
    assert bench.ctx.session.unreadable


def test_relearning_shows_ingested_steps_again_and_counts_nothing_twice(bench, talker):
    bench.session(shell("ls"), shell("pwd"))
    talker.relearn = lambda ctx, part, first: talker.learned.append(("again", len(part.calls)))
    log = bench.host.locate(bench.env, bench.session_id, "")
    history.import_logs(bench.runtime, bench.ctx, [log], again=True)
    assert talker.learned == [(2, True), ("again", 2)]
    assert bench.te_json("status")["totals"]["requests"] == 3
