"""Write simulated recordings, as users' files of each format."""

import numpy as np
import pandas as pd

from pipeline.formats.older_people import LABELS
from pipeline.simulation import radar, rooms, routines
from pipeline.simulation.actors import record

AXES = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]


def acted(signal, minutes, seed):
    steps, left_s = [("lying", 10)], 60 * minutes - 10
    for activity, length_s in routines.rounds("lying", (10, 20), np.random.default_rng(seed)):
        if left_s <= 0:
            break
        steps.append((activity, min(length_s, left_s)))
        left_s -= length_s
    return record(signal, steps, seed=seed)


def wearable(path, minutes, seed=0):
    """Six axes at 50 Hz. A long file repeats its first ten minutes."""
    values = acted("imu", min(minutes, 10), seed).samples.values
    rows = pd.DataFrame(values).to_csv(header=False, index=False, float_format="%.5f").splitlines()
    with path.open("w") as file:
        print("time_s", *AXES, sep=",", file=file)
        file.writelines(f"{n / 50:.2f},{rows[n % len(rows)]}\n" for n in range(minutes * 3000))
    return path


def wearers(folder, count, minutes):
    folder.mkdir()
    for seed in range(count):
        own = acted("imu", minutes, seed)
        table = pd.DataFrame(own.samples.values, columns=AXES)
        table = table.assign(time_s=own.time_s, activity=own.labels).round(5)
        table.to_csv(folder / f"person{seed}_1.csv", index=False)
    return folder


def tags(folder, count, minutes):
    folder.mkdir()
    codes = {label: code for code, label in LABELS.items()}
    for seed in range(count):
        own = acted("rfid", minutes, seed)
        rows = np.column_stack([own.time_s, own.samples.values, [*map(codes.get, own.labels)]])
        np.savetxt(folder / f"d1p{seed:02}F", rows, "%.7g", ",")
    return folder


def radar_clips(folder, people):
    for clip in radar.uwb_clips(people, takes=1):
        path = folder / f"{clip.name.partition('/')[2]}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, clip.samples.values)
    rate_hz = radar.RATE_HZ[clip.signal]
    (folder / "about.json").write_text(f'{{"rate_hz": {rate_hz}}}')
    return folder


def room(folder, days):
    folder.mkdir()
    hours = {"in_bed": 8, "in_bathroom": 0.3, "in_room": 9.7, "elsewhere": 6}
    script = [(where, 3600 * length) for where, length in hours.items()] * days
    events = pd.DataFrame(rooms.starter_kit_events(script, np.random.default_rng(0)))
    time_us, sensor, on = (events[column] for column in events)
    time = pd.to_datetime(time_us, unit="us", origin="2025-01-01").dt.floor("s")
    table = {"time": time, "sensor": sensor, "value": np.where(on, "on", "off")}
    pd.DataFrame(table).to_csv(folder / "events.csv", index=False)
    kit = pd.DataFrame([own[:3] for own in rooms.STARTER_KIT], columns=["sensor", "kind", "place"])
    kit.to_csv(folder / "sensors.csv", index=False)
    return folder


def meter(path, minutes):
    """One phase, 120 times a second."""
    rng, count = np.random.default_rng(0), minutes * 60 * 120
    rows = np.column_stack([np.arange(count) / 120, rng.normal((230, 0, 5, 0), 0.3, (count, 4))])
    header = "time_s,L1-Mag,L1-Ang,C1-Mag,C1-Ang"
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")
    return path
