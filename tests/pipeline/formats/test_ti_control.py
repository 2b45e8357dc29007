"""Starting a radar, against a stand-in for TI's demo firmware on a pair of pseudo-terminals."""

import os
import select
import tty
from threading import Event, Thread

import pytest

from pipeline.errors import InputError
from pipeline.formats import reader_named
from pipeline.formats.radar import ti_control, ti_uart
from tests.pipeline.formats.test_ti_uart import frame

COMMANDS = [
    "sensorStop",
    "profileCfg 0 60 41 7 40 0 0 100 1 240 7500 0 0 30",
    "chirpCfg 0 0 0 0 0 0 0 1",
    "frameCfg 0 0 16 0 20 1 0",
    "sensorStart",
]


class Radar(Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.heard, self.answers, self.streams, self.over = [], {}, False, Event()
        self.control, self.data = os.openpty(), os.openpty()
        for _, port in (self.control, self.data):
            tty.setraw(port)

    def run(self):
        typed = b""
        while not self.over.is_set():
            if select.select([self.control[0]], [], [], 0.02)[0]:
                *lines, typed = (typed + os.read(self.control[0], 999)).split(b"\n")
                for line in lines:
                    self.obey(line.decode())
            elif self.streams:
                os.write(self.data[0], frame(1, 0))

    def obey(self, command):
        self.heard.append(command)
        answer = self.answers.get(command.split()[0], "Done")
        os.write(self.control[0], f"{command}\r\n{answer}\r\nmmwDemo:/>".encode())
        self.streams = (command, answer) == ("sensorStart", "Done")


@pytest.fixture
def radar(monkeypatch):
    monkeypatch.setattr(ti_uart, "QUIET_S", 0.3)
    monkeypatch.setattr(ti_uart, "TRY_AGAIN_S", 0)
    (radar := Radar()).start()
    yield radar
    radar.over.set()
    radar.join()
    for end in (*radar.control, *radar.data):
        os.close(end)


def listen(radar, tmp_path, on_fault=None):
    text = "\r\n".join(["% Made for room 7, süd", "", *COMMANDS]) + " % go"
    (config := tmp_path / "radar.cfg").write_text(text, "utf-8-sig")
    (port := tmp_path / "data").symlink_to(os.ttyname(radar.data[1]))
    reader = reader_named(
        "ti-uart", {"config": str(config), "control": os.ttyname(radar.control[1])}
    )
    reader.on_fault = on_fault
    return reader.pieces(port)


def test_a_silent_radar_is_sent_its_settings_and_again_after_a_power_cut(radar, tmp_path):
    pieces = listen(radar, tmp_path)

    next(pieces)
    assert radar.heard[: len(COMMANDS)] == COMMANDS

    radar.streams, radar.heard = False, []
    while not radar.heard:
        next(pieces)
    assert radar.heard[: len(COMMANDS)] == COMMANDS


def test_a_port_that_goes_away_with_the_power_is_waited_for(radar, tmp_path):
    faults, old = [], radar.data

    def plug_in(reason):
        faults.append(reason)
        (tmp_path / "data").unlink()
        (tmp_path / "data").symlink_to(os.ttyname(radar.data[1]))

    next(pieces := listen(radar, tmp_path, plug_in))
    radar.data = os.openpty()
    tty.setraw(radar.data[1])
    radar.over.wait(0.05)
    for end in old:
        os.close(end)
    while not faults:
        next(pieces)

    assert "data port is gone" in faults[0]


@pytest.mark.parametrize("answer", ["Error -1", "'chirpCfg' is not recognized as a CLI command"])
def test_a_refused_line_is_a_fault_and_is_tried_again(radar, tmp_path, answer):
    faults, radar.answers = [], {"chirpCfg": answer, "sensorStop": "Error -1"}

    def mend(reason):
        faults.append(reason)
        radar.answers = {}

    next(listen(radar, tmp_path, mend))

    assert faults == [f"The radar refused chirpCfg in its .cfg: {answer}"]


def test_a_file_that_starts_no_radar_is_refused(tmp_path):
    (config := tmp_path / "radar.cfg").write_text("\n".join(COMMANDS[:-1]))

    with pytest.raises(InputError, match="no line sensorStart"):
        ti_control.commands_in(config)
