"""What harweb has to say is kept as a code with its values, and put into words when it is shown."""

from collections.abc import Callable, Mapping
from typing import Any

Phrase = dict[str, Any] | list[Any] | str
"""A code with its values; several phrases, one after another; or someone else's own text."""
Catalogue = Mapping[str, str | Callable[..., str]]
"""Each code's words: a template for ``%``, or a function of its values."""


def gettext_noop(words: str) -> str:
    """Mark words for the translators. Whoever shows them translates them."""
    return words


def say(code: str, **values: Any) -> Phrase:
    return {"code": code, **values}


def in_words(phrase: Phrase, catalogue: Catalogue, translate: Callable[[str], str] = str) -> str:
    if isinstance(phrase, str):
        return phrase
    if isinstance(phrase, list):
        parts = (in_words(part, catalogue, translate) for part in phrase)
        return " ".join(part if part[-1] in ".?!" else f"{part}." for part in parts if part)
    values = {name: value for name, value in phrase.items() if name != "code"}
    words = catalogue[phrase["code"]]
    return translate(words) % values if isinstance(words, str) else words(**values)
