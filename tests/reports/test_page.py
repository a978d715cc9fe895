"""The HTML report in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pytest
from attrs import evolve

from te_core import Usage
from te_core.config import Settings
from te_core.reports import charts
from te_core.reports.overview import overview
from te_core.reports.page import render
from te_core.reports.periods import today
from te_core.reports.report import build
from te_core.reports.sample import sample
from te_core.reports.suggestions import advise

HOSTILE = '</td></title></svg><img src=x onerror="alert(1)"><script>1</script>' + "W" * 80
BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
# The report runs no script, so a page around it measures it, in frames of two widths.
PROBE = """<body>{frames}<pre id="out"></pre><script>
onload = () => out.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(f => {{
  const page = f.contentDocument, all = s => [...page.querySelectorAll(s)];
  const style = getComputedStyle(page.body), drawn = e => e.getBoundingClientRect().height > 0;
  return {{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    colours: [style.color, style.backgroundColor],
    foreign: all("img, script, link, a, iframe").length,
    text: page.body.textContent,
    drawn: ["#timeline g rect", "#causes b", ".session .amount",
      ".curve", ".plot .compaction", ".plot .cache-loss"]
      .map(s => all(s).filter(drawn).length),
  }};
}}))</script>"""


def page_of(books):
    report = build(books.sessions, books.prices)
    advice = advise(books.histories, Settings(), books.prices)
    return render(books, report, advice, overview(books, report, advice, today()))


def hostile_page():
    books = sample()
    first = books.sessions[0]
    group = first.spending[0].group._replace(model=HOSTILE, branch=HOSTILE)
    causes = {f"results:{HOSTILE}": 1, "prefix": 1}
    row = evolve(first.spending[0], group=group, causes=causes, usage=Usage(input=10**8))
    bad = evolve(first, repository=HOSTILE, session_id=HOSTILE, spending=[row], items={HOSTILE: 9})
    charges = books.charges
    return page_of(
        evolve(
            books,
            title=HOSTILE,
            sessions=[*books.sessions, bad],
            problems=[HOSTILE],
            charges=lambda session: () if session is bad else charges(session),
        )
    )


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_the_page_draws_its_charts_fits_a_phone_and_shows_log_text_as_text(tmp_path, dark):
    page = escape(hostile_page())
    frames = "".join(f'<iframe width="{w}" srcdoc="{page}"></iframe>' for w in (340, 1200))
    (tmp_path / "probe.html").write_text(PROBE.format(frames=frames), encoding="utf-8-sig")
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "dump-dom",
    ]
    flags += [
        f"user-data-dir={tmp_path}/profile",
        f"blink-settings=preferredColorScheme={int(not dark)}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    done = subprocess.run(
        [BROWSER, *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()],
        env={"HOME": str(tmp_path), "PATH": os.defpath},
        capture_output=True,
        encoding="utf-8",
        timeout=180,
        check=True,
    )
    seen = json.loads(unescape(re.search(r'<pre id="out">(.*?)</pre>', done.stdout, re.S)[1]))
    assert len(seen) == 2
    for frame in seen:
        ink, paper = map(brightness, frame["colours"])
        assert (ink - paper if dark else paper - ink) > 150
        assert frame["overflow"] == 0
        assert frame["foreign"] == 0
        assert HOSTILE in frame["text"]
        assert all(frame["drawn"])


def test_the_page_refers_to_nothing_outside_itself():
    assert not re.search(r"https?:|src=|href=|url\(|@import", page_of(sample()))


def test_a_page_of_no_sessions_says_so():
    assert "no sessions" in page_of(evolve(sample(), sessions=[], histories=[]))


def test_years_of_history_are_drawn_in_a_bounded_number_of_bars():
    days = {
        f"{year}-{month:02}-01": {"output": 5}
        for year in range(2020, 2027)
        for month in range(1, 13)
    }
    chart = charts.timeline(days)
    assert 10 < len(chart.bars) <= charts.MAX_BARS
    assert all(0 <= bar.x <= 100 - bar.width and bar.blocks[0].y >= 0 for bar in chart.bars)
