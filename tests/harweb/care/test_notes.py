import zipfile
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from harweb.alerts.models import Alert
from harweb.alerts.states import WrongMoveError
from harweb.care import checks, notes
from harweb.care.models import Check, Note, Signature
from harweb.privacy import export, retention
from harweb.reports import handover
from harweb.residents import admissions
from tests.harweb.forms.browsing import browser, form_at
from tests.home import NIGHT, Home, later


@pytest.fixture
def resident(home):
    return home.resident("Ada Test", signal=None)


def write(home, resident, text, now=None):
    return notes.add_note(resident, text, by=home.nurse, now=now or timezone.now())


def test_a_note_is_on_the_timeline_and_in_the_handover_as_text(home, resident):
    nurse, text = browser(home.nurse), "<b>Coughing</b> & warm"

    form_at(nurse, reverse("notes", args=[resident.pk])).send(nurse, text=text)

    day = nurse.get(reverse("timeline", args=[resident.pk])).json()
    escaped = "&lt;b&gt;Coughing&lt;/b&gt; &amp; warm"
    assert escaped in day["summary"]
    assert escaped in str(day["figures"]["day"])
    assert escaped in nurse.get(reverse("handover", args=[home.ward.pk])).text


def test_a_correction_is_a_new_note_and_a_second_one_must_follow_it(home, resident):
    first, colleague = write(home, resident, "Left hip", NIGHT), home.staff("caregiver", "Bo")

    notes.correct_note(first, "Right hip", by=colleague, now=later(60))

    assert [(note.text, note.by, note.stands) for note in resident.notes.all()] == [
        ("Left hip", home.nurse, False),
        ("Right hip", colleague, True),
    ]
    with pytest.raises(WrongMoveError, match="Bo has already corrected"):
        notes.correct_note(first, "Knee", by=home.nurse, now=later(90))


def test_a_note_written_after_the_shift_has_ended_is_still_handed_over(home, resident):
    night = handover.shift_at(NIGHT)
    texts = {
        "evening": later(hours=-5),
        "night": NIGHT,
        "on leaving": night.end + timedelta(0, 300),
    }
    for text, at in texts.items():
        write(home, resident, text, at)

    def read(now):
        return [note.text for note in handover.notes(home.ward, night, now=now)]

    assert read(night.end + timedelta(minutes=10)) == ["night", "on leaving"]
    assert read(night.end + timedelta(days=1)) == ["night"]


def test_notes_go_with_a_resident_who_moves_and_the_old_ward_reads_no_later_one(home, resident):
    oak, shift = Home("Oak"), handover.shift_at(NIGHT)
    before = write(home, resident, "Before", NIGHT)
    admissions.move(resident, oak.room(), now=later(60))
    after = write(oak, resident, "After", later(120))

    assert handover.notes(home.ward, shift, now=later(180)) == [before]
    assert handover.notes(oak.ward, shift, now=later(180)) == [before, after]


def test_the_handover_leads_with_quiet_notices_even_closed_ones_then_what_is_open(home, resident):
    now = timezone.now()
    for kind, state, days in (
        ("bed_exit", "open", 0),
        ("routine_change", "resolved", 0),
        ("routine_change", "resolved", 1),
    ):
        at = now - timedelta(days)
        alert = Alert(kind=kind, priority="low", state=state, occurred_at=at, raised_at=at)
        alert.ward, alert.resident = home.ward, resident
        alert.save()
    write(home, resident, "Ate well")

    page = browser(home.nurse).get(reverse("handover", args=[home.ward.pk]))

    assert len(page.context["notices"]) == 1
    places = [page.text.index(words) for words in ("Change of routine", "Bed exit", "Ate well")]
    assert places == sorted(places)


def test_nobody_signs_for_a_note_that_they_have_not_seen(home, resident):
    nurse, url = browser(home.nurse), reverse("handover", args=[home.ward.pk])
    form = form_at(nurse, url)
    write(home, resident, "Vomited")

    assert "while you were reading" in nurse.get(form.send(nurse).url).text
    assert not Signature.objects.exists()
    form_at(nurse, url).send(nurse)
    write(home, resident, "Vomited again")

    assert Signature.objects.get().by == home.nurse
    assert nurse.get(url).text.count("New since you signed") == 1


def test_only_the_last_shift_and_the_one_going_on_can_be_signed_for(home, client):
    client.force_login(home.nurse)

    def sign(**body):
        url = reverse("api:ward-sign-handover", args=[home.ward.pk])
        return client.post(url, body, "application/json").status_code

    assert [sign(), sign(), sign(going_on=True), sign(before=NIGHT)] == [200, 200, 200, 400]
    assert Signature.objects.count() == 2
    told = client.get(reverse("api:ward-handover", args=[home.ward.pk])).json()
    assert [signature["by"] for signature in told["signatures"]] == ["Nurse"]


def test_checks_and_notes_are_exported_and_expire_only_when_a_period_is_set(home, resident):
    checks.record_check(resident, found="asleep", note="Snoring", by=home.nurse, now=NIGHT)
    notes.sign(home.ward, NIGHT, by=home.nurse, now=NIGHT)
    recent = write(home, resident, "Recent", NIGHT + timedelta(380))

    archive = zipfile.ZipFile(export.export(resident, by=home.nurse, now=NIGHT))
    assert b"asleep" in archive.read("checks.csv")
    assert b"Snoring" in archive.read("notes.csv")
    retention.expire(now=NIGHT + timedelta(400))
    assert Note.objects.count() == 2

    retention.set_periods({"care": 365}, by=home.nurse, now=NIGHT)
    retention.expire(now=NIGHT + timedelta(400))
    assert (Note.objects.get(), Check.objects.count(), Signature.objects.count()) == (recent, 0, 0)
