"""Every table's times go through one clock."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.formats import layouts, reader_named
from pipeline.formats.events_csv import read_home

BERLIN = ZoneInfo("Europe/Berlin")
AUTUMN = datetime(2025, 10, 26, 0, 59, 58, tzinfo=UTC)
NEW_MONTH = datetime(2025, 2, 28, 23, 59, 58, tzinfo=UTC)
STEPS_S = np.arange(100) * 0.04


def stamps(start, write, steps_s=STEPS_S):
    return [write(start + timedelta(seconds=float(s))) for s in steps_s]


def laid_out(pattern, zone=UTC):
    return lambda at: at.astimezone(zone).strftime(pattern)


def unpadded(mark):
    return lambda at: (
        f"{at.year}-{at.month}-{at.day} {at.hour}:{at.minute}:{at.second}"
        f"{mark}{at.microsecond // 1000}"
    )


def seconds(tmp_path, form, heading, times, **options):
    names, values = {
        "imu-csv": ("x,y,z", "0,1,0"),
        "power-csv": ("L1-Mag", "230"),
        "points-csv": ("x,y,z,v", "1,2,0,0"),
    }[form]
    path = tmp_path / "a.csv"
    path.write_text("\n".join([f"{heading},{names}", *(f"{time},{values}" for time in times)]))
    return [row[0] for row in list(reader_named(form, options).rows(path))[1:]]


@pytest.fixture(params=["whole", "in blocks"])
def blocks(request, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(layouts, "BLOCK_CHARACTERS", 300)
        monkeypatch.setattr(layouts, "PROBE_LINES", 8)


@pytest.mark.parametrize("form", ["imu-csv", "power-csv", "points-csv"])
@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("time", stamps(AUTUMN, laid_out("%Y-%m-%dT%H:%M:%S.%f%z", BERLIN))),
        ("time", stamps(AUTUMN, laid_out("%d.%m.%Y %H:%M:%S.%f %z [Europe/Berlin]", BERLIN))),
        ("time", stamps(AUTUMN, laid_out("%a %b %d %Y %H:%M:%S.%f GMT%z (%Z)", BERLIN))),
        ("time", stamps(NEW_MONTH, laid_out("%d-%b-%y %I:%M:%S.%f %p"))),
        ("time", stamps(NEW_MONTH, laid_out("%m/%d/%Y %H:%M:%S.%f"))),
        ("time", stamps(NEW_MONTH, laid_out("%H:%M:%S.%f"))),
        ("time", stamps(NEW_MONTH, unpadded(":"))),
        ("time", stamps(NEW_MONTH, unpadded("."))),
        ("Datum,time", stamps(NEW_MONTH, laid_out("%d.%m.%Y,%H:%M:%S.%f"))),
        ("time", stamps(NEW_MONTH, lambda at: round(at.timestamp() * 1000))),
        ("time (min)", STEPS_S / 60),
        ("time, note", stamps(NEW_MONTH, laid_out("%H:%M:%S.%f, 0.5"))),
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[1]),
)
def test_each_format_reads_each_kind_of_time(tmp_path, blocks, form, heading, times):
    np.testing.assert_allclose(seconds(tmp_path, form, heading, times), STEPS_S, atol=2e-6)


@pytest.mark.parametrize(
    ("heading", "times", "expected"),
    [
        ("Date,Time", ["30/05/2025,23:00", "02/06/2025,23:30"], [0, 3 * 86400 + 1800]),
        ("Time,Day", ["08:00,2025-05-30 00:00:00", "08:00,2025-05-31 00:00:00"], [0, 86400]),
        ("Time", ["1 May 2025 23:59", "2 May 2025", "2 May 2025 00:01"], [0, 60, 120]),
        ("Time", [45000.25, 45000.25069444, 45000.25138889], [0, 60, 120]),
        ("Time", [1.75e9, 1.75e9 + 3600, 1.75e9 + 7200], [0, 3600, 7200]),
    ],
)
def test_a_slow_meter_keeps_its_days(tmp_path, heading, times, expected):
    assert seconds(tmp_path, "power-csv", heading, times) == expected


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["2025-10-26 02:40", "2025-10-26 02:50", "2025-10-26 02:00"], "line 4: time runs back"),
        (["2025-10-26 02:50 CEST", "2025-10-26 03:00 CET"], "line 3: some times have a zone"),
        (["1970-01-01 00:00:05", "2025-01-01 10:00:00"], "line 3: time leaps over a year"),
        (["13/01/2025 10:00", "01/14/2025 10:00"], "line 3: the time is '01/14/2025"),
        (["12:22.5", "12:22.6"], "line 2: the time is '12:22.5'"),
        (["2025-01-01 10:00", "2025-01-01 10:61"], "line 3: the time is"),
        ([45000.25, 45000.26041667, 45000.27083333], "what its times count"),
        ([20250131220556, 20250131220558, 20250131220600], "line 2: the time seems a date"),
        ([0, 60, 120], "what its times count"),
    ],
)
def test_a_time_that_is_in_doubt_is_refused(tmp_path, times, cause):
    with pytest.raises(InputError, match=cause):
        seconds(tmp_path, "power-csv", "Time", times)


@pytest.mark.parametrize("stray", [0, 4_000_000_000])
def test_a_lone_time_from_another_day_is_skipped_and_counted(tmp_path, blocks, caplog, stray):
    times = (1.75e9 + STEPS_S).tolist()
    times[70] = stray

    found = seconds(tmp_path, "imu-csv", "time_s", times)

    np.testing.assert_allclose(found, np.delete(STEPS_S, 70), atol=2e-6)
    assert "skipped 1 row with a time from another day, from line 72" in caplog.text


def test_a_radio_s_small_disorder_is_put_right_across_blocks(tmp_path, blocks):
    swapped = STEPS_S.reshape(-1, 2)[:, ::-1].ravel()

    np.testing.assert_allclose(seconds(tmp_path, "imu-csv", "time_s", swapped), STEPS_S)


def test_a_home_s_repeated_hour_is_not_sorted_away(tmp_path):
    def home(pattern):
        times = stamps(AUTUMN, laid_out(pattern, BERLIN), [-1800, -600, 600, 1800])
        rows = (f"{at},mat,{value}" for at, value in zip(times, ["on", "off"] * 2, strict=True))
        (tmp_path / "events.csv").write_text("\n".join(["time,sensor,value", *rows]))
        (tmp_path / "sensors.csv").write_text("sensor,kind,place\nmat,bed,bedroom")
        return read_home(tmp_path / "events.csv")

    assert [event.on for event in home("%d/%m/%Y %H:%M %z").events] == [True, False] * 2
    with pytest.raises(InputError, match="line 4: time runs backward by 2400 s"):
        home("%d/%m/%Y %H:%M")


@pytest.mark.parametrize("form", ["imu-csv", "points-csv"])
@pytest.mark.parametrize(
    ("heading", "per_s", "unit"),
    [("time_s", 1e3, "ms"), ("time_s", 1e6, "us"), ("time_ms", 1e6, "us"), ("time_ms", 1, "s")],
)
def test_a_heading_that_the_pace_belies_is_refused(tmp_path, form, heading, per_s, unit):
    with pytest.raises(InputError, match=f"should be in {heading[5:]}, but seem to be in {unit}:"):
        seconds(tmp_path, form, heading, STEPS_S * per_s)

    found = seconds(tmp_path, form, heading, STEPS_S * per_s, time_unit=unit)
    np.testing.assert_allclose(found, STEPS_S, atol=2e-6)


@pytest.mark.parametrize("form", ["imu-csv", "power-csv", "points-csv"])
def test_a_heading_that_the_dates_belie_is_refused(tmp_path, form):
    with pytest.raises(InputError, match="seem to be in ms: they would be centuries from now"):
        seconds(tmp_path, form, "time_s", (1.75e9 + STEPS_S) * 1000)


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        pytest.param("time_s", 1.75e9 + 1000 * STEPS_S, id="slow, but dated"),
        pytest.param("time_us", 1.75e9 + 1e6 * STEPS_S, id="half an hour after switching on"),
        pytest.param("time_ms", [n // 10 * 200 + n % 10 / 10 for n in range(100)], id="bursts"),
        pytest.param("time_s", [n // 10 * 600 + n % 10 / 50 for n in range(100)], id="pauses"),
    ],
)
def test_a_heading_that_may_be_right_is_believed(tmp_path, heading, times):
    assert len(seconds(tmp_path, "imu-csv", heading, times)) == 100


@pytest.mark.parametrize("header", ["", "time_s,front,vert,lat,antenna,rssi,phase,freq\n"])
def test_a_tag_s_milliseconds_are_not_read_as_seconds(tmp_path, header):
    path = tmp_path / "d1p01M"
    path.write_text(header + "".join(f"{n * 250},0,1,0,1,-60,1,920\n" for n in range(40)))

    with pytest.raises(InputError, match="seem to be in ms: rows would be 250 s apart"):
        reader_named("older-people", {}).read(path, labels=False)
    assert reader_named("older-people", {"time_unit": "ms"}).read(path, labels=False).time_s[4] == 1


def test_rounded_seconds_are_not_taken_for_milliseconds(tmp_path):
    with pytest.raises(InputError, match="share their time"):
        seconds(tmp_path, "imu-csv", "time_s", np.arange(1000) // 50)
