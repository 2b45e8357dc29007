from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.formats import reader_named
from tests.wearing import worn

WALK = worn([("walking", 3)])
VALUES, TIME_S = WALK.samples.values.astype(float), WALK.time_s
MIDNIGHT = datetime(2024, 2, 1, 23, 59, 59, tzinfo=UTC)


def dated(pattern):
    return lambda s: (MIDNIGHT + timedelta(seconds=s)).strftime(pattern)


CLOCKS = [
    ("Time (s)", repr),
    ("time", lambda s: repr(s * 1000)),
    ("TIMESTAMP", lambda s: str(1_707_663_721_345_109_200 + round(s * 1e9))),
    ("epoch (ms)", lambda s: str(1_547_832_146_029 + round(s * 1000))),
    ("timeMicros", lambda s: str(round(s * 1e6))),
    ("datetime", dated("%Y-%m-%dT%H:%M:%S.%fZ")),
    ("Date time", dated("%d/%m/%Y %H:%M:%S.%f")),
    ("Date time", dated("%m/%d/%Y %I:%M:%S.%f %p")),
    ("time", dated("%H:%M:%S:%f")),
]
ACCELERATIONS = [
    ("a{}_g", 1),
    ("{}", 9.80665),
    ("acc{}", 1),
    ("Acceleration {} (m/s^2)", 9.80665),
    ("ACCEL_{} [mg]", 1000),
    ("accelerometerAcceleration{}(G)", 1),
    ("Acc {} (m/s²)", 9.80665),
    ("gF{}", 1),
    ("{}acc", 1),
    ("Acceleration with gravity {}", 9.80665),
]
TURNINGS = [
    ("g{}_rad_s", 1),
    ("gyro_{}", 1),
    ("gyro_{}", 180 / np.pi),
    ("Gyroscope {} (°/s)", 180 / np.pi),
    ("w{} (rad/s)", 1),
]


def read(path, **options):
    return reader_named("imu-csv", options).read(path, labels=True)


def write(path, header, columns):
    np.savetxt(path, np.column_stack(columns), "%.10g", ",", header=header, comments="")
    return path


@given(
    clock=st.sampled_from(CLOCKS),
    acceleration=st.sampled_from(ACCELERATIONS),
    turning=st.sampled_from(TURNINGS),
    order=st.permutations(range(8)),
    separator=st.sampled_from(",;\t"),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_names_and_units_decide_and_not_the_order(
    tmp_path_factory, clock, acceleration, turning, order, separator, case
):
    columns = [[clock[0], *map(clock[1], TIME_S.tolist())], ["mag_x", *["40"] * len(TIME_S)]]
    for index, axis in enumerate("xyzxyz"):
        heading, scale = acceleration if index < 3 else turning
        columns.append([heading.format(case(axis)), *map(str, VALUES[:, index] * scale)])
    lines = map(separator.join, zip(*(columns[place] for place in order), strict=True))
    path = tmp_path_factory.mktemp("export") / "walk.csv"
    path.write_text("Exported by an app\n\n" + "\n".join(lines), encoding="utf-8")

    samples = read(path).samples

    np.testing.assert_allclose(samples.time_us, WALK.samples.time_us, atol=1)
    np.testing.assert_allclose(samples.values, VALUES, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("TotalAcceleration.csv", [0.14518, 0.70711, 0.76592]),
        ("ax3_*.csv", [0.328125, 0.984375, 0.203125]),
        ("*_Accelerometer_*.csv", [0.979, -0.066, -0.188, 0.005, 0.02351, 0.00708]),
    ],
)
def test_real_exports_convert_and_read_back(harweb, dataset, tmp_path, name, first):
    converted = harweb(
        "convert", "--format", "imu-csv", next(dataset("exports").rglob(name))
    ).stdout
    (tmp_path / "again.csv").write_text(converted)

    assert list(map(float, converted.splitlines()[1].split(","))) == pytest.approx(
        [0, *first], abs=1e-5
    )
    assert harweb("convert", "--format", "imu-csv", tmp_path / "again.csv").stdout == converted


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Raw Data.csv", "gravity removed"),
        ("ActiGraph13.csv", "holds counts"),
        ("*_Gyroscope_*.csv", "gyroscope alone"),
        ("*_Accelerometer_*.csv", "12.5 Hz, but recognition needs 15"),
    ],
)
def test_real_exports_that_cannot_be_recognised_say_why(dataset, name, cause):
    with pytest.raises(InputError, match=cause):
        read(next(dataset("exports").rglob(name)))


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        (
            "t,x,y,z",
            [TIME_S, (VALUES[:, :3] - VALUES[:, :3].mean(axis=0)) * 9.8],
            "gravity removed",
        ),
        ("t,x,y,z", [TIME_S, np.rint(VALUES[:, :3] * 256)], "holds counts"),
        ("t,x (g),y (g),z (g)", [TIME_S, VALUES[:, :3] * 9.8], "another unit"),
        ("t,x,y,z", [TIME_S % 2, VALUES[:, :3]], "line 102: time runs backward"),
        ("t,x,y,z", [np.arange(150), VALUES[:, :3]], "what its times count"),
        ("seconds,x,y,z", [TIME_S // 1, VALUES[:, :3]], "share their time"),
        ("t,sensor type,x,y,z", [TIME_S, np.arange(150) % 5 // 4, VALUES[:, :3]], "mixes sensors"),
        ("x,y,z", [VALUES[:, :3]], "no column of times"),
        ("", [TIME_S, VALUES], "number the columns"),
        ("t,acc1 x,acc1 y,acc1 z,acc2 x,acc2 y,acc2 z", [TIME_S, VALUES], "several"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tmp_path, header, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path / "a.csv", header, columns))


def test_options_read_a_file_without_a_header(tmp_path):
    codes = np.where(TIME_S < 1, 0, 4)
    path = write(
        tmp_path / "ann_1.log", "", [VALUES[:, :3] * 256, np.degrees(VALUES[:, 3:]), codes]
    )
    options = {"acceleration": "1,2,3", "gyroscope": "4,5,6", "gyroscope_unit": "deg/s"}

    recording = read(
        path, **options, counts_per_g="256", rate_hz="50", label="7", label_names="4:Walking"
    )

    np.testing.assert_allclose(recording.samples.values, VALUES, atol=1e-5)
    assert (recording.group, recording.labels[[49, 50]].tolist()) == ("ann", ["", "walking"])


@pytest.mark.parametrize("name", ["oldsm03_A07_T03", "oldsm19_A07_T04", "sm45_A07_T02"])
def test_a_waving_arm_is_read_though_its_swing_hides_gravity(dataset, tmp_path, name):
    path = dataset("fall-labs") / f"smartfall-wrist/daily_activity/{name}.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    in_si = write(tmp_path / "a.csv", "time_s,x,y,z", [rows[:, 0], rows[:, 1:] * 9.80665])

    for file in (path, in_si):
        np.testing.assert_allclose(read(file).samples.values[:, :3], rows[:, 1:], atol=1e-5)


def test_a_sensor_logger_folder_is_one_recording_named_by_its_folder(tmp_path):
    folder = tmp_path / "Walking"
    folder.mkdir()
    for name in ("Accelerometer", "Gravity", "Metadata", "TotalAcceleration"):
        write(folder / f"{name}.csv", "time,x,y,z", [TIME_S, VALUES[:, :3]])
    write(folder / "Gyroscope.csv", "time,x,y,z", [TIME_S[::2], VALUES[::2, 3:]])

    [path] = reader_named("imu-csv", {}).find([tmp_path])

    np.testing.assert_allclose(read(path).samples.values[::2], VALUES[::2], atol=1e-5)
    assert set(read(path).labels) == {"walking"}


def test_rows_newest_first_or_with_holes_are_put_right(tmp_path):
    path = write(tmp_path / "a.csv", "time,x,y,z", [TIME_S[::-1], VALUES[::-1, :3]])
    path.write_text(path.read_text().replace("\n2,", "\n2.01,,,\n2,"))

    np.testing.assert_allclose(read(path).samples.values[:, :3], VALUES[:, :3], atol=1e-6)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Time,Accel X,Accel Y,Accel Z\nms,mg,mg,mg", [TIME_S * 1000, VALUES[:, :3] * 1000]),
        (
            "-- By ActiGraph at 50 Hz --\nAccelerometer X,Accelerometer Y,Accelerometer Z",
            [VALUES[:, :3]],
        ),
        ("epoch (ms),elapsed (s),x,y,z", [np.full(150, 1.54783e12), TIME_S, VALUES[:, :3]]),
        ("epoch (ms),elapsed (s),x,y,z", [TIME_S, TIME_S, VALUES[:, :3]]),
        ("GPS time,Temps (s),x,y,z", [np.where(TIME_S < 1, 7, np.nan), TIME_S, VALUES[:, :3]]),
        ("time,ax,ay,az,gFx,gFy,gFz", [TIME_S, 0 * VALUES[:, :3], VALUES[:, :3]]),
    ],
)
def test_units_and_times_are_found_wherever_they_are_stated(tmp_path, header, columns):
    recording = read(write(tmp_path / "a.csv", header, columns))

    np.testing.assert_allclose(recording.time_s, TIME_S)
    np.testing.assert_allclose(recording.samples.values[:, :3], VALUES[:, :3], atol=1e-6)


def test_a_gyroscope_is_preferred_to_the_turning_that_a_phone_derives_from_it(tmp_path):
    names = (
        "accelerometerAcceleration{}(G)",
        "motionRotationRate{}(rad/s)",
        "gyroRotation{}(rad/s)",
    )
    header = ",".join(["time", *(name.format(axis) for name in names for axis in "XYZ")])
    path = write(tmp_path / "a.csv", header, [TIME_S, VALUES[:, :3], VALUES[:, :3], VALUES[:, 3:]])

    np.testing.assert_allclose(read(path).samples.values, VALUES, atol=1e-5)


def test_a_gyroscope_s_own_file_may_have_its_columns_in_another_order(tmp_path):
    path = write(tmp_path / "acc.csv", "time,x,y,z", [TIME_S, VALUES[:, :3]])
    write(tmp_path / "gyro.csv", "x,y,z,time", [VALUES[:, 3:], TIME_S])

    np.testing.assert_allclose(read(path).samples.values, VALUES, atol=1e-5)


def test_a_gyroscope_beside_counts_is_not_guessed_to_be_in_degrees(tmp_path):
    path = write(tmp_path / "a.csv", "t,ax,ay,az,gx,gy,gz", [TIME_S, np.rint(VALUES * 4096)])

    with pytest.raises(InputError, match="may be in counts too"):
        read(path, counts_per_g="4096")


def test_a_column_of_dates_beside_the_time_is_passed_over_and_null_is_no_label(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Date;Time;x;y;z;Activity\n"
        "01.02.2024;10:00:00.00;0;1;0;Lying\n"
        "01.02.2024;10:00:00.02;0;1;0;null\n"
    )

    recording = read(tmp_path / "a.csv")

    assert (recording.time_s.tolist(), recording.labels.tolist()) == ([0, 0.02], ["lying", ""])


def test_a_row_of_totals_is_not_taken_for_a_sample(tmp_path):
    path = write(tmp_path / "a.csv", "time,elapsed (s),x,y,z", [TIME_S, TIME_S, VALUES[:, :3]])
    path.write_text(path.read_text() + "Total,223.5,0.1,150,-10\n")

    with pytest.raises(InputError, match="line 152: the time is 'Total'"):
        read(path)


def test_wisdm_rows_may_end_in_a_semicolon(tmp_path):
    rows = (f"1600,A,{252207666810782 + 50_000_000 * i},-0.36,9.79,1.05;\n" for i in range(9))
    (tmp_path / "a.txt").write_text("".join(rows))

    recording = read(
        tmp_path / "a.txt", time="3", acceleration="4,5,6", label="2", label_names="A:walking"
    )

    assert recording.samples.values[0, 2] == pytest.approx(1.05 / 9.80665)
    assert (recording.time_s[1], recording.labels[0]) == (0.05, "walking")
