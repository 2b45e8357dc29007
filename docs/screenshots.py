"""Make the manual's screenshots from a running demo: python docs/screenshots.py DEMO_DATA_DIR."""

import json
import shutil
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, ViewportSize, sync_playwright

WIDE: ViewportSize = {"width": 1280, "height": 800}
WALL: ViewportSize = {"width": 1920, "height": 900}
LOW: ViewportSize = {"width": 1280, "height": 520}
PHONE: ViewportSize = {"width": 390, "height": 760}
PICTURES = {
    "getting-started": ("/wards/{ward}/start/", WIDE),
    "find-devices": ("/wards/{ward}/devices/find/", {"width": 1280, "height": 400}),
    "devices": ("/wards/{ward}/devices/", WIDE),
    "escalation": ("/wards/{ward}/escalation/", WIDE),
    "reports": ("/wards/{ward}/reports/", WIDE),
    "care-plan": ("/residents/{resident}/plan/", WIDE),
    "trends": ("/residents/{resident}/trends/", {"width": 1280, "height": 1100}),
    "fall": ("/alerts/{fall}/", WIDE),
    "agreement": ("/residents/{resident}/agreement/", WIDE),
    "import": ("/wards/{ward}/import/", LOW),
    "models": ("/models/wards/{ward}/", WIDE),
    "rounds": ("/wards/{ward}/rounds/", PHONE),
    "my-shift": ("/wards/{ward}/shift/", PHONE),
}


def save(page: Page, name: str) -> None:
    # Live data and charts arrive after the page has loaded.
    page.wait_for_timeout(2000)
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(method=Image.Quantize.FASTOCTREE)
    small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


def main(folder: Path) -> None:
    demo = json.loads((folder / "demo.json").read_text())
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--autoplay-policy=no-user-gesture-required"],
        )
        page = browser.new_page(base_url=demo["url"], viewport=WALL)
        token = {"Authorization": f"Bearer {demo['api_token']}"}

        def listed(name: str) -> list[dict]:
            return page.request.get(f"/api/v1/{name}/?limit=1000", headers=token).json()["results"]

        residents = listed("residents")
        if not all(resident["simulated"] for resident in residents):
            sys.exit("The manual shows only simulated residents. Start a demo with no recordings.")
        ids = {
            "ward": listed("wards")[0]["id"],
            "resident": next(each["id"] for each in residents if "Okafor" in each["name"]),
        }

        # The demo works out its past month in the background, one resident after another.
        while len({night["resident"] for night in listed("nights")}) < len(residents):
            page.wait_for_timeout(2000)

        def sign_in(role: str) -> None:
            page.context.clear_cookies()
            page.goto("/")
            page.get_by_label("Username").fill(role)
            page.get_by_label("Password").fill(demo["users"][role]["password"])
            page.get_by_role("button", name="Sign in").click()

        sign_in("manager")
        # The buttons do nothing until the scripts have run and drawn the tiles.
        page.locator(".tile").first.wait_for()
        for button, kind in (("A fall", "fall"), ("A call", "call")):
            page.get_by_role("button", name=button, exact=True).click()
            page.locator(f".card[data-kind={kind}]").first.wait_for(timeout=40_000)
        page.get_by_text("Watch ").last.wait_for(state="hidden")
        save(page, "board")
        ids["fall"] = next(alert["id"] for alert in listed("alerts") if alert["kind"] == "fall")

        for name, (path, size) in PICTURES.items():
            # An open alert would float over the page.
            for alert in listed("alerts"):
                if alert["state"] == "open":
                    resolve = f"/api/v1/alerts/{alert['id']}/resolve/"
                    page.request.post(resolve, headers=token, data={"outcome": "real"})
            page.set_viewport_size(size)
            page.goto(path.format(**ids))
            save(page, name)

        sign_in("administrator")
        page.set_viewport_size(LOW)
        page.goto("/heartbeat/")
        save(page, "heartbeat")

        added = page.request.post(
            "/api/v1/sensors/phone/", headers=token, data={"ward": ids["ward"]}
        )
        page.set_viewport_size(PHONE)
        page.goto(added.json()["address"])
        # The address holds a key.
        page.locator(".code").evaluate("code => code.textContent = 'https://…/api/v1/phone/…'")
        save(page, "phone")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
