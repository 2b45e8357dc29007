"""The frames here are packed as TI's own visualiser unpacks them."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.formats import reader_named
from pipeline.formats.radar.ti_uart import MAGIC, Deframer

UNITS = struct.pack("<4f2H", 0.001, 0.01, 0.25, 1, 1, 1)
POINT = (1, struct.pack("<4f", 1, 2, 0.5, -1))
STRANGE = (3001, bytes(16))


def frame(number, objects, *tlvs):
    body = b"".join(struct.pack("<II", kind, len(payload)) + payload for kind, payload in tlvs)
    body += bytes(-(40 + len(body)) % 32)
    header = struct.pack("<8I", 3, 40 + len(body), 0, number, 0, objects, len(tlvs), 0)
    return MAGIC + header + body


def test_a_low_power_radars_points_are_scaled_by_their_units():
    packed = struct.pack("<4h2B4h2B", -500, 2000, 250, -30, 200, 9, 1, 2, 3, 4, 8, 9)

    [(_, points)] = Deframer().feed(frame(1, 2, (301, UNITS + packed), (306, bytes(24))))

    expected = [[-0.5, 2, 0.25, -0.3, 50], [0.001, 0.002, 0.003, 0.04, 2]]
    assert points == pytest.approx(np.array(expected), abs=1e-6)


def test_spherical_points_are_placed_in_metres_with_their_side_info():
    packed = struct.pack("<8f", 2, np.pi / 6, 0, -0.3, 4, 0, -np.pi / 6, 1)
    side_info = struct.pack("<4h", 155, 9, 80, 9)

    [(_, points)] = Deframer().feed(frame(1, 2, (1000, packed), (7, side_info)))

    expected = [[1, 3**0.5, 0, -0.3, 15.5], [0, 2 * 3**0.5, -2, 1, 8]]
    assert points == pytest.approx(np.array(expected), abs=1e-6)


@given(st.sampled_from([1, 301, 1000, 1020]), st.binary(max_size=64))
def test_any_payload_gives_possible_points_or_a_damaged_frame(kind, payload):
    deframer = Deframer()

    frames = deframer.feed(frame(1, 1, (kind, payload)))

    assert len(frames) + deframer.damaged >= 1
    assert all(len(points) and np.isfinite(points).all() for _, points in frames)


def test_a_radar_whose_points_cannot_be_read_is_not_an_empty_room_until_they_can():
    deframer = Deframer()

    assert deframer.feed(b"".join(frame(n, 4, STRANGE) for n in range(3))) == []
    assert deframer.feed(frame(3, 0)) == []
    assert "3001" in deframer.fault
    assert len(deframer.feed(frame(4, 1, POINT) + frame(5, 0))) == 2
    assert deframer.fault == ""


def test_one_garbled_count_is_only_a_damaged_frame():
    deframer = Deframer()

    frames = deframer.feed(frame(1, 0) + frame(2, 64) + frame(3, 0))

    assert ([number for number, _ in frames], deframer.damaged, deframer.fault) == ([1, 3], 1, "")


def test_a_recording_whose_points_cannot_be_read_is_refused(tmp_path):
    frames = [frame(0, 0), *(frame(n, 4, STRANGE) for n in range(1, 9))]
    (path := tmp_path / "a.bin").write_bytes(b"".join(frames))

    with pytest.raises(InputError, match=r"counts objects.*3001"):
        reader_named("ti-uart", {"rate_hz": "10"}).read(path, labels=False)
