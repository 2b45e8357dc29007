"""Measure the PMU path on loopback, against simulated PMUs and an embedded database.

python benchmarks/power.py throughput   one core, 50 three-phase PMUs at 60 frames a second
python benchmarks/power.py latency      from the PMU's socket to Chromium
"""

import os
import random
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import psutil

from devices.protocols.simulator import SimulatedPmu
from harweb.bench import processes
from harweb.core import startup
from pipeline.power.c37118 import Config
from pipeline.simulation import pmu

CONFIG = Config(1, (pmu.station("Feed", phases="ABC"),), rate=60)


def set_up(stack, count):
    """Return a fresh installation's folder, its environment, a ward, and its PMUs."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    env = {"HARWEB_DATA_DIR": str(folder)}
    for name in ("DATABASE_URL", "REDIS_URL", "HARWEB_SECRET_KEY"):
        os.environ.pop(name, None)
    os.environ.update(env, DJANGO_ALLOW_ASYNC_UNSAFE="true")
    startup.set_up_django()
    startup.migrate()
    from devices.models import Ward

    ward = Ward.objects.create(name="Benchmark")
    pmus = [stack.enter_context(SimulatedPmu(CONFIG)) for _ in range(count)]
    for number, simulated in enumerate(pmus):
        listener = ward.listeners.create(
            name=f"PMU {number}", protocol="pmu_tcp", host="127.0.0.1", port=simulated.port
        )
        ward.circuits.create(
            name=f"Circuit {number}", rated_amps=16, meter="pmu", listener=listener
        )
    return folder, env, ward, pmus


def wait_until_working(ward):
    deadline = time.monotonic() + 120
    while ward.circuits.exclude(state="working").exists():
        if time.monotonic() > deadline:
            raise click.ClickException("The circuits were not heard.")
        time.sleep(0.2)


@click.group()
def main():
    pass


@main.command()
@click.option("--pmus", "count", default=50, type=click.IntRange(1, 200))
@click.option("--seconds", default=30, type=click.IntRange(10, 300))
def throughput(count, seconds):
    with ExitStack() as stack:
        folder, env, ward, pmus = set_up(stack, count)
        listen = stack.enter_context(processes.harweb("listen", log=folder / "log", env=env))
        wait_until_working(ward)
        process = psutil.Process(listen.child.pid)
        for thread in process.threads():
            os.sched_setaffinity(thread.id, {min(os.sched_getaffinity(0))})

        def now():
            return time.monotonic(), sum(process.cpu_times()[:2]), sum(p.sent for p in pmus)

        before = now()
        time.sleep(seconds)
        wall_s, cpu_s, sent = (b - a for a, b in zip(before, now(), strict=True))
        # If the listener had fallen behind, this would wait in its sockets' queues.
        cut_s = time.time()
        for simulated in pmus:
            simulated.set("Feed", "outage")
        time.sleep(5)
        judged = ward.circuits.filter(state="no_power").values_list("changed_at", flat=True)
        delays_s = [moment.timestamp() - cut_s for moment in judged]
        skipped = {name for row in ward.listeners.all() for name in row.counts} - {"frames"}
        print(f"{sent / wall_s:,.0f} frames a second took {cpu_s / wall_s:.0%} of one core")
        print(
            f"Memory: {process.memory_info().rss / 2**20:.0f} MB. Skipped: {skipped or 'nothing'}"
        )
        print(f"Then {len(delays_s)} of {count} outages were judged within {max(delays_s):.2f} s")


@main.command()
@click.option("--rounds", default=10, type=click.IntRange(1, 100))
def latency(rounds):
    from playwright.sync_api import sync_playwright

    with ExitStack() as stack:
        folder, env, ward, [simulated] = set_up(stack, 1)
        from harweb.accounts.models import User

        password = os.urandom(12).hex()
        User.objects.create_superuser("benchmark", None, password)
        web = stack.enter_context(processes.Web(folder, env)).wait()
        wait_until_working(ward)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        context = browser.new_context(base_url=web.url)
        board, tree = context.new_page(), context.new_page()
        board.goto("/login/")
        board.fill("[name=username]", "benchmark")
        board.fill("[name=password]", password)
        board.keyboard.press("Enter")
        board.wait_for_url("**/wards/**")
        tree.goto(f"/wards/{ward.pk}/devices/")
        places = {
            "an alert on the board": (board, ".card[data-sounds=true]"),
            "the supply tree": (tree, "#tree .state:not([data-state=working])"),
        }
        shown = "([found, wanted]) => !!document.querySelector(found) === wanted && Date.now()"
        delays_s = {place: [] for place in places}
        for condition in ["short", "outage"] * rounds:
            time.sleep(random.random())
            began_s = time.time()
            simulated.set("Feed", condition)
            for place, (page, found) in places.items():
                seen = page.wait_for_function(shown, arg=[found, True], polling=20)
                delays_s[place].append(seen.json_value() / 1000 - began_s)
            simulated.set("Feed", "normal")
            for page, found in places.values():
                page.wait_for_function(shown, arg=[found, False], polling=20)
        for place, own in delays_s.items():
            print(f"To {place}: median {statistics.median(own):.2f} s, worst {max(own):.2f} s")


if __name__ == "__main__":
    main()
