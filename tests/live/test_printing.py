"""Print each report to PDF with Chromium, and read back where every word landed."""

import subprocess
from datetime import timedelta
from itertools import combinations
from typing import NamedTuple
from xml.etree import ElementTree

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.reports import days
from harweb.reports.handover import shift_before
from tests import needs
from tests.home import FALLS, Home, later

LONG_WORD = "https://example.org/" + "body_map_" * 30
STORY = "Found beside the bed, and helped up by two of us. No pain, and the family was told. "
CHART_WIDTHS = "[...document.querySelectorAll('.main-svg')].map(svg => svg.clientWidth).join()"
# A4, US Letter, and a height that moves every page break.
PAPERS_MM = [(210, 297), (216, 279), (210, 230)]
MARGIN_MM, POINTS_A_MM = 14, 72 / 25.4


class Word(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float

    def overprints(self, other):
        across = min(self.right, other.right) - max(self.left, other.left)
        down = min(self.bottom, other.bottom) - max(self.top, other.top)
        return across > 1 and down > 3


def sheets_of(pdf):
    """Return the words on each sheet, with their boxes in points."""
    command = [needs.program("pdftotext"), "-bbox", pdf, "-"]
    found = ElementTree.fromstring(subprocess.check_output(command))
    edges = ("xMin", "yMin", "xMax", "yMax")
    return [
        [Word(word.text, *(float(word.get(edge)) for edge in edges)) for word in sheet]
        for sheet in found.iterfind(".//{*}page")
    ]


def last_line(words):
    lowest = max(word.top for word in words)
    return " ".join(word.text for word in words if lowest - word.top < 3)


@pytest.fixture
def home(transactional_db):
    with time_machine.travel(later(hours=6)):
        yield Home()


@pytest.fixture
def reports(home):
    now = timezone.now()
    start, _ = shift_before(now)
    first = home.resident("Annemarie Featherstonehaugh-Cholmondeley", signal="imu")
    others = [home.resident(f"Simulated Resident {n}", signal=None) for n in range(24)]
    ended = home.act(first, FALLS, start + timedelta(minutes=1))
    fall = first.alerts.get(kind="fall")
    actions.resolve_alert(fall.pk, Outcome.REAL, STORY * 8 + LONG_WORD, by=home.nurse, now=ended)
    for n, resident in enumerate([first] * 5 + others[::3], 1):
        at = start + timedelta(minutes=20 * n)
        actions.record_missed_fall(resident, at, STORY * (n % 4), by=home.nurse, now=now)
    for resident in [first, *others]:
        days.bring_up_to_date(resident, now=now)
    return {
        "ward": reverse("reports", args=[home.ward.pk]),
        "pack": reverse("pack", args=[first.pk]),
        "handover": reverse("handover", args=[home.ward.pk]),
        "incident": reverse("alert", args=[fall.pk]),
        "audit": reverse("audit"),
    }


def test_every_report_prints_legibly(home, reports, page_server, browser_of, tmp_path):
    screen = {"viewport": {"width": 1920, "height": 1080}, "color_scheme": "dark"}
    page, faults = browser_of(home.staff("manager"), page_server, **screen), []
    for name, url in reports.items():
        page.goto(url)
        page.wait_for_function("() => !document.querySelector('.chart:not(:has(.main-svg))')")
        chart_widths = page.evaluate(CHART_WIDTHS)
        headings = set(page.locator("main h2, main h3").all_inner_texts())
        for width, height in PAPERS_MM:
            pdf = tmp_path / f"{name}-{height}.pdf"
            page.pdf(path=pdf, width=f"{width}mm", height=f"{height}mm")
            sheets = sheets_of(pdf)
            # Chromium shrinks a page that is too wide, and its title with it.
            if sheets[0][0].bottom - sheets[0][0].top < 17:
                faults.append(f"{pdf.name} is shrunk")
            for number, sheet in enumerate(sheets, 1):
                words = [word for word in sheet if word.top < (height - MARGIN_MM) * POINTS_A_MM]
                where = f"{pdf.name}, sheet {number}"
                if not words:
                    faults.append(f"{where} is blank")
                    continue
                if last_line(words) in headings:
                    faults.append(f"{where} ends with the heading {last_line(words)}")
                if max(word.right for word in words) > (width - MARGIN_MM + 1) * POINTS_A_MM:
                    faults.append(f"{where} runs off the paper")
                if clash := next((p for p in combinations(words, 2) if Word.overprints(*p)), None):
                    faults.append(f"{where} prints {clash[0].text} over {clash[1].text}")
        page.wait_for_function(f"was => {CHART_WIDTHS} == was", arg=chart_widths)

    assert faults == []
