"""A pseudo-language, in which whatever goes through gettext loses its Latin letters."""

import json
import re
from html.parser import HTMLParser

from django.utils.translation import trans_real

KEPT = re.compile(r"(%\(\w+\)[.\d]*[a-z]|%[sd%]|\{\w*\}|<[^>]*>|&\w+;)")
DATE_LAYOUT = re.compile(r"[A-Za-z](\W+[A-Za-z])+")
WIDE = {letter: letter + 0xFEE0 for letter in (*range(65, 91), *range(97, 123))}
READ_OUT = ("aria-label", "title", "placeholder", "alt", "data-label", "label")
CHART_WORDS = ("name", "text", "title", "hovertemplate", "hovertext", "ticktext")


def pseudo(message):
    message = message.rpartition("\x04")[2]
    if DATE_LAYOUT.fullmatch(message):
        return message
    return "".join(p if n % 2 else p.translate(WIDE) for n, p in enumerate(KEPT.split(message)))


def is_pseudo(text):
    return any(ord(letter) in WIDE.values() for letter in text)


def take_over(language, monkeypatch):
    words = trans_real.translation(language)
    monkeypatch.setattr(words, "gettext", pseudo)
    monkeypatch.setattr(words, "ngettext", lambda one, many, n: pseudo(one if n == 1 else many))


def strings_in(data, keys, key=""):
    """Yield the strings that JSON holds under these keys."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from strings_in(value, keys, name)
    elif isinstance(data, list):
        for value in data:
            yield from strings_in(value, keys, key)
    elif isinstance(data, str) and key in keys:
        yield re.sub(r"%\{.*?\}|<.*?>", "", data)


class Shown(HTMLParser):
    """All that a page shows or reads out, its charts' words included."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.inside, self.foreign = [], "", ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.inside = attrs.get("type") if tag == "script" else tag
        if attrs.get("lang") == "en":
            self.foreign = tag
        self.texts += [attrs[name] for name in READ_OUT if attrs.get(name)]

    def handle_endtag(self, tag):
        self.inside = ""
        self.foreign = "" if tag == self.foreign else self.foreign

    def handle_data(self, text):
        if self.inside == "application/json":
            self.texts += strings_in(json.loads(text), CHART_WORDS)
        elif not self.foreign:
            self.texts.append(text)
