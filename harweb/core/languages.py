"""The languages that harweb speaks. Each is one file: locale/CODE/LC_MESSAGES/django.po."""

import io
import os
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.conf.locale import LANG_INFO
from django.http import HttpRequest, HttpResponse
from django.utils import translation

LOCALES: Path = Path(__file__).parents[1] / "locale"
FILES = "*/LC_MESSAGES/django.po"


def spoken() -> list[tuple[str, str]]:
    """Return each language's code and its own name for itself, English first."""
    codes = sorted(translation.to_language(path.parts[-3]) for path in LOCALES.glob(FILES))
    names = [LANG_INFO.get(code, {}).get("name_local", code) for code in codes]
    return [("en-gb", "English"), *zip(codes, map(str, names), strict=True)]


def language_choices() -> list[tuple[str, str]]:
    return list(settings.LANGUAGES)


def compile_into(folder: Path) -> Path:
    """Compile each language that has changed, so that a home needs no gettext programs."""
    for source in LOCALES.glob(FILES):
        compiled = folder / source.relative_to(LOCALES).with_suffix(".mo")
        changed_ns = source.stat().st_mtime_ns
        if not compiled.exists() or compiled.stat().st_mtime_ns != changed_ns:
            compiled.parent.mkdir(parents=True, exist_ok=True)
            # Several processes start at once.
            draft = compiled.with_suffix(f".{os.getpid()}")
            draft.write_bytes(_compiled(source))
            os.utime(draft, ns=(changed_ns, changed_ns))
            draft.replace(compiled)
    return folder


def _compiled(source: Path) -> bytes:
    from babel.messages import mofile, pofile

    with source.open("rb") as file:
        catalogue = pofile.read_po(file)
    # A wrong %(name)s would stop an alert from being shown. English does not.
    for message, _ in list(catalogue.check()):
        catalogue.delete(message.id, message.context)
    mofile.write_mo(compiled := io.BytesIO(), catalogue)
    return compiled.getvalue()


def of_the_record() -> translation.override:
    """Logs and other systems get English, whatever the person who caused the entry reads."""
    return translation.override(settings.LANGUAGE_CODE)


def english(thing: object) -> str:
    """Name a room, a sensor or a choice for a log."""
    with of_the_record():
        return str(thing)


class ChosenLanguageMiddleware:
    """What a person or a wall display has chosen comes before what the browser asks for."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if chosen := getattr(request.user, "language", ""):
            translation.activate(chosen)
            request.LANGUAGE_CODE = chosen
        return self.get_response(request)
