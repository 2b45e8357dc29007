import zipfile
from datetime import date

from django.urls import reverse

from harweb.alerts import actions
from harweb.privacy.erasure import erase
from harweb.privacy.export import export
from harweb.reports import days, figures, handover
from harweb.reports.period import Period
from harweb.residents import admissions
from recognition.models import Amendment
from tests.home import NIGHT, Home, later

JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))
WHY = "Typed in late"


def hours(ward, now):
    """Return the hours stayed in finished days, and in the denominator of the rate of falls."""
    report = figures.report(ward, JANUARY, now=now)
    finished = sum(row.staying_hours for row in report.monitored)
    return finished, round(report.falls[-1].resident_days * 24 / 12) * 12


def test_a_discharge_that_was_entered_late_is_dated_back_with_who_and_why(home, ask, client, now):
    resident = home.resident(signal=None)
    admissions.discharge(resident, now=later(hours=48))
    days.bring_up_to_date(resident, now=now)
    assert hours(home.ward, now) == (70, 72)

    assert ask("amend_stay", resident.stays.get(), ended_at=NIGHT, reason=WHY) == ""

    assert hours(home.ward, now) == (24, 24)
    assert resident.days.count() == 2
    client.force_login(ask.manager)
    told = f"End: from 16 Jan 2026, 02:00 to 14 Jan 2026, 02:00.</span> Why: {WHY} (Mia"
    for page in ("stay", "pack"):
        assert told in client.get(reverse(page, args=[resident.pk])).text
    [stay] = client.get(f"/api/v1/residents/{resident.pk}/").json()["stays"]
    assert [(a["by"], a["reason"]) for a in stay["amendments"]] == [("Mia", WHY)]


def test_an_earlier_date_of_admission_adds_no_unmonitored_days(home, ask, now):
    resident = home.resident(signal=None)

    assert ask("amend_stay", resident.stay, started_at=later(hours=-9000), reason=WHY) == ""

    assert resident.stay.started_at == later(hours=-9000)
    admissions.move(resident, home.room(), now=NIGHT)
    assert ask("amend_stay", resident.stay, started_at=later(hours=-900), reason=WHY) == ""
    assert hours(home.ward, now)[1] == 72
    assert not resident.days.filter(date__lt=home.since.date()).exists()


def test_the_time_of_a_move_changes_both_stays_for_someone_who_manages_both(home, ask, now):
    oak = Home("Oak")
    resident = oak.resident(signal=None)
    admissions.move(resident, home.room(), now=later(hours=24))
    days.bring_up_to_date(resident, now=now)

    assert "manages both" in ask("amend_stay", resident.stay, started_at=NIGHT, reason=WHY)
    ask.manager.memberships.create(ward=oak.ward)
    assert ask("amend_stay", resident.stay, started_at=NIGHT, reason=WHY) == ""

    assert (hours(oak.ward, now), hours(home.ward, now)) == ((24, 24), (46, 48))
    assert "with a move" in ask("void_admission", resident.stay, reason=WHY)


def test_dates_cannot_cross_another_stay_the_present_or_a_fall(home, ask, now):
    resident = home.resident(signal=None)
    actions.record_missed_fall(resident, later(hours=1), "", by=home.nurse, now=now)
    admissions.discharge(resident, now=later(hours=2))
    admissions.move(resident, home.room(), now=later(hours=9))
    first, second = resident.stays.all()
    before = list(resident.stays.values())

    assert "overlap" in ask("amend_stay", first, ended_at=later(hours=10), reason=WHY)
    assert "after it starts" in ask("amend_stay", first, started_at=later(hours=3), reason=WHY)
    assert "future" in ask("amend_stay", second, started_at=later(hours=51), reason=WHY)
    assert "They fell on" in ask("amend_stay", first, ended_at=NIGHT, reason=WHY)
    assert "void that fall first" in ask("void_admission", first, reason=WHY)
    assert "says already" in ask("amend_stay", first, reason=WHY)
    assert list(resident.stays.values()) == before


def test_an_admission_made_in_error_ends_and_counts_nowhere(home, ask, client, now):
    resident = home.resident("Entered Twice")
    for minutes in (1, 2):
        home.sweep(later(minutes=minutes))
    days.bring_up_to_date(resident, now=now)
    assert resident.alerts.get().state == "open"

    assert ask("void_admission", resident.stay, reason="She is also in room 2") == ""

    days.bring_up_to_date(resident, now=now)
    report = figures.report(home.ward, JANUARY, now=now)
    assert (report.falls[-1].resident_days, report.monitored) == (0, [])
    assert not figures.alerts_of(home.ward, JANUARY).exists()
    assert handover.lines(home.ward, later(hours=-25), NIGHT, now=now) == []
    assert (resident.stay, resident.alerts.get().state) == (None, "resolved")
    assert resident.assignments.get().ended_at == now
    client.force_login(ask.manager)
    assert "admitted in error" in client.get(reverse("residents", args=[home.ward.pk])).text
    assert "is void" in ask("void_admission", resident.stays.get(), reason=WHY)
    assert "admission is" in ask("amend_alert", resident.alerts.get(), outcome="real", reason=WHY)

    exported = zipfile.ZipFile(export(resident, by=ask.manager, now=now))
    assert b"also in room 2" in exported.read("amendments.csv")
    erase(resident, resident.name, by=ask.manager, now=now)
    assert not Amendment.objects.exists()


def test_voiding_a_readmission_gives_their_history_back_to_their_last_ward(home, ask):
    oak = Home("Oak")
    resident = oak.resident(signal=None)
    admissions.discharge(resident, now=NIGHT)
    admissions.move(resident, home.room(), now=later(hours=1))

    assert ask("void_admission", resident.stay, reason="The wrong Mrs Lee") == ""

    resident.refresh_from_db()
    assert resident.ward == oak.ward
