import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.formats import reader_named


def read(name, folder, **options):
    reader = reader_named(name, options)
    return reader.read(reader.find([folder])[0], labels=True)


def test_hapt_joins_its_three_files(dataset):
    recording = read("hapt", dataset("hapt"))

    assert (recording.group, recording.time_s[50]) == ("user01", 1)
    assert recording.labels[[248, 249, 1231, 1232]].tolist() == [
        "",
        "standing",
        "standing",
        "stand_to_sit",
    ]
    assert recording.samples.values[0, :3] == pytest.approx([0.91806, -0.1125, 0.50972], abs=1e-5)
    assert np.isfinite(recording.samples.values).all()


def test_hapt_needs_neither_gyroscope_nor_labels_but_refuses_a_short_gyroscope(tmp_path):
    (tmp_path / "acc_exp01_user07.txt").write_text("1 0 0\n0,5 0 1\n")
    recording = read("hapt", tmp_path)
    assert recording.labels is None
    np.testing.assert_array_equal(recording.samples.values[1], [0.5, 0, 1, *[np.nan] * 3])

    (tmp_path / "gyro_exp01_user07.txt").write_text("0 0 0\n")
    with pytest.raises(InputError, match=r"2 samples, but gyro_exp01_user07\.txt has 1"):
        read("hapt", tmp_path)


def test_sisfall_scales_its_counts_and_takes_the_person_from_the_folder(tmp_path):
    (tmp_path / "SE15").mkdir()
    (tmp_path / "SE15/F01_SA15_R01.txt").write_text("  0,-256, 128,16384,0,0, 1,2,3;\r\n" * 3)

    recording = read("sisfall", tmp_path)

    assert recording.samples.values[0] == pytest.approx([0, -1, 0.5, np.radians(1000), 0, 0])
    assert (recording.group, recording.labels[0], recording.time_s[2]) == ("SE15", "fall", 0.01)


def test_uci_har_joins_overlapping_windows_and_keeps_people_apart(tmp_path):
    signals = tmp_path / "test/Inertial Signals"
    signals.mkdir(parents=True)
    windows = (np.array([0, 64, 500])[:, None] + np.arange(128)) / 1000
    for name in ("total_acc", "body_gyro"):
        for axis in "xyz":
            np.savetxt(signals / f"{name}_{axis}_test.txt", windows, "%15.7e")
    (tmp_path / "test/y_test.txt").write_text("5\n5\n6\n")
    (tmp_path / "test/subject_test.txt").write_text("2\n2\n4\n")

    recording = read("uci-har", tmp_path)

    assert recording.samples.values[:, 0] * 1000 == pytest.approx([*range(192), *range(500, 628)])
    assert recording.labels[[191, 192]].tolist() == ["standing", "lying"]
    assert recording.time_s[[191, 192]] == pytest.approx([3.82, 3603.82])


def test_opportunity_reads_one_sensor_and_leaves_a_gap_where_it_dropped_out(tmp_path):
    rows = np.zeros((3, 250))
    rows[:, 0], rows[:, 243] = [0, 33, 67], [0, 1, 5]
    rows[:, 4], rows[:, 37], rows[:, 41], rows[1, 38] = 500, -1000, 250, np.nan
    np.savetxt(tmp_path / "S2-ADL1.dat", rows, "%g")

    back, hip = read("opportunity", tmp_path), read("opportunity", tmp_path, sensor="hip")

    assert back.samples.values.tolist() == [[-1, 0, 0, 0, 0.25, 0]] * 2
    assert (back.group, back.labels.tolist(), back.time_s[1]) == ("S2", ["", "lying"], 0.067)
    assert hip.samples.values[:, 0].tolist() == [0.5] * 3


@pytest.mark.parametrize("width", [249, 251])
def test_opportunity_with_a_column_more_or_less_is_refused(tmp_path, width):
    np.savetxt(tmp_path / "S2-ADL1.dat", np.ones((3, width)), "%g")

    with pytest.raises(InputError, match=f"has {width} columns"):
        read("opportunity", tmp_path)


CELLS = st.sampled_from(["0", "1", "-0.5", "1e999", "nan", "", "x", "12:00:01", "9e15", "1;"])


@pytest.mark.parametrize(
    ("name", "file"),
    [("hapt", "acc_exp01_user01.txt"), ("sisfall", "D01_SA01_R01.txt"), ("imu-csv", "a.csv")],
)
@given(
    header=st.sampled_from(["", "time,x,y,z\n", "t (s),ax,ay,az,gx,gy,gz\n"]),
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=7), max_size=5),
)
def test_any_table_is_read_or_refused_clearly(tmp_path_factory, name, file, header, rows):
    folder = tmp_path_factory.mktemp("table")
    (folder / file).write_text(header + "\n".join(map(",".join, rows)))
    try:
        samples = read(name, folder).samples
    except InputError:
        return
    assert np.isfinite(samples.values[:, :3]).all()
    assert np.all(np.diff(samples.time_us) >= 0)
