"""What staff and other systems ask of a ward, through its pages and its API."""

from datetime import timedelta
from itertools import count
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from harweb.alerts.models import Alert
from harweb.api.urls import router
from recognition.models import Resident


class Post(NamedTuple):
    url: str
    body: object = dict
    """A function that gives a new body each time, since a repeat is only answered again."""
    as_json: bool = False


def requests(days, logger_file, list_rows):
    """Return each feature's name, its pages, and its calls of the API."""
    resident = Resident.objects.earliest("pk")
    ward, numbers = resident.ward_id, count()
    fall = resident.alerts.filter(fall_record__isnull=False).first()
    period = f"?first={timezone.localdate() - timedelta(days)}"
    of_ward, of_resident = f"/api/v1/wards/{ward}/", f"/api/v1/residents/{resident.pk}/"
    unlisted = [prefix for prefix, _, _ in router.registry]

    def wards(names, query=""):
        return [reverse(name, args=[ward]) + query for name in names.split()]

    def theirs(names, query=""):
        return [reverse(name, args=[resident.pk]) + query for name in names.split()]

    def lists(prefixes):
        unlisted[:] = [prefix for prefix in unlisted if prefix not in prefixes.split()]
        return [f"/api/v1/{prefix}/" for prefix in prefixes.split()]

    def note():
        return {"resident": resident.pk, "text": f"Slept well, {next(numbers)}."}

    def a_list():
        rows = (f"New {next(numbers)},N{n},{1000 + n}\n" for n in range(list_rows))
        return {"file": SimpleUploadedFile("list.csv", f"Name,ID,Room\n{''.join(rows)}".encode())}

    def a_logger_file():
        # A file is taken only once, so each is the same with another last row.
        content = logger_file.read_bytes()
        time_s = float(content[-200:].splitlines()[-1].partition(b",")[0]) + 0.02
        content += f"{time_s:.2f},{next(numbers) / 1e4},0,1,0,0,0\n".encode()
        began = f"{timezone.localtime() - timedelta(2):%Y-%m-%dT%H:%M}"
        form = {"resident": resident.pk, "placement": "waist", "started_at": began}
        return {"file": SimpleUploadedFile("logger.csv", content), **form}

    parts = ("falls", "rounds", "alerts", "sensors")
    last_page = f"?page={Alert.objects.filter(ward=ward).count() // 50}"
    fhir = ("Patient", "Observation", f"Observation?patient={resident.pk}&code=activity")
    return [
        ("Board", wards("board"), [f"{of_ward}board/"]),
        ("Rounds", wards("rounds"), [f"{of_ward}rounds/", *lists("rounds checks")]),
        (
            "Read and write notes",
            [*theirs("notes"), Post(*theirs("notes"), note)],
            [*lists("notes"), Post("/api/v1/notes/", note, as_json=True)],
        ),
        ("Handover", wards("handover"), [f"{of_ward}handover/"]),
        (
            "Alerts: first page, last page, search",
            [url for query in ("", last_page, "?q=nothing") for url in wards("alerts", query)],
            lists("alerts"),
        ),
        (
            "A fall and its record",
            [reverse(name, args=[fall.pk]) for name in ("alert", "fall_record")],
            [f"/api/v1/alerts/{fall.pk}/incident/", *lists("fall-records fall-actions")],
        ),
        (
            "Residents, stays and care plans",
            [*wards("residents"), *theirs("care_plan stay agreement")],
            [f"{of_resident}plan/", *lists("residents stays agreements")],
        ),
        (
            "Timeline and days",
            theirs("resident timeline days"),
            [f"{of_resident}timeline/", *lists("episodes days")],
        ),
        (
            "Trends, whole period",
            [*wards("ward_trends"), *theirs("trends", period), *theirs("trends", f"{period}&csv")],
            lists("nights mobility"),
        ),
        (
            "Ward reports, whole period",
            [url for part in parts for url in wards("reports", f"{period}&part={part}")],
            [f"{of_ward}report/{period}"],
        ),
        ("Inspection pack", theirs("pack", period), [f"{of_resident}report/{period}"]),
        (
            "Audit log, with search",
            [reverse("audit") + query for query in ("", "?q=resident+2", "?q=nothing")],
            lists("audit"),
        ),
        ("Event feed and FHIR", [], ["/api/v1/events/", *(f"/api/v1/fhir/{q}" for q in fhir)]),
        (
            "Devices, models, staff and the rest",
            wards("devices models reach staff webhooks shift"),
            lists(" ".join(unlisted)),
        ),
        ("Export a resident", [Post(*theirs("export_resident"))], [Post(f"{of_resident}export/")]),
        (
            "Preview a list",
            [Post(*wards("import_list"), a_list)],
            [Post(f"{of_ward}import/", a_list)],
        ),
        (
            "Upload a logger's file",
            [Post(*theirs("logger_files"), a_logger_file)],
            [Post("/api/v1/logger-files/", a_logger_file)],
        ),
    ]
