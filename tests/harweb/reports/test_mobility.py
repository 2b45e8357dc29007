import io
import zipfile
from datetime import UTC, date, datetime, time, timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from devices.merging import merge_old
from devices.models import ReadingBatch
from harweb.alerts.states import WrongMoveError
from harweb.core.spans import local_moment
from harweb.privacy import erasure, export, retention
from harweb.reports import days, logger_files, mobility, new_samples
from harweb.reports.models import LoggerFile, Mobility, Movement, Night, WaitingHour
from harweb.residents import admissions
from pipeline.errors import InputError
from pipeline.wearable.gait import Gait, Walk
from pipeline.wearable.gait.totals import during
from recognition.training import labels
from tests.home import Home, cut, end_of
from tests.walking import as_csv, rest, rise, walk, worn

DAY = date(2026, 1, 14)


def at(hour, minute=0, day=DAY):
    return local_moment(day, time(hour, minute))


TOMORROW = at(9, day=DAY + timedelta(1))


@pytest.fixture
def home(db):
    return Home(since=at(0) - timedelta(3))


@pytest.fixture
def resident(home):
    return home.resident(signal="imu")


def stroll(start):
    """A sit-to-stand, and 100 steps from 20 s to 80 s."""
    return worn(rest(14), rise(1.5), rest(4.5), walk(100), rest(10), start_s=start.timestamp())


def post(home, sensor, samples, now=None):
    home.post(sensor, *cut(samples, 10), now=now or end_of(samples))
    ReadingBatch.objects.update(pending=False)


def steps_of(resident):
    return sum(own[2] for row in resident.movements.all() for own in row.walks)


def wear(resident, start, end, walks_at=()):
    """Store hours as measured, with a walk of 100 steps at each of those hours."""
    walks = [Walk(s := at(hour).timestamp(), s + 60, 100, 100) for hour in walks_at]
    whole = Gait(walks, [], [(at(start).timestamp(), at(end).timestamp())], [])
    for hour in map(at, range(start, end)):
        own = mobility.as_fields(during(whole, [(hour.timestamp(), hour.timestamp() + 3600)]))
        resident.movements.create(sensor=resident.sensor, hour=hour, measured_at=hour, **own)


def test_an_hour_is_measured_once_it_is_over_and_merging_changes_nothing(home, resident):
    post(home, resident.sensor, stroll(at(9, 59)))

    new_samples.keep_up(now=at(10, 30))
    assert steps_of(resident) == pytest.approx(67, abs=1)
    new_samples.keep_up(now=at(11, 30))
    measured = list(resident.movements.order_by("hour").values())
    merge_old(now=at(16))
    new_samples.keep_up(now=at(17))

    assert (steps_of(resident), len(measured[0]["rises"])) == (100, 1)
    assert list(resident.movements.order_by("hour").values()) == measured
    assert not WaitingHour.objects.exists()


def test_a_sensor_handed_on_within_the_hour_gives_each_their_own_steps(home, resident):
    other = home.resident("Other", signal=None)
    admissions.take_back(resident.assignments.get(), by=home.nurse, now=at(9, 15))
    admissions.assign_sensor(other, resident.sensor, at=at(9, 15))
    post(home, resident.sensor, stroll(at(9)))
    post(home, resident.sensor, stroll(at(9, 30)))

    new_samples.keep_up(now=at(11))

    assert (steps_of(resident), steps_of(other)) == (100, 100)


def test_a_wrist_gives_no_mobility(home, resident):
    resident.sensor.placement = "wrist"
    resident.sensor.save()
    post(home, resident.sensor, stroll(at(9)))

    new_samples.keep_up(now=TOMORROW)

    assert not Movement.objects.exists()
    assert not WaitingHour.objects.exists()


def test_data_that_is_a_week_late_reaches_its_day_before_it_expires(home, resident):
    wear(resident, 7, 21, walks_at=[9])
    days.bring_up_to_date(resident, now=(now := at(12) + timedelta(7)))
    retention.set_periods({"samples": 1}, by=home.nurse, now=now)
    home.send(resident.sensor, stroll(at(22)), now=now)

    retention.expire(now=now + timedelta(minutes=5))

    assert resident.mobility.get(date=DAY).steps == 200
    assert resident.days.get(date=DAY).monitored_hours > 0
    assert not ReadingBatch.objects.exists()


@pytest.mark.parametrize(("worn_from", "until"), [(8, 19), (0, 14)])
def test_a_day_with_too_little_worn_has_no_figure(resident, worn_from, until):
    wear(resident, worn_from, until, walks_at=[9])

    day = mobility.summarise(resident, DAY)

    assert (day.worn_hours, day.steps, day.longest_inactive_hours) == (
        until - worn_from,
        None,
        None,
    )


def test_the_longest_time_without_getting_up_is_by_day_and_ends_at_a_gap(home, resident):
    wear(resident, 0, 15, walks_at=[9, 11])
    wear(resident, 16, 23, walks_at=[19])
    day = mobility.summarise(resident, DAY)
    assert (day.steps, day.longest_inactive_hours) == (300, pytest.approx(4, abs=0.02))

    labels.correct(resident, "lying", at(10, 50), at(11, 10), by=home.nurse, now=TOMORROW)

    assert mobility.summarise(resident, DAY).steps == 200


def upload(home, resident, content, name="logger.csv", **more):
    given = {"placement": "waist", "by": home.nurse, "now": TOMORROW} | more
    return logger_files.upload(resident, SimpleUploadedFile(name, content), **given)


def written(layout, ahead_h=1):
    return lambda s: format(datetime.fromtimestamp(s + 3600 * ahead_h, UTC), layout)


@pytest.mark.parametrize(
    "clock",
    [
        lambda seconds: f"{seconds * 1000:.0f}",
        written("%Y-%m-%d %H:%M:%S.%f"),
        written("%d/%m/%Y %H:%M:%S.%f"),
        written("%Y-%m-%dT%H:%M:%S.%f+05:00", 5),
    ],
)
def test_a_file_counts_at_its_own_dates_and_raises_no_alert(home, resident, clock):
    wear(resident, 7, 21)

    [file] = upload(home, resident, as_csv(stroll(at(22)), clock))

    assert (file.started_at, file.steps, file.sit_to_stands) == (at(22), 100, 1)
    assert resident.mobility.get().steps == 100
    assert not resident.alerts.exists()
    assert not ReadingBatch.objects.exists()


@pytest.mark.parametrize(
    "clock",
    [lambda s: f"{s % 1000:.2f}", written("%H:%M:%S.%f"), written("01/02/2026 %H:%M:%S.%f")],
)
def test_a_file_without_clear_dates_asks_when_it_began(home, resident, clock):
    content = as_csv(stroll(datetime.fromtimestamp(0, UTC)), clock)

    with pytest.raises(InputError, match=r"^logger.csv has no dates"):
        upload(home, resident, content)

    assert upload(home, resident, content, started_at=at(10))[0].started_at == at(10)


def test_a_file_counts_once_until_it_is_removed_and_never_on_top_of_a_wearable(home, resident):
    wear(resident, 7, 21)
    content = as_csv(stroll(at(22)))
    [file] = upload(home, resident, content)

    with pytest.raises(WrongMoveError, match="uploaded before"):
        upload(home, resident, content, "again.csv", started_at=at(23))
    with pytest.raises(WrongMoveError, match="someone else"):
        upload(home, home.resident("Other"), content)
    logger_files.remove(file, "Wrong time", by=home.nurse, now=TOMORROW)
    assert resident.mobility.get().steps == 0
    upload(home, resident, content, started_at=at(12))

    assert (resident.mobility.get().steps, resident.mobility.get().worn_hours) == (0, 14)


def test_nothing_is_kept_from_a_time_of_refusal_nor_taken_while_one_stands(home, resident):
    content = as_csv(stroll(at(9)))
    home.agree(resident, monitoring=False, now=at(9) + timedelta(seconds=15))
    with pytest.raises(InputError, match="not agreed"):
        upload(home, resident, content)
    home.agree(resident, now=at(12))

    [file] = upload(home, resident, content)

    assert (file.steps, file.ended_at) == (0, at(9) + timedelta(seconds=15))
    assert file.left_out_hours * 3600 == pytest.approx(75, abs=1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"placement": "wrist"}, "only at the waist"),
        ({"started_at": TOMORROW}, "in the future"),
        ({"started_at": at(0) - timedelta(9)}, "outside their stay"),
        ({"name": "logger.zip"}, "cannot be unpacked"),
    ],
)
def test_a_file_that_cannot_count_is_refused_with_its_cause(home, resident, given, cause):
    with pytest.raises(InputError, match=cause):
        upload(home, resident, as_csv(stroll(at(9))), **given)

    assert not LoggerFile.objects.exists()


@time_machine.travel(TOMORROW)
def test_a_zip_comes_through_the_page_and_a_file_through_the_api(home, resident, client):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", as_csv(stroll(at(9))))
        archive.writestr("b.csv", as_csv(stroll(at(10))[:-50]))
    client.force_login(home.nurse)
    sent = {"file": SimpleUploadedFile("week.zip", packed.getvalue()), "placement": "chest"}
    page = client.post(reverse("logger_files", args=[resident.pk]), sent, follow=True)
    sent |= {
        "resident": resident.pk,
        "file": SimpleUploadedFile("c.csv", as_csv(stroll(at(11))[:-99])),
    }
    client.logout()

    answer = client.post("/api/v1/logger-files/", sent, headers=home.bearer(home.nurse))

    assert "a.csv" in page.text
    assert (answer.status_code, answer.json()["steps"], steps_of(resident)) == (201, 100, 300)


def test_the_figures_are_exported_expire_and_are_erased(home, resident):
    upload(home, resident, as_csv(stroll(at(9))))
    days.bring_up_to_date(resident, now=TOMORROW)
    with (
        export.export(resident, by=home.nurse, now=TOMORROW) as file,
        zipfile.ZipFile(file) as zip_,
    ):
        for name in ("nights", "mobility", "movements", "logger_files"):
            assert len(zip_.read(f"{name}.csv").splitlines()) > 1
    tables = (Night, Mobility, Movement, LoggerFile)

    retention.set_periods({"episodes": 50}, by=home.nurse, now=TOMORROW)
    retention.expire(now=TOMORROW + timedelta(60))
    assert [table.objects.exists() for table in tables] == [True, True, False, True]
    admissions.discharge(resident, now=TOMORROW)
    erasure.erase(resident, resident.name, by=home.nurse, now=TOMORROW)

    assert not any(table.objects.exists() for table in tables)
