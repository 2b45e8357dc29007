import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from harweb.bench import processes
from tests.live.acting import until
from tests.live.test_research_guide import guide_code

CHECKOUT = Path(__file__).parents[2]
LISTS = ("residents", "rooms", "sensors", "episodes", "alerts", "faults", "models")


def opened(demo, folder):
    demo.is_ready = (folder / "demo.json").exists
    demo.wait()
    access = json.loads((folder / "demo.json").read_text())
    api = httpx.Client(
        base_url=f"{access['url']}/api/v1/",
        headers={"Authorization": f"Bearer {access['api_token']}"},
        timeout=60,
    )
    return access, api


def open_alerts(api, kind):
    return api.get("alerts/", params={"kind": kind, "state": "open"}).json()["results"]


@pytest.fixture
def installed(tmp_path):
    """Return the harweb command of a wheel, installed outside the checkout.

    Its dependencies are borrowed from this environment, which saves downloading them again.
    """
    run = lambda *words: subprocess.run(words, check=True, capture_output=True, cwd=tmp_path)  # noqa: E731
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    [site] = tmp_path.glob("venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return shutil.which("harweb", path=python.parent)


def test_the_demo_from_a_wheel_is_styled_raises_alerts_and_acts_on_its_buttons(
    installed, tmp_path, browser_of
):
    folder = tmp_path / "demo"
    words = [installed, "demo", "--port", 0, "--data-dir", folder]
    # The demo must not so much as look at a real home's database.
    env = {
        "DATABASE_URL": f"postgres://nobody@127.0.0.1:{processes.free_port()}/none",
        "HOME": str(tmp_path),
    }
    with processes.Process(words, tmp_path / "log", cwd=tmp_path, env=env) as demo:
        access, api = opened(demo, folder)
        assert {file.stat().st_mode & 0o777 for file in folder.glob("*.*")} == {0o600}
        assert all(api.get(f"{name}/").is_success for name in LISTS)
        residents = api.get("residents/").json()["results"]
        assert [resident["simulated"] for resident in residents] == [True] * 12

        page, nurse = browser_of(None, access["url"]), access["users"]["caregiver"]
        page.goto("/")
        page.get_by_label("Username").fill(nurse["username"])
        page.get_by_label("Password").fill(nurse["password"])
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".tile").first).to_have_css("border-radius", "12px")
        expect(page.locator(".tile", has_text="Simulated")).to_have_count(12)
        until(lambda: open_alerts(api, "bed_exit"))
        page.get_by_role("button", name="A fall").click()
        expect(page.locator(".card[data-kind=fall]")).to_be_visible()
        expect(page.locator(".tile", has_text="Room sensors")).to_have_count(4)
        for button, kind in (("A call", "call"), ("Long in the bathroom", "long_in_bathroom")):
            page.get_by_role("button", name=button, exact=True).click()
            until(lambda kind=kind: open_alerts(api, kind), 60)

        page.locator(".tile-name").first.click()
        page.get_by_role("link", name="The day before").click()
        expect(page.locator("#day .ytick", has_text="Lying")).to_be_visible()
        said = demo.log.read_text()
        demo.child.terminate()
        demo.child.wait(60)
    assert "missed a beat" not in demo.log.read_text().removeprefix(said)
    assert "Traceback" not in demo.log.read_text()


@pytest.mark.long
def test_the_research_guide_works_from_a_wheel_on_the_demo(installed, dataset, tmp_path):
    (tmp_path / "DATA").mkdir()
    (tmp_path / "DATA/hapt").symlink_to(dataset("hapt"))
    words = [installed, "demo", "--port", 0, "--data-dir", "demo"]
    env = {"HOME": str(tmp_path), "PYTHONPATH": ""}
    code = f"{guide_code()}\nassert {str(tmp_path)!r} in research.__file__"

    with processes.Process(words, tmp_path / "log", cwd=tmp_path, env=env) as demo:
        _, api = opened(demo, tmp_path / "demo")
        python = Path(installed).with_name("python")
        subprocess.run([python, "-I", "-c", code], cwd=tmp_path, check=True)
        mine = api.get("models/").json()["results"][0]

        def is_deciding():
            episodes = api.get("episodes/").json()["results"]
            return any(episode["model"] == mine["id"] for episode in episodes)

        until(is_deciding, 120)

    assert mine["method"] == "custom-imu"
    assert "Traceback" not in demo.log.read_text()


@pytest.mark.long
def test_the_demo_replays_real_trials_that_its_model_never_saw(dataset, tmp_path):
    trials, folder = dataset("older-people") / "S2_Dataset", tmp_path / "demo"
    words = ["demo", "--port", 0, "--data-dir", folder, "--recordings", trials, "--speed", 5]

    with processes.harweb(*words, log=tmp_path / "log", env={}) as demo:
        _, api = opened(demo, folder)
        [model] = api.get("models/").json()["results"]
        shown = api.get("sensors/").json()["results"]
        until(lambda: open_alerts(api, "bed_exit"), 90)

    assert not model["simulated"]
    assert model["trained_on"]["recordings"] + len(shown) == 27


def test_the_demo_refuses_a_folder_of_real_data(tmp_path):
    (tmp_path / "harweb.sqlite3").write_bytes(b"kept")

    with processes.harweb(
        "demo", "--port", 0, "--data-dir", tmp_path, log=tmp_path / "log", env={}
    ) as demo:
        assert demo.child.wait(120) == 2

    assert (tmp_path / "harweb.sqlite3").read_bytes() == b"kept"
