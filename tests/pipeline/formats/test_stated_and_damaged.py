"""What a heading states wins over a guess, and a damaged row is never a sample."""

import gzip
import tracemalloc

import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.formats import layouts, reader_named
from tests.wearing import worn

WALK = worn([("walking", 8)])
VALUES, TIME_S = WALK.samples.values.astype(float), WALK.time_s


def lines(*columns):
    return [",".join(f"{value:.6f}" for value in row) for row in np.column_stack(columns)]


@pytest.fixture
def rows(tmp_path):
    def of(form, *text, name="a.csv", encoding="utf-8", **options):
        (tmp_path / name).write_text("\n".join(text), encoding)
        return list(reader_named(form, options).rows(tmp_path / name))[1:]

    return of


@pytest.mark.parametrize(
    "heading", ["userAcceleration{}(G)", "Linear Acceleration {}", "acc {} without gravity"]
)
def test_a_heading_that_says_no_gravity_is_believed(rows, heading):
    with pytest.raises(InputError, match="gravity removed"):
        rows("imu-csv", ",".join(["t", *map(heading.format, "XYZ")]), *lines(TIME_S, VALUES[:, :3]))


def test_the_file_that_does_hold_gravity_is_named(rows, tmp_path):
    (tmp_path / "AccelerometerUncalibrated.csv").touch()

    with pytest.raises(InputError, match=r"use .*AccelerometerUncalibrated\.csv"):
        rows("imu-csv", "t,x,y,z", *lines(TIME_S, VALUES[:, :3] / 10))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "mac_roman"])
def test_a_row_of_units_is_read_and_leaves_the_columns_their_names(rows, encoding):
    found = rows(
        "imu-csv",
        "Clock,A_X,A_Y,A_Z,Gyro X,Gyro Y,Gyro Z",
        "µs,m/s^2,m/s^2,m/s^2,mdps,mdps,mdps",
        *lines(TIME_S * 1e6, VALUES[:, :3] * 9.80665, np.degrees(VALUES[:, 3:]) * 1000),
        acceleration="a_x,a_y,a_z",
        time="Clock",
        encoding=encoding,
    )

    np.testing.assert_allclose(np.array(found, float), np.c_[TIME_S, VALUES], atol=1e-5)


@pytest.mark.parametrize(
    ("head", "values"),
    [
        (["Time,L1-Mag (kV),C1-Mag (mA)"], "0.23,500"),
        (["Time,L1_MAG_mV,C1_MAG_kA"], "230000,0.0005"),
        (["Time,L1-Mag,C1-Mag", "s,kilovolts,Amps"], "0.23,0.5"),
        (["Meter,7", "Time,L1-Magnitude Phase A,C1-Magnitude"], "230,0.5"),
    ],
)
def test_a_meter_s_units_are_those_that_it_states(rows, head, values):
    found = rows("power-csv", *head, f"0,{values}", f"0.1,{values}")

    assert [row[2:4] for row in found[:2]] == [["C1", 0.5], ["L1", 230]]


def test_a_unit_that_cannot_be_turned_into_volts_is_refused(rows):
    with pytest.raises(InputError, match="give voltages in V"):
        rows("power-csv", "Time,L1-Mag [pu]", "0,1", "0.1,1")


def test_points_follow_their_units_and_frame_numbers_and_zeros_are_no_points(rows, caplog):
    text = ["frame,time,x,y,z,v", ",ms,cm,cm,cm,m/s", "4,0,50,200,0,1", "4,30,0,0,0,0"]

    found = rows("points-csv", *text, "4,60,10,200,0,1", "5,200,50,200,0,1")

    assert [row[:4] for row in found] == [
        [0, 0, "0.5", "2.0"],
        [0, 0, "0.1", "2.0"],
        [0.2, 1, "0.5", "2.0"],
    ]
    assert "skipped 1 row of zeros, from line 4" in caplog.text


@pytest.mark.parametrize("by_rate", [{}, {"rate_hz": "50"}])
@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("1.0,0.9,9.0,0.1,0.1,0,0,0.5", "with the wrong number of cells"),
        ("1.0,0.9,9.0,0.1,0.1", "with the wrong number of cells"),
        ("1.0,0,0,0,0,0,0", "of zeros"),
    ],
)
def test_a_damaged_or_filler_row_is_a_gap_and_is_counted(rows, caplog, row, why, by_rate):
    text = lines(TIME_S, VALUES)
    text[50] = row

    found = np.array(rows("imu-csv", "t,ax,ay,az,gx,gy,gz", *text, **by_rate), float)

    np.testing.assert_allclose(found, np.delete(np.c_[TIME_S, VALUES], 50, axis=0), atol=1e-5)
    assert f"skipped 1 row {why}, from line 52" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (["t,x,y,z", *["0,02,0,1,0,9,0,2"] * 3], "more cells than the header, 8 for 4"),
        (["[10:00:01.5] 0.1;0.9;0.2;3;4;5"] * 3, "share a cell"),
        (["10:00:01.520 > 0.1\t0.9\t0.2"] * 3, "share a cell"),
        (["PK\3\4\0\0\x08\0\0\0" * 30], "compressed or is not a text file"),
    ],
)
def test_a_refusal_names_the_real_cause(rows, text, cause):
    with pytest.raises(InputError, match=cause):
        rows("imu-csv", *text)


def test_a_packed_file_with_its_time_last_is_read_and_a_cut_one_is_refused(tmp_path):
    packed = gzip.compress("\n".join(lines(VALUES[:, :3], TIME_S * 1000)).encode())
    (path := tmp_path / "a.csv.gz").write_bytes(packed)
    reader = reader_named("imu-csv", {})

    assert reader.find([tmp_path]) == [path]
    np.testing.assert_allclose(reader.read(path, labels=False).time_s, TIME_S)
    path.write_bytes(packed[:-200])
    with pytest.raises(InputError, match="cannot be unpacked"):
        reader.read(path, labels=False)


@pytest.mark.parametrize("own_file", [False, True])
def test_a_file_in_pieces_is_the_same_and_its_memory_does_not_grow(tmp_path, monkeypatch, own_file):
    def read(repeats):
        values = np.tile(VALUES, (repeats, 1))
        time_s, path = np.arange(len(values)) / 50, tmp_path / "acc.csv"
        turning = np.degrees(values[:, 3:])
        if own_file:
            (tmp_path / "gyro.csv").write_text("\n".join(["t,x,y,z", *lines(time_s, turning)]))
        head = "t,ax,ay,az" + ",gx,gy,gz" * (not own_file)
        columns = [time_s, values[:, :3], *[turning] * (not own_file)]
        path.write_text("\n".join([head, *lines(*columns)]))
        done = 0
        tracemalloc.start()
        for piece in reader_named("imu-csv", {}).pieces(path):
            own = slice(done, done := done + len(piece.samples))
            assert np.allclose(piece.samples.values, values[own], atol=1e-5)
            assert np.allclose(piece.samples.time_us / 1e6, time_s[own])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert done == len(values)
        return peak

    monkeypatch.setattr(layouts, "BLOCK_CHARACTERS", 20_000)
    monkeypatch.setattr(layouts, "MOST_LINE_CHARACTERS", 20_000)

    assert read(15) * 1.5 > read(100)


@pytest.mark.parametrize(
    ("head", "values"),
    [
        (["frame,x_mm,y_mm,z_mm,v_mmps"], "254,2540,0,447.04"),
        (["frame,x,y,z,v", ",inches,inches,inches,mph"], "10,100,0,1"),
        (["frame,x,y,z,v", ",in m,in cm,in m,in m/s"], "0.254,254,0,0.44704"),
    ],
)
def test_a_point_s_unit_is_followed_however_it_is_spelt(rows, head, values):
    [found] = rows("points-csv", *head, f"1,{values}")

    assert list(map(float, found[2:6])) == pytest.approx([0.254, 2.54, 0, 0.44704])


def test_a_needed_column_that_stands_twice_is_refused(rows):
    with pytest.raises(InputError, match="has the column x twice"):
        rows("points-csv", "frame,x,y,z,v,X", "1,1,2,0,0,5")


@pytest.mark.parametrize("own_file", [False, True])
def test_a_long_hole_in_the_gyroscope_is_not_filled_in(rows, tmp_path, own_file):
    def read(hole_s):
        values = np.tile(VALUES, (4, 1))
        time_s = np.arange(len(values)) / 50
        values[(time_s > 5) & (time_s < 5 + hole_s), 3:] = np.nan
        if not own_file:
            return rows("imu-csv", "t,ax,ay,az,gx,gy,gz", *lines(time_s, values))
        (tmp_path / "gyro.csv").write_text("\n".join(["t,x,y,z", *lines(time_s, values[:, 3:])]))
        return rows("imu-csv", "t,x,y,z", *lines(time_s, values[:, :3]), name="acc.csv")

    assert np.isfinite(np.array(read(1), float)[:, 6]).all()
    with pytest.raises(InputError, match="covers only part"):
        read(20)
