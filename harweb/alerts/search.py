"""Find alerts by the words that staff would type."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, TypeVar

from django.db.models import Q

from devices.models import Room
from harweb.alerts.models.alerts import AlertQuerySet
from harweb.alerts.rules import RULES
from recognition.models import Resident

K = TypeVar("K")

LONGEST = 100
TYPED = [
    "note",
    "fault__sensor__serial",
    *(f"fault__{device}__name" for device in ("gateway", "circuit", "listener")),
]


def search(alerts: AlertQuerySet, text: str) -> AlertQuerySet:
    """Keep those with every word in their resident, room, title, device or note.

    Names are matched here, since SQLite knows no case beyond ASCII and neither database ignores
    accents: "muller" finds Müller.
    """
    if not (typed := text.split()):
        return alerts
    residents = Resident.objects.filter(pk__in=alerts.values("resident")).values_list("pk", "name")
    rooms = Room.objects.filter(pk__in=alerts.values("room"))
    names: dict[str, dict[Any, list[str]]] = {
        "resident": {pk: _words(name) for pk, name in residents},
        "room": {room.pk: _words(str(room)) for room in rooms},
        "kind": {name: _words(str(rule.title)) for name, rule in RULES.items()},
    }
    for word in typed:
        found = [Q(**{f"{field}__in": _having(word, own)}) for field, own in names.items()]
        # A bare number is a room's, and not every serial that has it.
        if not word.isdigit():
            found += [Q(**{f"{field}__icontains": word}) for field in TYPED]
        alerts = alerts.filter(Q(*found, _connector=Q.OR))
    return alerts


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W\d_]+|\d+", "".join(c for c in letters if not unicodedata.combining(c)))


def _having(word: str, names: Mapping[K, list[str]]) -> list[K]:
    """A number must be whole, so that "1" finds room 1 but not room 12."""
    asked = _words(word)
    return [
        key
        for key, own in names.items()
        if asked and all(part in (own if part.isdigit() else "".join(own)) for part in asked)
    ]
