"""HTML pages: the visible text, with links and controls."""

from __future__ import annotations

from html.parser import HTMLParser

from te_core.mechanisms.shortening.detection import names
from te_core.mechanisms.shortening.records import Short, Subject
from te_core.text import compiled

MAX_CHARS = 4_000_000
MAX_TAGS = 100_000
MIN_TEXT = 40
"""With less than this to see, a page is a script's shell, and its markup is all there is."""

_UNSEEN = frozenset(("script", "style", "template", "svg"))
_VOID = names("area base br col embed hr img input link meta source track wbr")
_BLOCKS = names(
    "title p div br hr li tr ul ol dl dt dd table form fieldset section article header footer "
    "nav main aside blockquote pre figure details summary dialog h1 h2 h3 h4 h5 h6"
)
_CONTROLS = frozenset(("form", "input", "button", "select", "textarea", "option", "iframe"))
_SAID = ("type", "name", "id", "value", "placeholder", "aria-label", "action", "method", "src")
_STATES = ("checked", "selected", "disabled", "required", "readonly")
_BREAK, _INDENT = "\0", "\1"


def shorten(subject: Subject) -> Short | None:
    text = subject.text
    # A template is source, though it opens like a page.
    if (
        len(text) > MAX_CHARS
        or text.count("<") > MAX_TAGS
        or compiled(r"\{%|<%|<\?php").search(text)
    ):
        return None
    if text.count("<") > 2 * text.count(">") + 100:
        return None  # the parser is slow on tags that never close
    start = text.find("<")
    page = _Page()
    try:
        # Without `close`, whose recovery from broken markup takes quadratic time.
        page.feed(text[start:] + "\n<br>")
    except (AssertionError, ValueError):
        return None
    rows = (" ".join(row.split()) for row in "".join(page.parts).split(_BREAK))
    seen = "\n".join(row.replace(_INDENT, " ") for row in rows if row)
    if page.rawdata or page.hidden or len(seen) < MIN_TEXT:
        return None
    return Short("html", text[:start].lstrip() + seen, "markup, scripts, styles and hidden parts")


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.hidden: list[str] = []
        """The tag that opened the hidden part, once for each of its kind that is open."""
        self.link = ""
        self.verbatim = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.hidden:
            self.hidden += [tag] if tag == self.hidden[0] else []
            return
        given = dict(attrs)
        style = (given.get("style") or "").replace(" ", "")
        if tag in _UNSEEN or "hidden" in given or "display:none" in style:
            self.hidden = [] if tag in _VOID else [tag]
            return
        if tag in _BLOCKS:
            heading = "#" * int(tag[1]) + " " if tag[1:].isdigit() else ""
            self.parts.append(_BREAK + ("- " if tag == "li" else heading))
            self.verbatim = self.verbatim or tag == "pre"
        if tag in _CONTROLS or given.get("role") == "button":
            said = [f'{key}="{given[key]}"' for key in _SAID if given.get(key)]
            states = [state for state in _STATES if state in given]
            self.parts.append(f" [{' '.join([tag, *said, *states])}] ")
        elif tag == "a" and (target := given.get("href")) and not target.startswith("data:"):
            self.link = target
            self.parts.append(f"[{given.get('aria-label') or ''}")
        elif tag == "img" and given.get("alt"):
            self.parts.append(f" [image: {given['alt']}] ")
        elif tag in ("td", "th"):
            self.parts.append(" | ")

    def handle_endtag(self, tag: str) -> None:
        if self.hidden:
            if tag == self.hidden[0]:
                self.hidden.pop()
        elif tag == "a" and self.link:
            self.parts.append(f"]({self.link})")
            self.link = ""
        elif tag in _BLOCKS:
            self.parts.append(_BREAK)
            self.verbatim = self.verbatim and tag != "pre"
        elif tag in _CONTROLS or tag == "label":
            self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if self.verbatim:
            data = data.replace("\n", _BREAK).replace(" ", _INDENT).replace("\t", _INDENT * 4)
        if not self.hidden:
            self.parts.append(data)
