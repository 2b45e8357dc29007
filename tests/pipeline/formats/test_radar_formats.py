import json
import os
import pickle
import struct
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from pipeline.errors import InputError
from pipeline.formats import layouts, reader_named
from pipeline.formats.radar.ti_uart import MAGIC, Deframer
from pipeline.radar.frames import check_frames, point_frame
from pipeline.signals import FMCW, POINTS, UWB


def read(name, path, **options):
    return reader_named(name, {k: str(v) for k, v in options.items()}).read(path, labels=True)


@pytest.fixture(scope="module")
def captures(dataset):
    return dataset("radar-captures")


@pytest.fixture
def awr2243(captures):
    return captures / "dca1000_awr2243/OriginalData/adc_data_1.bin"


def test_a_four_lane_capture_shows_its_known_range_peaks(awr2243):
    recording = read("dca1000", awr2243)

    frames = recording.samples.values
    assert frames.shape == (100, 4, 6, 256)
    assert recording.time_s[1] == 0.2
    level = np.abs(np.fft.fft(frames * np.hanning(256))).mean(axis=(0, 1, 2))
    peaks, _ = find_peaks(level)
    assert peaks[np.argsort(-level[peaks])][:4].tolist() == [2, 22, 95, 15]


def test_a_two_lane_pcap_gives_its_known_samples(captures):
    folder = captures / "dca1000_pcap_iwr1843"
    pcap, [config] = folder / "pcaps/test_one_frame.pcap", folder.glob("configs/*.cfg")

    [frame] = read("dca1000", pcap, config=config, chirps=4).samples.values

    as_sent = frame.transpose(1, 0, 2).ravel()
    assert (as_sent[4065], as_sent[3293]) == (223 + 120j, -90 - 615j)
    with pytest.raises(InputError, match=r"0\.12 frames.*cut short, or the configuration"):
        read("dca1000", pcap, config=config)


def test_a_cut_or_unexplained_capture_is_refused(awr2243, tmp_path):
    cut = tmp_path / "cut.bin"
    cut.write_bytes(awr2243.read_bytes()[:-1000])
    with pytest.raises(InputError, match="needs the radar's configuration"):
        read("dca1000", cut)
    with pytest.raises(InputError, match="cut short"):
        read("dca1000", cut, config=awr2243.with_name("adc_data_1_LogFile.txt"))
    with pytest.raises(InputError, match=r"200\.00 frames.*gives 100 frames"):
        read("dca1000", awr2243, samples=128)


def test_raw_samples_become_points_in_metres(tmp_path):
    (tmp_path / "radar.cfg").write_text(
        "channelCfg 15 5 0\nprofileCfg 0 60 200 7 50 0 0 50 1 64 2000 0 0 30\n"
        "chirpCfg 0 0 0 0 0 0 0 1\nchirpCfg 1 1 0 0 0 0 0 4\nframeCfg 0 1 32 0 100 1 0\n"
    )
    loop, antenna, sample = np.ogrid[:32, :8, :64]
    beat_hz, doppler_hz = 2 * 50e12 * 3.0 / 3e8, 2 * 0.8 / 0.005
    turns = beat_hz * sample / 2e6 + doppler_hz * loop * 500e-6 + antenna * np.sin(0.3) / 2
    noise = np.random.default_rng(0).normal(0, 5, (2, 32, 8, 64))
    pairs = (1000 * np.exp(2j * np.pi * turns) + noise[0] + 1j * noise[1]).reshape(-1, 2)
    np.hstack([pairs.real, pairs.imag]).astype("<i2").tofile(tmp_path / "a.bin")

    [frame] = read("dca1000", tmp_path / "a.bin", points="true").samples.values

    strongest = frame[np.nanargmax(frame[:, 4])]
    assert strongest[:4] == pytest.approx([3 * np.sin(0.3), 3 * np.cos(0.3), 0, 0.8], abs=0.1)


@pytest.mark.parametrize(
    ("name", "whole", "damaged"),
    [
        ("out_of_box/fall.bin", 1588, 0),
        ("out_of_box/normal.bin", 6388, 6),
        ("people_tracking/walking.bin", 6632, 0),
    ],
)
def test_damaged_uart_frames_are_counted_and_skipped(captures, caplog, name, whole, damaged):
    reader = reader_named("ti-uart", {"rate_hz": "10"})

    recording = reader.read(captures / "ti_tlv_falls/dataset" / name, labels=False)

    assert (len(recording.samples), reader.deframer.damaged) == (whole, damaged)
    assert (f"skipped {damaged} damaged" in caplog.text) == bool(damaged)
    assert (np.diff(recording.samples.time_us) > 0).all()
    assert 0 < np.nanmedian(recording.samples.values[..., 1]) < 6


def uart_frame(number, kind=1, payload=None):
    payload = payload or struct.pack("<4f", number, 2, 0.5, -1)
    body = struct.pack("<II", kind, len(payload)) + payload
    body += bytes(-(40 + len(body)) % 32)
    return MAGIC + struct.pack("<8I", 3, 40 + len(body), 0, number, 0, 1, 1, 0) + body


def test_a_compressed_point_is_placed_in_metres():
    payload = struct.pack("<5fbbhHH", 0.01, 0.01, 0.001, 0.001, 0.5, 0, 52, -300, 2000, 200)

    [(_, [point])] = Deframer().feed(uart_frame(1, 1020, payload))

    assert point == pytest.approx([2 * np.sin(0.52), 2 * np.cos(0.52), 0, -0.3, 20], abs=1e-4)


@given(st.binary(max_size=80), st.integers(0, 55), st.integers(1, 100))
def test_frames_around_damage_survive_however_the_bytes_arrive(noise, kept, portion):
    stream = uart_frame(1) + noise + uart_frame(2)[:kept] + uart_frame(3) + uart_frame(4)
    deframer = Deframer()

    portions = (stream[at : at + portion] for at in range(0, len(stream), portion))
    frames = [frame for block in portions for frame in deframer.feed(block)]

    assert [(number, points[0, 0]) for number, points in frames] == [(1, 1), (3, 3), (4, 4)]


def test_a_serial_port_is_read_as_its_frames_arrive(tmp_path):
    radar, port = os.openpty()
    (tmp_path / "port").symlink_to(os.ttyname(port))
    done = threading.Event()

    def send():
        for number in range(1, 500):
            if done.wait(0.01):
                return
            os.write(radar, uart_frame(number))

    sender = threading.Thread(target=send)
    sender.start()
    pieces = reader_named("ti-uart", {"rate_hz": "20"}).pieces(tmp_path / "port")
    first, second = next(pieces).samples, next(pieces).samples
    done.set()
    sender.join()
    os.close(radar)
    with pytest.raises(InputError, match="serial port"):
        list(pieces)
    os.close(port)

    assert second.time_us[0] - first.time_us[-1] == 50_000
    assert second.values[0, 0, 0] == first.values[-1, 0, 0] + 1


def test_unsigned_counts_are_read_as_int16(captures):
    path = captures / "openradar_adc_frames/assets/doppler_example_1.npy"

    frames = read("fmcw-npy", path, rate_hz=10, axes="chirp,antenna,sample").samples.values

    assert frames.shape == (1, 8, 128, 128)
    assert frames[0, 0, 0, :3].tolist() == [24 - 103j, 53 - 138j, -29 - 122j]


def test_an_array_takes_its_axes_label_and_person_from_around_it(tmp_path):
    (tmp_path / "about.json").write_text(json.dumps({"rate_hz": 20, "axes": ["tap", "frame"]}))
    (tmp_path / "Walk").mkdir()
    array = np.arange(48).reshape(16, 3) * 1j
    np.save(tmp_path / "Walk/Ann_1.npy", array)

    recording = read("uwb-npy", tmp_path / "Walk/Ann_1.npy")

    assert (recording.samples.values[:, 0] == array.T).all()
    assert recording.time_s.tolist() == [0, 0.05, 0.1]
    assert (recording.group, recording.labels[0]) == ("Ann", "walking")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: np.save(path, np.array([{}], object)), "pickled"),
        (lambda path: path.write_bytes(pickle.dumps([1])), "pickled"),
        (lambda path: np.save(path, np.zeros((5, 16))), r"shape \(5, 16\)"),
        (lambda path: np.save(path, np.full((5, 1, 16), np.nan)), "holds nan"),
        (lambda path: np.save(path, np.zeros((0, 1, 16))), "no whole radar frame"),
        (lambda path: (np.save(path, np.zeros((5, 1, 16))), os.truncate(path, 300)), "cut short"),
        (lambda path: path.write_bytes(b""), "not a whole .npy"),
    ],
)
def test_a_bad_array_gets_its_cause(tmp_path, write, cause):
    write(tmp_path / "a.npy")
    with pytest.raises(InputError, match=cause):
        read("uwb-npy", tmp_path / "a.npy", rate_hz=10)


def test_radhar_frames_start_at_the_first_point(tmp_path):
    message = (
        "header: \n  seq: 1\n  stamp: \n    secs: 1500000000\n    nsecs: {}\npoint_id: {}\n"
        "x: 2.0\ny: 0.5\nz: 0.25\nrange: 2.1\nvelocity: -0.5\nintensity: 20.0\n---\n"
    )
    text = "".join(message.format(*own) for own in [(0, 0), (9, 1), (40_000_000, 0)])
    (tmp_path / "a.txt").write_text(text + text[:70])

    recording = read("radhar", tmp_path / "a.txt")

    assert recording.time_s.tolist() == [0, 0.04]
    assert np.isfinite(recording.samples.values[..., 0]).sum(axis=1).tolist() == [2, 1]
    assert recording.samples.values[0, 0].tolist() == [-0.5, 2, 0.25, -0.5, 20]
    (tmp_path / "a.txt").write_text(text.replace("z: 0.25\n", "", 1))
    with pytest.raises(InputError, match="message 1 has no z"):
        read("radhar", tmp_path / "a.txt")
    (tmp_path / "a.txt").write_text(text + text)
    with pytest.raises(InputError, match="run backward"):
        read("radhar", tmp_path / "a.txt")


POINTS_CSV = "frame,DetObj#,x,y,z,v,snr\n3,0,0.5,2,0,-1,250\n3,1,1,2,0,0,100\n5,0,1,3,0,0,100\n"


@pytest.mark.parametrize("block", [1, 1000])
@pytest.mark.parametrize(
    "text",
    [POINTS_CSV, "Room 4\r\n\r\n" + POINTS_CSV.upper().replace(",", ";").replace(".", ",") + ";;"],
)
def test_points_survive_a_spreadsheet_and_convert(tmp_path, harweb, monkeypatch, text, block):
    monkeypatch.setattr(layouts, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(layouts, "PROBE_LINES", 4)
    (tmp_path / "a.csv").write_text(text, encoding="utf-16")

    rows = harweb(
        "convert", "--format", "points-csv", "-f", "rate_hz=10", tmp_path / "a.csv"
    ).stdout

    assert rows.splitlines() == [
        "time_s,frame,x_m,y_m,z_m,speed_m_s,snr_db",
        "0.0,0,0.5,2.0,0.0,-1.0,25.0",
        "0.0,0,1.0,2.0,0.0,0.0,10.0",
        "0.1,1,,,,,",
        "0.2,2,1.0,3.0,0.0,0.0,10.0",
    ]
    (tmp_path / "b.csv").write_text(rows)
    assert harweb("convert", "--format", "points-csv", tmp_path / "b.csv").stdout == rows


def timed_points(tmp_path, heading, times):
    rows = (f"{row // 2},{time},1,2,0,{row}\n" for row, time in enumerate(times))
    (tmp_path / "a.csv").write_text(f"frame,{heading},x,y,z,v\n" + "".join(rows))
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("time", [7, 7.0001, 7.1, 7.1002]),
        ("Timestamp (ns)", [1.7e18, 1.7e18, 1.7e18 + 1e8, 1.7e18 + 1e8]),
        ("time", ["31/01/2024 23:59:59.95"] * 2 + ["01/02/2024 00:00:00.05"] * 2),
    ],
)
def test_points_are_gathered_into_frames_by_their_times(tmp_path, heading, times):
    recording = read("points-csv", timed_points(tmp_path, heading, times))

    assert recording.time_s.tolist() == [0, 0.1]
    assert recording.samples.values[:, :2, 3].tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("times", "cause"),
    [([7] * 6, "share their time"), ([0, 0, 1, 1, 2, 2], "what its times count")],
)
def test_times_that_would_merge_or_scatter_frames_need_a_rate(tmp_path, times, cause):
    path = timed_points(tmp_path, "time", times)

    with pytest.raises(InputError, match=cause):
        read("points-csv", path)
    assert read("points-csv", path, rate_hz=10).time_s.tolist() == [0, 0.1, 0.2]


def uwb_csv(rows):
    taps = range(8, 0, -1)
    lines = ["activity,timestamp,person_id,tx_id,rx_id," + ",".join(f"cir{n}" for n in taps)]
    for activity, clock, link, value in rows:
        cells = ",".join(f"{value}-{n}i" for n in taps)
        lines.append(f"{activity},{clock},One,{link},0,{cells}")
    return "\n".join(lines)


def test_interleaved_links_become_frames_across_midnight(tmp_path):
    rows = [
        ("walk", "23:59:59.800", 2, 1),
        ("walk", "23:59:59.900", 1, 2),
        ("liedown", "00:00:00.000", 2, 3),
        ("liedown", "00:00:00.150", 1, 4),
    ]
    (tmp_path / "a.csv").write_text(uwb_csv(rows))

    recording = read("uwb-csv", tmp_path / "a.csv")

    assert recording.samples.values[..., 0].tolist() == [[2 - 1j, 1 - 1j], [4 - 1j, 3 - 1j]]
    assert recording.time_s.tolist() == [0, 0.25]
    assert (recording.labels.tolist(), recording.group) == (["walking", "stand_to_lie"], "One")
    assert read("uwb-csv", tmp_path / "a.csv", links="2-0").samples.values.shape == (2, 1, 8)


@given(st.data())
def test_damaged_text_is_read_or_refused_in_words(tmp_path_factory, data):
    samples = {"points-csv": POINTS_CSV, "uwb-csv": uwb_csv([("sit", "10:00:00", 1, 1)] * 2)}
    name = data.draw(st.sampled_from(sorted(samples)))
    at = data.draw(st.integers(0, len(samples[name])))
    junk = data.draw(st.text(',;"\n:-e9nai\0', max_size=6))
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(samples[name][:at] + junk + samples[name][at + 1 :])
    try:
        recording = read(name, path)
    except InputError:
        return
    check_frames(recording.signal, recording.samples.values)


@pytest.mark.parametrize(
    ("signal", "frames", "cause"),
    [
        (UWB, np.zeros((2, 16), np.complex64), r"axes \(antenna, tap\)"),
        (UWB, np.zeros((2, 1, 5000), np.complex64), "8 to 4,096 taps"),
        (UWB, np.zeros((2, 1, 16)), "not float64"),
        (FMCW, np.full((2, 1, 1, 16), np.inf, np.float32), "holds inf"),
        (FMCW, np.zeros((0, 64, 1024, 4096), np.float32), "over 1,048,576 values"),
        (POINTS, point_frame(np.array([[1, np.nan, 0, 0, 0]]))[None], "holds nan"),
    ],
)
def test_impossible_frames_are_refused(signal, frames, cause):
    with pytest.raises(InputError, match=cause):
        check_frames(signal, frames)
