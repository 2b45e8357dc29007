"""Time simulated falls while more sensors stream than the server can recognise.

    python benchmarks/overload.py [--sensors 4000] [--signal rfid] [--seconds 60]

The load is that of `harweb bench`. Ten more wearers, on a gateway of their own, each fall once.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import click
import numpy as np

from harweb.bench.installation import Scenario, installation
from harweb.gateway.client import Uplink, batch_of
from pipeline.recogniser import quietly
from pipeline.recording import US_PER_S, Samples
from pipeline.signals import IMU
from pipeline.simulation.actors import record

FALLERS, FIRST_FALL_S, LAST_FALL_BEFORE_S = 10, 15, 8


def admit_fallers() -> tuple[str, list[str]]:
    from django.utils import timezone

    from devices.models import Gateway, Sensor, Ward
    from harweb.residents import admissions

    ward, now = Ward.objects.create(name="Simulated fallers"), timezone.now()
    gateway, serials = Gateway.objects.create(ward=ward), [f"f{n}" for n in range(FALLERS)]
    for serial in serials:
        sensor = Sensor.objects.create(gateway=gateway, serial=serial, signal="imu", simulated=True)
        resident = admissions.admit(serial, ward.rooms.create(name=serial), at=now)
        admissions.assign_sensor(resident, sensor, at=now)
    return gateway.issue_key(), serials


def act_falls(url: str, key: str, serials: list[str], seconds: int) -> list[float]:
    """Return the seconds from each impact to its stored alert. One that never came is infinite."""
    from harweb.alerts.models import Alert

    falls_s = np.linspace(FIRST_FALL_S, seconds - LAST_FALL_BEFORE_S, len(serials))
    acts = [record("imu", [("walking", at), ("fall", seconds - at)]).samples for at in falls_s]
    start_us, uplink = round(time.time() * US_PER_S), Uplink(url, key)
    acts = [Samples(own.time_us + start_us, own.values) for own in acts]
    impacts_us = [own.time_us[np.linalg.norm(own.values[:, :3], axis=1).argmax()] for own in acts]
    falls = Alert.objects.filter(kind="fall", resident__name__in=serials)
    seen_s: dict[str, float] = {}
    for second in range(seconds):
        while time.time() < start_us / US_PER_S + second + 1:
            names = falls.values_list("resident__name", flat=True)
            seen_s = dict.fromkeys(names, time.time()) | seen_s
            time.sleep(0.05)
        due = [own[(own.time_us - start_us) // US_PER_S == second] for own in acts]
        uplink.send([batch_of(serial, IMU, own) for serial, own in zip(serials, due, strict=True)])
    return [
        seen_s.get(serial, np.inf) - impact_us / US_PER_S
        for serial, impact_us in zip(serials, impacts_us, strict=True)
    ]


@click.command()
@click.option("--sensors", default=4000)
@click.option("--signal", default="rfid", type=click.Choice(["rfid", "imu"]))
@click.option("--seconds", default=60, type=click.IntRange(30, 600))
def main(sensors: int, signal: str, seconds: int) -> None:
    scenario = Scenario(signal, seconds, False, 1, None, False, False, 0)
    with installation(scenario, sensors, quietly) as rig, ThreadPoolExecutor(1) as thread:
        key, serials = admit_fallers()
        rig.warm_up()
        acting = thread.submit(act_falls, rig.load.url, key, serials, seconds)
        asyncio.run(rig.load.run(seconds))
        click.echo(f"seconds from impact to alert: {np.round(acting.result(), 1).tolist()}")
        click.echo(f"batches by answer: {dict(rig.load.answers)}")
        click.echo(
            f"the others' p99: {np.percentile(rig.load.shown_ms, 99, axis=0)[1] / 1e3:.0f} s"
        )


if __name__ == "__main__":
    main()
