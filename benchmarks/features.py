"""Time each feature through each way in, on a small and a large simulated input.

    python benchmarks/features.py [ward] [phone] [backup] [files] [--wards 4] [--size small]

It prints Markdown tables. Each figure is the time by the clock, with processor time in brackets.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import click
import simulated_files

from harweb.bench import processes
from harweb.core import startup

PARTS = ("ward", "phone", "backup", "files")
# Lighthouse's slow phone.
SLOW_4G = {"latency": 150, "downloadThroughput": 1.6e6 / 8, "uploadThroughput": 7.5e5 / 8}
SLOWER_CPU = 4


class Size(NamedTuple):
    name: str
    residents: int
    days: int
    list_rows: int
    logged_minutes: int
    worn_minutes: int
    people: int
    room_days: int
    metered_minutes: int


SIZES = (
    Size("small", 5, 7, 10, 1, 1, 2, 1, 1),
    Size("large", 25, 365, 500, 600, 1440, 20, 365, 60),
)


def cpu_s():
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(used.ru_utime + used.ru_stime for used in map(resource.getrusage, whose))


def timed(work):
    """Return the seconds that ``work`` took by the clock, and of processor time."""
    wall, cpu = time.perf_counter(), cpu_s()
    work()
    return time.perf_counter() - wall, cpu_s() - cpu


def apart(work, *arguments):
    """Run it in a new process, which has not loaded harweb's methods or opened a database."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def harweb(*words):
    run = [sys.executable, "-m", "harweb", *map(str, words)]
    done = subprocess.run(run, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        raise click.ClickException(f"harweb {words[0]} failed: {done.stderr.decode()}")


def signed_in(home, size=None, wards=1):
    """Return a manager's client, having filled the home if it is new."""
    os.environ["HARWEB_DATA_DIR"] = str(home)
    startup.set_up_django()
    startup.migrate()
    import simulated_home
    from django.test import Client

    from harweb.accounts.models import User

    if not User.objects.exists():
        simulated_home.fill(wards, size.residents, size.days)
    (client := Client(SERVER_NAME="localhost")).force_login(User.objects.get(username="manager"))
    return client


def session_key(home, size, wards):
    return signed_in(home, size, wards).session.session_key


def time_ward(home, size, logger_file):
    """Return, for each feature and way in, the slowest of its requests."""
    client = signed_in(home)
    from django.core.cache import cache
    from ward_requests import Post, requests

    def once(request):
        ask = partial(client.get, request)
        if isinstance(request, Post):
            kind = {"content_type": "application/json"} if request.as_json else {}
            ask = partial(client.post, request.url, request.body(), **kind)

        def answered():
            answer = ask()
            # A form that is refused comes back with 200.
            if answer.status_code >= 400 or b'class="errorlist' in answer.getvalue():
                raise click.ClickException(f"{request} was refused with {answer.status_code}.")

        cache.clear()
        return timed(answered)

    def usual(request):
        times = [once(request)]
        times += [once(request) for _ in range(2 if times[0][1] < 1 else 0)]
        return tuple(map(statistics.median, zip(*times, strict=True)))

    client.get("/")
    found = {}
    for feature, *ways in requests(size.days, logger_file, size.list_rows):
        for way, own in zip(("Page", "API"), ways, strict=True):
            if own:
                found[feature, way] = max(map(usual, own))
    return found


def time_phone(folder, key):
    """Return, for each page, when it can be used and when a chart is drawn, and the bytes sent."""
    from playwright.sync_api import sync_playwright

    pages = {
        "Board": ("/wards/1/", {"works": "#tiles > li"}),
        "Trends": (
            "/residents/1/trends/",
            {"works": "body.ready", "sketched": ".sketch", "drawn": ".main-svg"},
        ),
    }
    found, web = {}, processes.Web(folder, {"HARWEB_DATA_DIR": str(folder / "home")})
    with web, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=processes.find_program("chromium"))
        web.wait()
        for name, (path, signs) in pages.items():
            screen = {"viewport": {"width": 390, "height": 844}, "is_mobile": True}
            with closing(browser.new_context(**screen, has_touch=True)) as phone:
                phone.add_cookies([{"name": "sessionid", "value": key, "url": web.url}])
                for visit in ("first visit", "second visit"):
                    for what, value in visit_slowly(phone, web.url + path, signs).items():
                        found[f"{name}, {visit}", what] = value
    return found


def visit_slowly(phone, url, signs):
    page, sizes = phone.new_page(), []
    # The page's own scripts have run by then.
    page.add_init_script(
        "addEventListener('DOMContentLoaded', () => document.body.classList.add('ready'))"
    )
    tools = phone.new_cdp_session(page)
    tools.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    tools.send("Network.enable")
    tools.send("Network.emulateNetworkConditions", {"offline": False, **SLOW_4G})
    tools.send("Emulation.setCPUThrottlingRate", {"rate": SLOWER_CPU})
    start, found = time.perf_counter(), {}
    page.goto(url, wait_until="commit")
    for sign, selector in signs.items():
        if sign == "drawn":
            page.evaluate("document.querySelector('.chart').click()")
        page.wait_for_selector(selector, state="attached", timeout=300_000)
        found[f"{sign.capitalize()}, s"] = time.perf_counter() - start
    page.close()
    return found | {"MB": sum(sizes) / 1e6}


def time_backup(folder, home):
    file = folder / "backup.zip"
    commands = {
        "`backup`": ("backup", "--data-dir", home, file),
        "`restore`": ("restore", "--data-dir", folder / "restored", file),
    }
    return {(name, "Command"): timed(partial(harweb, *words)) for name, words in commands.items()}


def time_home(folder, size, wards, parts):
    """Return a manager's session, the ward's timings and the backup's."""
    key = apart(session_key, home := folder / "home", size, wards)
    backups = time_backup(folder, home) if "backup" in parts else {}
    ward = apart(time_ward, home, size, folder / "logger.csv") if "ward" in parts else {}
    return key, ward, backups


def in_python(verb, method, form, path, **options):
    from harweb import research

    recordings = research.load(form, path, labels=verb != "predict")
    if verb == "predict":
        research.load_model(method).predict(recordings)
    else:
        getattr(research, verb)(method, recordings, **options)


def with_pandas(path):
    import pandas as pd

    return timed(partial(pd.read_csv, path))


def time_files(folder, size):
    worn = simulated_files.wearable(folder / "worn.csv", size.worn_minutes)
    wearers = simulated_files.wearers(folder / "wearers", size.people, minutes=2)
    tags = simulated_files.tags(folder / "tags", size.people, minutes=5)
    clips = simulated_files.radar_clips(folder / "clips", size.people)
    room = simulated_files.room(folder / "room", size.room_days)
    meter = simulated_files.meter(folder / "meter.csv", size.metered_minutes)
    imu, rfid, uwb = (folder / f"{method}.harweb" for method in ("imu", "rfid", "uwb"))
    commands = {
        "`train` imu": ("imu-csv", wearers, "--method", "imu", "--out", imu),
        "`train` rfid": ("older-people", tags, "--method", "rfid", "--out", rfid),
        "`train` uwb": ("uwb-npy", clips, "--method", "uwb", "--out", uwb),
        "`evaluate` rfid": ("older-people", tags, "--method", "rfid", "--folds", 2),
        "`predict` rfid": ("older-people", tags, "--model", rfid),
        "`predict` uwb": ("uwb-npy", clips, "--model", uwb),
        "`predict` whereabouts": ("events-csv", room, "--method", "whereabouts"),
        "`power`": ("power-csv", meter, "--nominal-volts", 230),
        "`convert`": ("imu-csv", folder / "logger.csv"),
        "`gait`": ("imu-csv", worn),
        "`predict` imu, trained": ("imu-csv", worn, "--model", imu),
        "`predict` imu, untrained": ("imu-csv", worn, "--method", "imu"),
        "`predict` falls": ("imu-csv", worn, "--method", "falls"),
    }
    calls = {
        "`train` rfid": partial(in_python, "train", "rfid", "older-people", tags),
        "`evaluate` rfid": partial(in_python, "evaluate", "rfid", "older-people", tags, folds=2),
        "`predict` rfid": partial(in_python, "predict", rfid, "older-people", tags),
        "`predict` imu, trained": partial(in_python, "predict", imu, "imu-csv", worn),
    }
    found = {}
    for name, words in commands.items():
        found[name, "Command"] = timed(partial(harweb, name.split("`")[1], "--format", *words))
        if name in calls:
            found[name, "Python"] = apart(timed, calls[name])
    return found | {("pandas, reading that file", "Python"): apart(with_pandas, worn)}


def print_table(title, by_size, show):
    """``by_size`` has, for each size, a figure by its row and its way in."""
    cells = defaultdict(dict)
    ways = dict.fromkeys(way for figures in by_size.values() for _, way in figures)
    for size, figures in by_size.items():
        for (row, way), figure in figures.items():
            cells[row][way, size] = show(figure)
    columns = [(way, size) for way in ways for size in by_size]
    click.echo(f"\n| {title} | {' | '.join(f'{way}: {size}' for way, size in columns)} |")
    click.echo("|---" * (1 + len(columns)) + "|")
    for row, own in cells.items():
        click.echo(f"| {row} | {' | '.join(own.get(column, '') for column in columns)} |")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--wards", default=1, help="How many wards each home has.")
@click.option("--size", "only", type=click.Choice([size.name for size in SIZES]))
def main(parts, wards, only):
    for name in [name for name in os.environ if name.startswith(processes.SETTINGS)]:
        del os.environ[name]
    parts, sizes = set(parts or PARTS), [size for size in SIZES if only in (None, size.name)]
    ward, phone, commands = ({size.name: {} for size in sizes} for _ in range(3))
    with tempfile.TemporaryDirectory() as scratch:
        jobs, keys = {}, {}
        # Two at a time, the longest first. Nothing else runs beside the phone.
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            for size in reversed(sizes):
                (folder := Path(scratch) / size.name).mkdir()
                simulated_files.wearable(folder / "logger.csv", size.logged_minutes)
                if "files" in parts:
                    jobs[size.name, "files"] = pool.submit(time_files, folder, size)
                if parts - {"files"}:
                    jobs[size.name, "home"] = pool.submit(time_home, folder, size, wards, parts)
            for (name, what), job in jobs.items():
                click.echo(f"Timing the {name} {what}", err=True)
                if what == "files":
                    commands[name] |= job.result()
                else:
                    keys[name], ward[name], backups = job.result()
                    commands[name] |= backups
        for name, key in keys.items() if "phone" in parts else ():
            phone[name] = time_phone(Path(scratch) / name, key)
    for title, figures, show in (
        ("A ward, ms", ward, lambda own: f"{1000 * own[0]:,.0f} ({1000 * own[1]:,.0f})"),
        ("A slow phone", phone, "{:.1f}".format),
        ("Files, s", commands, lambda own: f"{own[0]:.1f} ({own[1]:.1f})"),
    ):
        if any(figures.values()):
            print_table(title, figures, show)


if __name__ == "__main__":
    main()
