"""Shifts, whose phone a browser is, and contacts' hours, through the pages and the API."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest
from django.urls import reverse
from django.utils import timezone

from harweb.alerts import contacts, escalation, messages
from harweb.alerts.models import Contact, Delivery, Shift, Subscription
from harweb.alerts.notifications import subscriptions
from harweb.board.on_shift import shift_state
from harweb.records.models import AuditEntry
from tests.harweb.alerts.raising import open_alerts
from tests.home import NIGHT, Home, later
from tests.push_service import Phone

ENDPOINT = "https://push.example.org/abc"


def post(client, name, body=None, *args):
    return client.post(reverse(f"api:{name}", args=args), body or {}, "application/json")


def subscribe(client, phone=None, **changes):
    return post(client, "subscription-list", (phone or Phone(ENDPOINT)).as_json | changes)


@pytest.fixture
def nurse(client, home):
    client.force_login(home.nurse)
    return home.nurse


def test_starting_twice_is_one_shift_and_each_step_is_in_the_audit_log(client, home, nurse):
    room, ward = home.room(), {"ward": home.ward.pk}

    started = [
        post(client, "shift-list", body).json()
        for body in (ward, ward | {"rooms": [room.pk]}, ward)
    ]
    assert Shift.objects.room_ids_of(nurse, now=timezone.now()) == {room.pk}
    for _ in "12":
        assert post(client, "shift-end", None, started[0]["id"]).json()["ended_at"]

    assert len({shift["id"] for shift in started}) == 1
    assert client.get(reverse("api:shift-list"), {"going_on": True}).json()["results"] == []
    logged = AuditEntry.objects.filter(kind="change", ward=home.ward).order_by("pk")
    assert [e.text for e in logged] == ["Started a shift", "Took the rooms 1", "Ended their shift"]


def test_rooms_of_another_ward_cannot_be_taken(client, home, nurse):
    oak = Home("Oak")
    nurse.memberships.create(ward=oak.ward)

    answer = post(client, "shift-list", {"ward": home.ward.pk, "rooms": [oak.room().pk]})

    assert (answer.status_code, Shift.objects.count()) == (400, 0)


@pytest.mark.parametrize(
    "wrong",
    [
        {"endpoint": "https://127.0.0.1/push"},
        {"endpoint": "file:///push"},
        {"keys": {"p256dh": "B" * 87, "auth": "A" * 22}},
        {"keys": {"p256dh": "ü", "auth": "A"}},
    ],
)
def test_an_address_or_keys_that_cannot_work_are_refused(client, nurse, wrong):
    assert subscribe(client, **wrong).status_code == 400
    assert not Subscription.objects.exists()


def test_a_browser_has_one_subscription_and_a_person_a_limited_number(client, home, nurse):
    phone = Phone(ENDPOINT)
    assert subscribe(client, phone).json() == subscribe(client, phone).json()
    subscribe(client, Phone(f"{ENDPOINT}/renewed"))
    assert Subscription.objects.count() == 1

    for number in range(subscriptions.MOST_EACH):
        client.cookies.pop(subscriptions.COOKIE, None)
        answer = subscribe(client, Phone(f"{ENDPOINT}/{number}"))
    assert (answer.status_code, nurse.subscriptions.count()) == (400, subscriptions.MOST_EACH)
    assert ENDPOINT not in client.get(reverse("api:subscription-list")).text


@pytest.mark.parametrize("signs_out", [True, False])
def test_a_phone_that_changes_hands_stops_being_the_last_holders(client, home, nurse, signs_out):
    ben, phone = home.staff("caregiver", "Ben"), Phone(ENDPOINT)
    ben.set_password("a long password")
    ben.save()
    subscribe(client, phone)
    post(client, "shift-list", {"ward": home.ward.pk})

    if signs_out:
        client.post(reverse("logout"))
        assert not Subscription.objects.exists()
    else:
        del client.cookies["sessionid"]
    client.post(reverse("login"), {"username": ben.username, "password": "a long password"})

    assert not Subscription.objects.exists()
    assert nurse.shifts.get().ended_at
    assert client.get(reverse("api:subscription-browser")).json()["subscription"] is None
    subscribe(client, phone)
    assert Subscription.objects.get().user == ben


def test_signing_out_at_the_desk_leaves_the_phone_and_the_shift_alone(client, home, nurse):
    subscribe(client)
    post(client, "shift-list", {"ward": home.ward.pk})
    del client.cookies[subscriptions.COOKIE]

    client.post(reverse("logout"))

    assert Shift.objects.reachable(timezone.now()).count() == 1


def test_a_phone_that_was_removed_is_no_longer_this_browsers(client, nurse):
    url = reverse("api:subscription-detail", args=[subscribe(client).json()["id"]])

    assert client.delete(url).status_code == 204

    assert client.get(reverse("api:subscription-browser")).json()["subscription"] is None


@pytest.mark.parametrize(
    ("when", "is_on"),
    [
        ("2026-10-23 21:59", False),
        ("2026-10-23 22:00", True),
        ("2026-10-24 06:59", True),
        ("2026-10-24 07:00", False),
        # The clocks go back in this night.
        ("2026-10-25 06:59", True),
        ("2026-10-25 22:30", False),
        ("2026-10-23 03:00", False),
    ],
)
def test_a_night_belongs_to_the_day_on_which_it_begins(when, is_on):
    weekend = Contact(days=[4, 5], hours_from=time(22), hours_until=time(7))
    now = datetime.fromisoformat(when).replace(tzinfo=ZoneInfo("Europe/Berlin"))

    assert weekend.is_on_duty(now) == is_on


def told_at(*minutes):
    for now in (later(minutes=count) for count in minutes):
        contacts.follow_hours(now=now)
        escalation.escalate_due(now=now)
    return list(Delivery.objects.order_by("pk").values_list("to", flat=True))


def add(home, name, begin, end):
    hours = {"hours_from": begin, "hours_until": end}
    contact = Contact(ward=home.ward, name=name, address="a@example.org", after_s=120, **hours)
    contacts.add_contact(contact, by=home.nurse, now=NIGHT)


def test_whoever_comes_on_duty_hears_of_what_is_still_unclaimed(home):
    add(home, "Night", time(22), time(2, 10))
    add(home, "Day", time(2, 10), time(22))
    open_alerts(home, "bed_exit", "medium")

    assert told_at(0, 9) == ["Night"]
    assert told_at(10, 11, 40) == ["Night", "Day", "Day"]


def test_an_alert_in_hours_that_nobody_covers_is_on_the_board_and_is_not_forgotten(home):
    add(home, "Day", time(3), time(22))
    assert "Nobody can be reached now" in shift_state(home.ward.pk, now=NIGHT)["warning"]
    open_alerts(home, "fall", "high")

    assert told_at(0, 59) == []
    assert "Nobody could be reached" in shift_state(home.ward.pk, now=NIGHT)["warning"]
    assert told_at(60) == ["Day"]


def test_a_contacts_hours_can_be_changed_on_its_page_and_in_the_api(client, home):
    add(home, "Night", None, None)
    contact = Contact.objects.get()
    client.force_login(home.staff("manager"))
    form = {"name": "Night", "minutes": 2, "lowest_priority": "low", "days": [5, 4]}
    page, api = (
        reverse(name, args=[contact.pk]) for name in ("edit_contact", "api:contact-detail")
    )

    assert "Give both times" in client.post(page, form | {"hours_from": "22:00"}).text
    client.post(page, form | {"hours_from": "22:00", "hours_until": "07:00"})
    assert "Fri, Sat, 22:00 to 07:00" in client.get(reverse("reach", args=[home.ward.pk])).text
    for wrong in ({"days": []}, {"days": [7]}, {"hours_from": None}):
        assert client.patch(api, wrong, "application/json").status_code == 400
    assert client.patch(api, {"days": [6, 0, 6]}, "application/json").json()["days"] == [0, 6]


def test_the_link_in_a_message_opens_that_alert(home, settings):
    settings.PUBLIC_URL = "https://harweb.example.org"
    [fall] = open_alerts(home, "fall", "high")

    body = messages.about(fall, Contact(ward=home.ward), heard=True).body

    assert body.endswith(f"\nhttps://harweb.example.org/alerts/{fall.pk}/")


def test_a_colleague_can_be_called_only_to_a_claimed_alert(client, home, nurse):
    [fall] = open_alerts(home, "fall", "high")
    assert post(client, "alert-call-colleague", None, fall.pk).status_code == 409
    post(client, "alert-claim", None, fall.pk)

    call = post(client, "alert-call-colleague", None, fall.pk).json()

    assert (call["called_by"], call["room"]) == ("Nurse", fall.room_id)
    assert [card["sounds"] for card in home.cards(timezone.now())] == [True, False]
