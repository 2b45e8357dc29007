from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.formats import layouts, reader_named

READER = reader_named("older-people", {})
HEADER = [
    "Time",
    "Frontal",
    "Vertical",
    "Lateral",
    "Antenna",
    "RSSI",
    "Phase",
    "Frequency",
    "Label",
]
GOOD = "0,0.27,1.01,-0.08,1,-63.5,2.42,924.25,1"
ACCELERATION = st.integers(-2000, 2000).map(lambda milli_g: milli_g / 1000)
ROW = st.tuples(
    st.integers(0, 4000).map(lambda ticks: ticks / 40),
    *[ACCELERATION] * 3,
    st.integers(1, 32),
    st.integers(-160, -60).map(lambda halves: halves / 2),
    st.just(2.4252),
    st.just(924.25),
    st.integers(1, 4),
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("trials") / "d1p01M"

    def of(content, labels=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return READER.read(path, labels=labels)

    return of


@given(
    rows=st.lists(ROW, min_size=1, max_size=8).map(sorted),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    above=st.sampled_from([[], [HEADER], [["Ward 3, café"], [], HEADER], [["Trial 7"]]]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_a_trial_reads_the_same_however_it_was_saved(read, rows, marks, above, ending, encoding):
    separator, point = marks
    cells = [[str(value).replace(".", point) for value in row] for row in rows]

    recording = read(ending.join(map(separator.join, above + cells)).encode(encoding))

    expected = np.array(rows)
    names = np.array(["", "sitting_on_bed", "sitting_on_chair", "lying", "walking"])
    np.testing.assert_allclose(recording.time_s, expected[:, 0] - expected[0, 0], atol=1e-6)
    np.testing.assert_array_equal(recording.samples.values, expected[:, 1:8].astype(np.float32))
    np.testing.assert_array_equal(recording.labels, names[expected[:, 8].astype(int)])


@given(place=st.integers(0, 3 * len(GOOD)), junk=st.binary(max_size=12))
def test_damage_gives_a_message_or_possible_values_and_never_a_crash(read, place, junk):
    clean = f"{GOOD}\n".encode() * 3

    with suppress(InputError):
        assert np.isfinite(read(clean[:place] + junk + clean[place + 1 :]).samples.values).all()


def test_named_columns_may_come_in_any_order(read):
    backward = "\n".join(",".join(reversed(row)) for row in (HEADER, GOOD.split(",")))

    np.testing.assert_array_equal(read(backward).samples.values, read(GOOD).samples.values)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,0.27,n/a,-0.08,1,-63.5,2.42,924.25,1", "ay_g is 'n/a', not a number"),
        ("2,0.27,nan,-0.08,1,-63.5,2.42,924.25,1", "ay_g is nan"),
        ("2,0.27,1.01,-0.08,1.5,-63.5,2.42,924.25,1", "antenna is 1.5"),
        ("2,0.27,1.01,-0.08,1,-63.5,2.42,924.25,7", "the label is 7"),
        ("2,0.27,1.01", "az_g is missing"),
        (GOOD, "time runs backward"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(read, row, message):
    with pytest.raises(InputError, match=f"d1p01M, line 3: {message}"):
        read(f"1{GOOD[1:]}\n\n{row}\n")


def test_labels_are_not_looked_at_unless_asked_for(read):
    assert read(f"{GOOD[:-1]}secret", labels=False).labels is None


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_CELLS", 5)

    with pytest.raises(InputError, match="over 5 cells"):
        read(GOOD)


def test_the_public_set_is_read_whole(dataset):
    trials = [READER.read(file, labels=True) for file in READER.find([dataset("older-people")])]

    assert (len(trials), sum(len(trial.samples) for trial in trials)) == (87, 75_128)
    assert {trial.room for trial in trials} == {"room 1", "room 2"}
