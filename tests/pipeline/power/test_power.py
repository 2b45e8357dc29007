import csv
import io
import math
import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.makes import PLUGS
from pipeline.power.c37118 import STAT_UNLOCKED, Config
from pipeline.power.judge import Judge, Limits
from pipeline.power.plugs import Reading
from pipeline.simulation import pmu

VOLTS, AMPS = [f"L{n}-Mag [Vrms]" for n in "123"], [f"C{n}-Mag [Arms]" for n in "123"]


@pytest.fixture
def power(harweb):
    def run(file, volts=277.13, amps=400, form="power-csv"):
        words = ["--format", form, "--nominal-volts", volts, "--rated-amps", amps, file]
        result = harweb("power", *words)
        assert result.exit_code == 0, result.output
        return list(csv.DictReader(io.StringIO(result.stdout)))

    return run


@pytest.fixture
def event(dataset):
    return dataset("pmu-sags") / "No_PV/2017-01-10T232917/B90_raw_data.csv"


def test_real_sags_match_their_flags_row_by_row_and_are_no_fault(dataset, power):
    files = sorted(dataset("pmu-sags").rglob("*.csv"))
    assert len(files) == 57
    for file in files:
        table = pd.read_csv(file, index_col=0)
        # The tightest rating that the circuit could have: what it drew before the event.
        rows = power(file, 277.13 if "B90" in file.name else 120.09, table[AMPS].iloc[0].max())
        assert {row["state"] for row in rows} == {"working"}, file
        for time_ns, flagged in table["Voltage-Sag [-]"].items():
            time_s = (time_ns - table.index[0]) / 1e9 + 1e-4
            now = {row["channel"]: row["reason"] for row in rows if float(row["time_s"]) <= time_s}
            assert any("sag" in reason for reason in now.values()) == flagged, file


@pytest.mark.parametrize(("surge", "state"), [(0, "no_power"), (4000, "short_circuit")])
def test_a_spliced_outage_or_short_circuit_is_reported(event, power, tmp_path, surge, state):
    table = pd.read_csv(event, index_col=0)
    table.loc[table.index[140:], VOLTS + AMPS] = 0.2
    if surge:
        table.loc[table.index[140:146], VOLTS + AMPS] = [60] * 3 + [surge] * 3
    table.to_csv(tmp_path / "spliced.csv")

    rows = [row for row in power(tmp_path / "spliced.csv") if row["state"] != "working"]

    assert [row["state"] for row in rows] == [state] * 3
    assert 140 / 120 <= float(rows[0]["time_s"]) < 140 / 120 + 0.15


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same(event, power, tmp_path):
    text = event.read_text().upper().replace(",", ";").replace(".", ",").replace("\n", "\n\n")
    (tmp_path / "saved.csv").write_text(f"Event at B90\n{text}", encoding="utf-16")

    assert power(tmp_path / "saved.csv") == power(event)


def test_the_order_of_columns_does_not_matter(event, power, tmp_path):
    lines = [",".join(reversed(line.split(","))) for line in event.read_text().splitlines()]
    (tmp_path / "reversed.csv").write_text("\n".join(lines))

    assert power(tmp_path / "reversed.csv") == power(event)


def test_an_unlocked_clock_is_no_fault_and_hides_none(power, tmp_path):
    config, rng = Config(1, (pmu.station("One"),)), random.Random(0)
    readings = [pmu.phasors(config.stations[0], c, 0, rng) for c in ("normal", "outage")]
    frames = [pmu.data_frame(config, 0, [readings[n >= 60]], 50, STAT_UNLOCKED) for n in range(90)]
    (tmp_path / "pmu.bin").write_bytes(pmu.config_frame(config) + b"".join(frames))

    rows = power(tmp_path / "pmu.bin", 230, 16, "c37118")

    assert [row["state"] for row in rows] == ["working", "working", "no_power"]


def test_a_concentrators_spare_blocks_are_not_an_outage(dataset, power):
    rows = power(dataset("c37118") / "4in1_tcp.from_pmu.bin", 100, 16, "c37118")

    assert {(row["channel"][:4], row["state"]) for row in rows} == {
        ("PMU1", "working"),
        *((f"PMU{n}", "unknown") for n in (2, 3, 4)),
    }


def test_convert_gives_one_row_for_each_phasor(dataset, harweb, event):
    stream = harweb("convert", "--format", "c37118", dataset("c37118") / "1pmu_udp.from_pmu.bin")
    table = harweb("convert", "--format", "power-csv", event)

    header, first, *rest = stream.stdout.splitlines()
    assert header == "time_s,station,channel,magnitude,angle_deg,frequency_hz"
    assert (first[:18], len(rest)) == ("0.0,PMU1,VA,100.07", 356 * 3 - 1)
    assert len(table.stdout.splitlines()) == 1 + 197 * 6


@pytest.mark.parametrize("form", ["c37118", "power-csv", "hapt"])
@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\xaa\x31\xff"])
def test_a_wrong_file_is_refused_in_one_sentence(harweb, tmp_path, form, content):
    (tmp_path / "file").write_bytes(content)

    result = harweb("power", "--format", form, "--nominal-volts", 230, tmp_path / "file")

    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def kinds(*stretches):
    """Return the faults, and the recoveries, over stretches of (seconds, volts, amps)."""
    judge, time_s, seen = Judge(), 0.0, ["working"]
    for seconds, volts, amps in [(1, 230, 2), *stretches]:
        for _ in range(round(seconds * 50)):
            verdict = judge.step(time_s := time_s + 0.02, volts, amps, Limits(230, 16))
            word = "working" if verdict.state == "working" else verdict.kind
            seen += [word] * (word != seen[-1])
    return seen[1:]


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([(59, 190, 2), (1, 230, 2)], []),
        ([(61, 190, 2), (5, 208, 2), (5, 206, 2), (1, 230, 2)], ["undervoltage", "working"]),
        ([(61, 260, 2)], ["overvoltage"]),
        ([(0.2, 225, 90), (1, 230, 2)], []),
        ([(6, 228, 20)], ["overcurrent"]),
        ([(31, 230, 0)], ["no_load"]),
        ([(31, 230, math.nan)], []),
        ([(1, 0, 0), (0.2, 230, 2), (1, 0, 0), (1, 230, 2)], ["interruption", "working"]),
        ([(0.02, 220, 200), (9, 0, 0), (1, 230, 2)], ["short_circuit", "working"]),
    ],
)
def test_each_rule_waits_and_does_not_chatter(stretches, expected):
    assert kinds(*stretches) == expected


@pytest.mark.parametrize(
    ("maker", "topic", "payload", "reading"),
    [
        ("shelly1", "shellies/p/relay/0", "overpower", Reading(on=False, tripped=True)),
        ("shelly1", "shellies/p/relay/0/power", "4.20", Reading(watts=4.2)),
        ("shelly2", "p/status/switch:0", '{"output":true,"voltage":231}', Reading(231, on=True)),
        ("shelly2", "p/events/rpc", '{"params":{"switch:0":{"apower":3}}}', Reading(watts=3)),
        ("tasmota", "tele/p/SENSOR", '{"ENERGY":{"Voltage":229,"Current":1}}', Reading(229, 1)),
        ("tasmota", "tele/p/LWT", "Offline", Reading(offline=True)),
        ("zigbee2mqtt", "zigbee2mqtt/p", '{"state":"OFF","voltage":null}', Reading(on=False)),
        ("zigbee2mqtt", "zigbee2mqtt/p/availability", '{"state":"offline"}', Reading(offline=True)),
    ],
)
def test_each_makers_messages_are_understood(maker, topic, payload, reading):
    assert PLUGS[maker].read("p", topic, payload.encode()) == reading


@given(st.binary(max_size=30) | st.sampled_from([b"nan", b"[]", b'{"voltage":"x"}', b"[" * 9999]))
def test_junk_on_a_plugs_topic_is_refused_or_harmless(payload):
    for maker in PLUGS:
        for topic in PLUGS[maker].topics("p"):
            try:
                reading = PLUGS[maker].read("p", topic, payload)
            except InputError:
                continue
            assert reading.volts is None
            assert math.isfinite(reading.watts or 0)
