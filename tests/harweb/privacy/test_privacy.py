"""Who may not see a resident, and what is left of one who was erased."""

import os
import subprocess
import sys
from datetime import timedelta

from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from devices.models import ReadingBatch
from harweb.access import staff
from harweb.integrations import feed
from harweb.integrations.models import WebhookDelivery
from harweb.privacy.erasure import erase
from harweb.records.models import AuditEntry
from harweb.residents import admissions
from tests.home import NIGHT, Home, acted, later

# It ends as a server does whose threads never close their connections, which leaves the log.
ERASE = """
import os, django
django.setup()
from harweb.core import startup
from harweb.privacy import retention
from harweb.privacy.erasure import erase
from harweb.residents import admissions
from tests.home import Home, acted, later
from devices.models import ReadingBatch
startup.migrate()
home = Home()
home.post(home.sensor("imu"), acted([("lying", 300)], later(0), "imu"), now=later(300))
ReadingBatch.objects.update(pending=False, values=bytes(5_000_000))
retention.expire(now=later(hours=24 * 31))
home.resident("Stays Here", signal=None)
resident = home.resident("Zdenka Quist", signal=None)
admissions.rename(resident, "Zdenka Secret", "")
admissions.discharge(resident, now=later(0))
erase(resident, resident.name, by=home.nurse, now=later(1))
os._exit(0)
"""


def test_sqlites_files_hold_no_erased_name_and_give_back_the_room_of_expired_samples(tmp_path):
    own = {"HARWEB_DATA_DIR": str(tmp_path), "DJANGO_SETTINGS_MODULE": "harweb.settings"}
    env = os.environ | own | {"DATABASE_URL": ""}
    subprocess.run([sys.executable, "-c", ERASE], env=env, check=True)

    stored = b"".join(file.read_bytes() for file in tmp_path.glob("harweb.sqlite3*"))
    assert b"Stays Here" in stored
    assert b"Erased a resident" in stored
    assert b"Zdenka" not in stored
    assert len(stored) < 4_000_000


def test_every_ward_that_had_a_resident_is_told_of_their_erasure(home):
    oak, elm, resident = Home("Oak"), Home("Elm"), home.resident(signal=None)
    for one in (home, oak, elm):
        one.ward.webhooks.create(name=one.ward.name, url="https://a.invalid/")
    admissions.move(resident, oak.room(), now=later(0))
    admissions.discharge(resident, now=later(1))

    erase(resident, resident.name, by=oak.nurse, now=later(2))
    feed.publish(now=later(3))

    told = WebhookDelivery.objects.values_list("webhook__name", "payload__type")
    assert sorted(told) == [("Linden", "resident.erased"), ("Oak", "resident.erased")]


def test_a_technician_sees_radar_pictures_of_an_empty_room_only_and_a_nurse_is_logged(home, client):
    radar = home.sensor("uwb", room=(room := home.room()))
    for start in (NIGHT, later(hours=1)):
        home.post(radar, acted([("walking", 4)], start, "uwb"), now=start + timedelta(seconds=5))
    assert ReadingBatch.objects.count() == 2
    residents = [admissions.admit(name, room, at=later(60)) for name in ("One", "Two")]
    url, occupied = reverse("clips", args=[radar.pk]), f"{later(hours=1).timestamp():.0f}"

    client.force_login(home.staff("technician"))
    page = client.get(url, {"at": occupied})
    assert [start for start, _ in page.context["clips"]] == [page.context["chosen"][0]]
    assert page.context["chosen"][0] < later(60)
    assert "for care staff only" in page.text
    client.force_login(home.nurse)
    client.get(url, {"at": occupied})

    viewed = AuditEntry.objects.filter(kind="view").values_list("by", "resident")
    assert sorted(viewed) == [(home.nurse.pk, resident.pk) for resident in residents]


def test_the_old_wards_manager_learns_nothing_of_a_resident_after_their_move(home, client):
    oak, resident, both = Home("Oak"), home.resident("Old Name"), home.staff("manager")
    both.memberships.create(ward=oak.ward)
    client.force_login(both)
    client.post(reverse("move", args=[resident.pk]), {"room": oak.room().pk})
    moved = AuditEntry.objects.first()
    client.post(reverse("rename", args=[resident.pk]), {"name": "New Name"})
    client.post(reverse("stay", args=[resident.pk]), {"sensor": oak.sensor().pk})
    for name in ("resident", "with_them", "resume", "discharge"):
        getattr(client, "get" if name == "resident" else "post")(reverse(name, args=[resident.pk]))
    for row in client.get("/api/v1/assignments/").json()["results"]:
        client.get(f"/api/v1/assignments/{row['id']}/")

    client.force_login(home.staff("manager"))

    seen = client.get("/api/v1/audit/").json()["results"]
    assert AuditEntry.objects.filter(pk__gt=moved.pk, resident=resident).count() > 4
    assert [e for e in seen if e["id"] > moved.pk and (e["resident"] or e["ward"])] == []
    assert [e for e in seen if e["resident"] == resident.pk]
    assert "New Name" not in client.get(reverse("audit"), {"csv": 1}).text


def test_closing_an_account_ends_its_links_and_sessions_even_once_it_is_reopened(home, client):
    member, now = home.nurse.memberships.get(), timezone.now()
    by, signed_in = {"by": home.staff("manager"), "now": now}, Client()
    signed_in.force_login(home.nurse)
    member.user.refresh_from_db()
    opened = client.get(link := staff.password_link(member, "", **by)).url
    password = dict.fromkeys(["new_password1", "new_password2"], "a long enough phrase")

    for active in (False, True):
        staff.set_active(member, active, **by)
        assert not client.post(opened, password).context["validlink"]
        assert not Client().get(link).context["validlink"]

    assert not get_user(client).is_authenticated
    assert not get_user(signed_in).is_authenticated
    client.post(client.get(staff.password_link(member, "", **by)).url, password)
    assert get_user(client) == home.nurse
