"""Write a note, correct one, and sign for a handover."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.models import Ward
from harweb.accounts.models import User
from harweb.alerts.states import WrongMoveError
from harweb.care.models import Check, Note, Signature
from harweb.core.push import Changed, refresh_on_commit
from harweb.integrations import feed
from harweb.records import audit
from pipeline.errors import InputError
from recognition.models import Resident

LONGEST_NOTE = 4000
NOTES = Note.objects.select_related("by", "corrects", "correction__by", "with_check__voided_by")


@transaction.atomic
def add_note(
    resident: Resident, text: str, *, with_check: Check | None = None, by: User, now: datetime
) -> Note:
    at = with_check.at if with_check else now
    note = Note(resident=resident, with_check=with_check, by=by, at=at, recorded_at=now)
    return _write(note, text, "Wrote a note")


@transaction.atomic
def correct_note(note: Note, text: str, *, by: User, now: datetime) -> Note:
    """Put a new note in its place. The old one stays, struck through."""
    Note.objects.select_for_update().get(pk=note.pk)
    if earlier := Note.objects.filter(corrects=note).first():
        refusal = _("%(name)s has already corrected this note. Read what they wrote first.")
        raise WrongMoveError(refusal % {"name": earlier.by})
    if text.split() == note.text.split():
        raise InputError(_("That is what the note says already."))
    correction = Note(resident=note.resident, corrects=note, by=by, at=now, recorded_at=now)
    return _write(correction, text, "Corrected a note")


def _write(note: Note, text: str, entry: str) -> Note:
    note.text = text.replace("\r\n", "\n").strip()
    if not 0 < len(note.text) <= LONGEST_NOTE:
        raise InputError(
            _("A note can have from 1 to %(most)d characters.") % {"most": LONGEST_NOTE}
        )
    note.save()
    audit.change(entry, note, by=note.by, now=note.recorded_at)
    # Never the text, which may name anyone.
    which = {"note": note.pk, "corrects": note.corrects_id}
    feed.announce("noted", note.resident, note.resident.ward_id, now=note.recorded_at, **which)
    refresh_on_commit([note.resident.ward_id], Changed.ALERTS)
    return note


@transaction.atomic
def sign(ward: Ward, shift_start: datetime, *, by: User, now: datetime) -> Signature:
    """Record that ``by`` has read a shift's handover. Twice is once."""
    signature, is_new = ward.signatures.get_or_create(
        shift_start=shift_start, by=by, defaults={"at": now}
    )
    if is_new:
        text = f"Signed for the shift from {timezone.localtime(shift_start):%Y-%m-%d %H:%M}"
        audit.change(text, signature, by=by, now=now)
    return signature
