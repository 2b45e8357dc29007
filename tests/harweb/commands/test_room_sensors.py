"""convert, predict and evaluate, on the events of room sensors."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.formats.events_csv import read_home

HOW = ("--method", "whereabouts", "--format", "events-csv")
SENSORS = "sensor,kind,place\nmat,bed,bedroom\n=wc,motion,bathroom\n"
EVENTS = """time,sensor,value
2024-01-31T22:00:00,mat,on
2024-02-01T02:00:00,mat,off
2024-02-01T02:00:20,=wc,on
2024-02-01T02:00:20,=wc,off
2024-02-01T02:05:00,mat,on
2024-02-01T07:00:00,mat,off
"""
TRUTH = """start,end,label
2024-01-31T22:00:00,2024-02-01T07:00:00,in_bed
2024-02-01T02:00:00,2024-02-01T02:05:00,in_bathroom
"""


def write(folder, **texts):
    folder.mkdir(exist_ok=True)
    for name, text in ({"events": EVENTS, "sensors": SENSORS, "truth": TRUTH} | texts).items():
        if text is not None:
            (folder / f"{name}.csv").write_text(text)
    return folder


def as_a_spreadsheet(text):
    text = text.replace("2024-01-31T", "31/01/2024 ").replace("2024-02-01T", "01/02/2024 ")
    return "Room 4\n\n" + text.replace(",", ";").replace(";on", ";ON").replace("time", "Time")


def test_predict_prints_each_change_from_the_first_event(harweb, tmp_path):
    rows = harweb("predict", *HOW, write(tmp_path, truth="never read")).stdout.splitlines()

    assert rows[0] == "file,time_s,activity,confidence"
    assert [row.removeprefix(f"{tmp_path}/events.csv,") for row in rows[1:]] == [
        "0.0,in_bed,1.0",
        "14400.0,in_room,1.0",
        "14420.0,in_bathroom,1.0",
        "14700.0,in_bed,1.0",
        "32400.0,in_room,1.0",
    ]


def test_convert_joins_the_two_files_and_writes_no_formula(harweb, tmp_path):
    rows = harweb("convert", *HOW[2:], write(tmp_path) / "events.csv").stdout.splitlines()

    assert rows[:2] == ["time_s,sensor,kind,place,value", "0.0,mat,bed,bedroom,on"]
    assert rows[3] == "14420.0,'=wc,motion,bathroom,on"


def test_evaluate_scores_the_homes_that_have_a_diary(harweb, tmp_path):
    write(tmp_path / "a")
    write(tmp_path / "b", events=as_a_spreadsheet(EVENTS), truth=as_a_spreadsheet(TRUTH))
    write(tmp_path / "c", truth=None)
    write(tmp_path / "d", truth=as_a_spreadsheet(TRUTH))

    result = harweb("evaluate", *HOW, "--json", "--predictions", tmp_path / "p.csv", tmp_path)
    homes = json.loads(result.stdout)["homes"]

    assert homes == dict.fromkeys("abd", homes["a"])
    assert (homes["a"]["bed_exit_recall"], homes["a"]["bed_exit_median_delay_s"]) == (1, 0)
    assert "no truth.csv: 1" in result.stderr
    predicted = harweb("predict", *HOW, *(tmp_path / name for name in "abd")).stdout
    assert (tmp_path / "p.csv").read_text() == predicted
    assert "Bed exits caught" in harweb("evaluate", *HOW, tmp_path).stdout


def test_the_order_of_the_rows_does_not_matter(tmp_path):
    header, *rows = EVENTS.splitlines()
    clean = read_home(write(tmp_path) / "events.csv")

    for other in (rows[::-1], sorted(rows, key=lambda row: row.split(",")[1])):
        write(tmp_path, events="\n".join([header, *other]))
        assert read_home(tmp_path / "events.csv") == clean


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"sensors": None}, "needs a sensors.csv beside it"),
        ({"truth": None}, "needs a truth.csv beside it"),
        ({"events": "time,sensor,value\n"}, "has no rows"),
        ({"events": EVENTS.replace("value", "state")}, "names the columns time, sensor, value"),
        ({"events": EVENTS.replace("value", "value,value")}, "the column value twice"),
        ({"events": EVENTS.replace("mat,off", "mat,true")}, "line 3: the value is 'true'"),
        ({"events": EVENTS.replace("=wc", "hall")}, "line 4: the sensor 'hall' is not in"),
        ({"events": EVENTS.replace("2024-02-01T02:05:00", "soon")}, "line 6: the time is 'soon'"),
        (
            {"events": EVENTS.replace("02:05:00", "02:05:00+01:00")},
            "line 6: some times have a zone",
        ),
        ({"events": EVENTS.replace("2024-01", "1970-01")}, "line 2: the times span over 10 years"),
        ({"sensors": SENSORS.replace("motion", "pir")}, "line 3: the kind is 'pir'; write one of"),
        ({"sensors": SENSORS + "mat,chair,bedroom\n"}, "line 4: 'mat' is already listed"),
        ({"truth": TRUTH.replace("in_bed", "asleep")}, "line 2: the label is 'asleep'"),
        ({"truth": TRUTH.replace("02:05", "01:05")}, "line 3: the label ends before it starts"),
        ({"truth": TRUTH.replace("2024", "2023")}, "cover no time after the first event"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(harweb, tmp_path, texts, message):
    result = harweb("evaluate", *HOW, write(tmp_path, **texts))

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("predict", "--method", "falls", *HOW[2:]), "only with each other"),
        (("predict", *HOW[:2], "--format", "imu-csv"), "only with each other"),
        (("evaluate", *HOW, "--split", "time"), "is not trained"),
        (("evaluate", *HOW, "--predictions", "truth.csv"), "already in use"),
        (("train", "--method", "imu", *HOW[2:], "--out", "m"), "nothing is trained"),
    ],
)
def test_what_makes_no_sense_for_room_sensors_is_refused(
    harweb, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(write(tmp_path))
    result = harweb(*words, ".")

    assert result.exit_code == 2
    assert message in result.stderr


@given(st.integers(0, len(EVENTS)), st.integers(0, 9), st.text(',;"\n:-+TZ09 \0é', max_size=6))
def test_a_damaged_file_is_read_in_order_or_refused(tmp_path_factory, at, cut, junk):
    folder = write(tmp_path_factory.mktemp("home"), events=EVENTS[:at] + junk + EVENTS[at + cut :])
    with suppress(InputError):
        times_us = [event.time_us for event in read_home(folder / "events.csv").events]
        assert times_us == sorted(times_us) != []
