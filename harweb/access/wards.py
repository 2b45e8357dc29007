"""Add wards and rooms."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction

from devices.models import Room, Ward
from harweb.accounts.models import User
from harweb.core.languages import english
from harweb.records import audit


@transaction.atomic
def add_ward(name: str, rooms: Sequence[str] = (), *, by: User, now: datetime) -> Ward:
    ward = Ward.objects.create(name=name)
    Room.objects.bulk_create(Room(ward=ward, name=room) for room in rooms)
    audit.change(f"Added the ward {ward}, with {len(rooms)} rooms", ward, by=by, now=now)
    return ward


@transaction.atomic
def add_room(ward: Ward, name: str, *, by: User, now: datetime) -> Room:
    room = ward.rooms.create(name=name)
    audit.change(f"Added {english(room)}", room, by=by, now=now)
    return room
