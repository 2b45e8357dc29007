import cmath
import csv
import io
import math
import random
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.power.c37118 import Channel, Config, Decoder, Station, Type, pack
from pipeline.power.phases import phases
from pipeline.simulation import pmu
from tests import needs

STREAMS = ["1100_tcp", "1pmu_tcp", "1pmu_udp", "4in1_tcp"]
CONFIG = Config(7, (pmu.station("One"),))
SENT = [cmath.rect(229.5, 0.5), cmath.rect(3.25, -2.0)]


def frame(number=0, config=CONFIG):
    return pmu.data_frame(config, 1_700_000_000_000_000 + number * 20_000, [SENT], 49.95)


def decoded(stream, sizes):
    decoder, frames, at = Decoder(), [], 0
    while at < len(stream):
        frames += decoder.feed(stream[at : (at := at + sizes())])
    return frames + decoder.feed(b"", last=True), decoder


@pytest.mark.parametrize("name", STREAMS)
@pytest.mark.parametrize("most", [1, 97, 100_000])
def test_real_streams_decode_as_in_tshark_however_they_are_cut(dataset, name, most):
    rng, folder = random.Random(most), dataset("c37118")
    stream = (folder / f"{name}.from_pmu.bin").read_bytes()
    frames, decoder = decoded(stream, lambda: rng.randint(1, most))
    blocks = [(data, block) for data in frames for block in data.blocks]

    assert not decoder.skipped
    expected = csv.DictReader(io.StringIO((folder / f"{name}.expected.csv").read_text()))
    for (data, block), row in zip(blocks, expected, strict=True):
        assert (block.station.name, block.stat) == (row["station"], int(row["stat"], 16))
        assert abs(data.time_us - int(row["soc"]) * 10**6 - float(row["fracsec_ms"]) * 1e3) < 2
        assert abs(block.frequency_hz - float(row["freq_hz"])) < 0.001
        assert block.digitals == [int(word, 16) for word in row["digital"].split()]
        for n, channel in enumerate(block.station.channels):
            assert channel.name == row[f"p{n + 1}_name"]
            assert abs(block.magnitudes[n] - float(row[f"p{n + 1}_mag"])) < 0.001
            assert abs(math.degrees(block.angles_rad[n]) - float(row[f"p{n + 1}_deg"])) < 0.001


def test_tshark_reads_the_simulator_in_every_number_format(tmp_path):
    configs = [Config(form + 1, (pmu.station("One", form),)) for form in range(16)]
    sent = [f for config in configs for f in (pmu.config_frame(config), frame(0, config))]
    (tmp_path / "hex").write_text("".join(f"000000 {each.hex(' ')}\n" for each in sent))
    wrap = [needs.program("text2pcap"), "-q", "-u", "4713,4713", "hex", "pcap"]
    subprocess.run(wrap, cwd=tmp_path, check=True, capture_output=True)
    read = [needs.program("tshark"), "-n", "-r", "pcap", "-O", "synphasor"]
    text = subprocess.run(read, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert text.count("Data Frame [correct]") == 16
    theirs = re.findall(r'Phasor #\d: "[VI]A *", +([\d.]+)[VA] ∠ *(-?[\d.]+)°', text)
    ours = [data.blocks[0] for data in Decoder().feed(b"".join(sent))]
    for (size, angle), value in zip(theirs, SENT * 16, strict=True):
        assert cmath.rect(float(size), math.radians(float(angle))) == pytest.approx(value, abs=0.02)
    assert len(re.findall(r"[Aa]ctual frequency(?: value)?: 49\.95", text)) == 16
    for block in ours:
        phasors = list(map(cmath.rect, block.magnitudes, block.angles_rad))
        assert phasors == pytest.approx(SENT, abs=0.02)
        assert block.frequency_hz == pytest.approx(49.95)


@pytest.mark.parametrize(
    ("bad", "counted"),
    [
        (frame()[:-1] + b"\0", "bad CRCs"),
        (frame()[:20], "bad CRCs"),
        (b"\xaa\x01\xff\xff" + frame()[4:], "cut frames"),
        (b"hello", "junk"),
        (pack(Type.DATA, 8, b"1234"), "data without its configuration"),
        (pack(Type.CFG_2, 7, b"\0\0\0\1\xff\xff"), "bad configurations"),
    ],
)
def test_a_bad_frame_is_counted_and_holds_up_no_good_one(bad, counted):
    decoder = Decoder()

    frames = decoder.feed(pmu.config_frame(CONFIG) + bad + frame(1) + frame(2))

    assert (len(frames), decoder.skipped) == (2, {counted: 1})


def test_cfg_1_serves_until_cfg_2_comes_and_a_new_cfg_2_takes_over():
    changed = Config(7, (pmu.station("Two", 0),))
    could = pmu.config_frame(CONFIG, Type.CFG_1)
    stream = could + frame() + pmu.config_frame(changed) + could + frame(1, changed)

    assert [data.blocks[0].station.name for data in Decoder().feed(stream)] == ["One", "Two"]


@given(st.lists(st.binary(max_size=60) | st.just(b"\xaa\x31\xff"), max_size=8), st.integers(1, 99))
def test_junk_between_frames_loses_none(junk, size):
    stream = pmu.config_frame(CONFIG) + b"".join(bad + frame(n) for n, bad in enumerate(junk))

    assert len(decoded(stream, lambda: size)[0]) == len(junk)


@given(st.integers(0, 200), st.binary(min_size=1, max_size=4), st.binary(max_size=40))
def test_any_body_with_a_good_crc_is_survived(at, patch, data):
    body = pmu.config_frame(CONFIG)[14:-2]
    damaged = pack(Type.CFG_2, 7, body[:at] + patch + body[at + len(patch) :])
    stream = damaged + pack(Type.DATA, 7, data) + frame() + pmu.config_frame(CONFIG) + frame()

    assert Decoder().feed(stream)[-1].config == CONFIG


def test_endless_false_starts_take_bounded_memory():
    decoder = Decoder()
    for _ in range(10):
        assert decoder.feed(b"\xaa\x31\xff\xff" * 10_000) == []
        assert len(decoder._buffer) < 2**16


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("IA P,IB P,IN P,IP P,VA P,VB P,VN P,VP P", [(4, 0), (5, 1)]),
        ("V1LPM,VALPM,VBLPM", [(1, None), (2, None)]),
        ("V0,V1,V2,I0,I1,I2", [(1, 4)]),
        ("V1,V2,V3,I3", [(0, None), (1, None), (2, 3)]),
        ("Bus,Infeed", [(0, 1)]),
    ],
)
def test_only_phases_are_judged_each_with_its_own_current(names, pairs):
    assert phases([Channel(name, name[0] == "I") for name in names.split(",")]) == pairs


def test_a_missing_integer_is_not_a_number():
    station = Station("One", 0, (Channel("VA", False),))
    block = station.decode(b"\0\0" + b"\x80\0" * 4, 0)

    assert all(map(math.isnan, [*block.magnitudes, block.frequency_hz]))
