"""Whichever way a change is asked for, its entry says who made it and what it touched."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from harweb.accounts.models import User
from harweb.records.models import AuditEntry
from tests.harweb.access.furnished import NAME, furnished
from tests.harweb.access.routes import ROUTES
from tests.harweb.access.test_routes import OURS, address, stored
from tests.harweb.dashboard import pseudo

NOTE = f"About {NAME}"


def bodies(home):
    """Return what to send to each route that needs more than a bare POST or DELETE."""
    ids, spare, room = home.ids, home.sensor(), home.room().pk
    now = timezone.localtime().replace(tzinfo=None, microsecond=0)
    earlier = {"start": now - timedelta(minutes=9), "end": now - timedelta(minutes=8)}
    in_ward, fall = {"ward": ids["ward"], "name": "New"}, {"at": earlier["start"], "note": NOTE}
    contact = {"address": "a@example.org", "minutes": 1, "after_s": 60, "lowest_priority": "low"}
    version = {"rooms": [ids["room"]], "shadow": ""}
    alike = {
        "admit api:resident-list": {"name": NAME, "room": room},
        "rename api:resident-detail": {"name": f"{NAME} II"},
        "move api:resident-move": {"room": room},
        "stay api:resident-assign": {"sensor": spare.pk},
        "resident api:resident-correct": earlier | {"activity": "walking"},
        "missed_fall api:resident-missed-fall": fall,
        "api:alert-resolve": {"outcome": "real", "note": NOTE},
        "teach api:room-teach": {"sensor": ids["sensor"], "activity": "lying"},
        "schedule api:ward-schedule": {"every_days": 1, "at": "03:00"},
        "train_method api:trainingrun-list": in_ward
        | {"room": room, "signal": "rfid", "method": "rfid"},
        "model api:modelversion-shadow": version,
        "new_ward": {"name": "New", "rooms": "1-3"},
        "api:ward-list api:room-list add_station api:station-list": in_ward,
        "add_gateway api:gateway-list edit_gateway api:gateway-detail": in_ward,
        "add_contact api:contact-list": in_ward | contact,
        "add_webhook api:webhook-list heartbeat": in_ward | {"url": "https://a.invalid/"},
        "swap_sensor api:sensor-swap api:gateway-swap": {"serial": spare.serial},
        "api:gateway-maintenance": {"minutes": 30, "note": NOTE},
        "amend_stay api:stay-amend": {"started_at": earlier["start"], "reason": NOTE},
        "void_admission api:stay-void": {"reason": NOTE},
        "api:check-list": {"resident": ids["resident"], "note": NOTE},
        "notes correct_note api:note-list api:note-correct": {
            "resident": ids["resident"],
            "text": NOTE,
        },
        "void_check api:check-void": {"reason": NOTE},
        "stop_observations api:fallrecord-stop-observing": {"reason": NOTE},
        "fall_record api:fallrecord-detail": {"account": NOTE},
        "add_fall_action api:fallrecord-add-action": {"text": NOTE, "owner": NAME},
        "api:ward-observation-plan": {"steps": [{"every_minutes": 20, "until_hours": 3}]},
        "api:resident-agreement": {
            "monitoring": True,
            "reason": NOTE,
            "basis": "resident",
            "decided_by": NAME,
            "review_on": "2199-01-01",
        },
        "api:fault-note": {"note": NOTE},
        "api:membership-language": {"language": "de"},
        "api:fault-assign": {"username": None},
        "start_drill api:commissioning-list": {"sensor": ids["sensor"], "room": ids["room"]},
    }
    return {name: body for names, body in alike.items() for name in names.split()}


def test_every_change_has_an_english_entry_by_whoever_made_it_that_names_no_resident(
    db, client, monkeypatch
):
    home = furnished()
    client.force_login(admin := home.staff("administrator"))
    User.objects.filter(pk=admin.pk).update(language="de")
    pseudo.take_over("de", monkeypatch)
    translated = []
    sent, changed = bodies(home), set()
    before, last = stored(), AuditEntry.objects.first().pk

    for name, params in (route for route in OURS if route[0] in ROUTES.keys() - {"demo_cue"}):
        is_api = name.startswith("api:")
        how = {"content_type": "application/json"} if is_api else {}
        for method in ("post", "patch", "delete") if is_api else ("post",):
            with transaction.atomic():
                url = address(name, params, home.ids)
                answer = getattr(client, method)(url, sent.get(name, {}), **how)
                if answer.status_code < 400 and stored() != before:
                    entries = AuditEntry.objects.filter(pk__gt=last)
                    assert {entry.by for entry in entries} == {admin}, name
                    assert all(entry.subject or name == "heartbeat" for entry in entries), name
                    assert not [entry for entry in entries if NAME in entry.text], name
                    translated += [e.text for e in entries if pseudo.is_pseudo(e.text + e.subject)]
                    changed.add(name)
                transaction.set_rollback(True)

    assert translated == []
    assert sent.keys() - changed == set()
    assert len(changed) > len(sent) + 20


@pytest.mark.parametrize(
    ("page", "sent", "text"),
    [
        (
            "integrations_allowednetwork_add",
            {"network": "192.168.4.0/24", "reason": "Nurse call"},
            "Setup: Added the allowed network 192.168.4.0/24",
        ),
        (
            "devices_gateway_changelist",
            {"action": "revoke_key", "confirmed": ""},
            "Linden gateway: Key revoked",
        ),
        (
            "devices_gateway_changelist",
            {"action": "delete_selected", "post": "yes"},
            "Setup: Deleted the gateway Linden gateway",
        ),
    ],
)
def test_a_change_under_setup_names_what_it_touched(home, client, page, sent, text):
    client.force_login(admin := home.staff("administrator"))

    client.post(reverse(f"admin:{page}"), sent | {"_selected_action": home.gateway.pk})

    assert AuditEntry.objects.values_list("by", "text").first() == (admin.pk, text)
