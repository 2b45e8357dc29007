"""What reaches a phone, seen from a push service that decrypts it."""

import io
import zipfile
from threading import Event

import pytest
import time_machine
from django.urls import reverse
from django.utils.translation import get_language

from harweb.alerts import actions, colleagues, shifts
from harweb.alerts.models import Alert, Push, PushKey, Subscription
from harweb.alerts.notifications import paging, wording
from harweb.alerts.transports import web_push
from harweb.integrations.models import AllowedNetwork
from harweb.privacy import erasure, export
from harweb.residents import admissions
from tests.harweb.alerts.night import Night
from tests.harweb.alerts.raising import open_alerts
from tests.home import NIGHT, later
from tests.live.acting import until

FALL = "Fall: Room 1, Linden"


def test_a_fall_is_pushed_repeats_until_it_is_claimed_and_is_then_replaced(night):
    anna, ben = night.on_shift("Anna"), night.on_shift("Ben")
    fall = night.alert()

    night.at(0, 0, 29)
    first = ben.got[-1]
    assert anna.titles == ben.titles == [FALL]
    assert (first.priority, first.headers["Urgency"], first.headers["TTL"]) == (
        "high",
        "high",
        "300",
    )
    assert first.url == reverse("alert", args=[fall.pk])
    assert first.signer == web_push.public_key(PushKey.get())

    night.at(30, 60)
    actions.claim_alert(fall.pk, by=anna.owner, now=later(61))
    night.at(61, 200)
    last = ben.got[-1]
    assert ben.titles == [FALL, FALL, FALL, "Claimed by Anna"]
    assert anna.titles[3:] == ["You have claimed it"]
    assert (last.tag, last.headers["Topic"]) == (first.tag, first.headers["Topic"])
    assert (last.priority, last.claim) == ("", None)
    assert not any("Maria" in push.text or "Secret" in push.text for push in ben.got)

    night.at(61 + 600)
    assert (anna.titles[-1], ben.titles[-1]) == (FALL, FALL)
    assert "claimed, but not resolved" in ben.got[-1].body


def test_an_alert_goes_to_the_nurse_then_to_everyone_and_then_down_the_chain(night):
    night.contact()
    anna, ben = night.on_shift("Anna", [night.maria.stay.room]), night.on_shift("Ben")
    night.alert()

    night.at(0, 29)
    assert (anna.titles, ben.titles, night.told()) == ([FALL], [], [])
    night.at(30, 59)
    assert (ben.titles, night.told()) == ([FALL], [])
    night.at(60)
    assert night.told() == ["On call"]


def test_nobody_waits_for_a_nurse_whose_phone_is_silent_and_the_board_says_who(night):
    contact = night.contact()
    anna, ben = night.on_shift("Anna", [night.maria.stay.room]), night.on_shift("Ben")
    anna.is_online = ben.is_online = False
    night.alert()

    night.at(0, 21)
    assert (ben.titles, night.told()) == ([FALL], [])
    night.at(42)
    assert night.told() == ["On call"]
    assert [one["trouble"] for one in night.board(42)["people"]] == ["can't be reached"] * 2
    assert night.board(42)["warning"] == ""

    contact.note_result("It refused the connection.")
    assert "Nobody could be reached about 1 unclaimed alert" in night.board(42)["warning"]
    ben.is_online = True
    night.at(60)
    assert night.board(60)["warning"] == ""


def test_someone_who_is_off_shift_or_has_lost_the_ward_gets_nothing(night):
    night.contact()
    phones = off, removed, expired, closed, demoted = [night.on_shift(name) for name in "ABCDE"]
    elsewhere = Night(night.service, "Oak").on_shift("F")
    night.alert()
    paging.queue_due(now=NIGHT)
    assert Push.objects.exclude(alert=None).count() == len(phones)

    shifts.end_shift(off.shift, by=off.owner, now=NIGHT)
    removed.owner.memberships.all().delete()
    expired.owner.memberships.update(expires_at=NIGHT)
    closed.owner.is_active, demoted.owner.role = False, "technician"
    closed.owner.save()
    demoted.owner.save()
    before = [phone.tries for phone in (*phones, elsewhere)]
    night.at(0)

    # As in a ward that has no shifts: no screen has sound on, so the first contact hears at once.
    assert night.told() == ["On call"]
    night.at(30)
    assert [phone.tries for phone in (*phones, elsewhere)] == before
    assert not night.ward.shifts.filter(ended_at=None).exists()
    closed.owner.is_active = True
    closed.owner.save()
    assert not closed.owner.subscriptions.usable().exists()


def test_a_shift_that_nobody_ended_ends_by_itself_and_says_so(night):
    anna = night.on_shift("Anna")
    night.alert(at=later(hours=13))

    night.at(13 * 3600, 13 * 3600 + 30)

    assert anna.titles == []
    assert [push.title for push in anna.got[2:]] == ["Your shift has ended by itself"]
    assert night.ward.shifts.get().ended_at == later(-60, hours=13)


def test_an_expired_subscription_is_dropped_and_its_owner_is_told(night, client, mailoutbox):
    anna = night.on_shift("Anna")
    anna.owner.email = "anna@example.org"
    anna.owner.save()
    spare = night.service.phone(anna.owner, later(-30))
    night.at(-30)
    anna.status, anna.tries = 410, 0
    night.alert()

    night.at(0, 1, 30)

    told = "Alerts have stopped on one of your phones"
    assert anna.tries == 1
    assert not Subscription.objects.filter(endpoint=anna.address.endpoint).exists()
    assert [push.title for push in spare.got].count(told) == 1
    assert [(mail.subject, mail.to) for mail in until(lambda: mailoutbox)] == [
        (told, ["anna@example.org"])
    ]
    client.force_login(anna.owner)
    assert "have stopped on this phone" in client.get(reverse("shift", args=[night.ward.pk])).text


def test_a_service_that_asks_for_a_rest_gets_it_while_the_chain_takes_over(night):
    night.contact()
    anna = night.on_shift("Anna")
    anna.status, anna.tries, night.service.headers = 429, 0, {"Retry-After": "20"}
    night.alert()

    night.at(0, 1)
    night.alert("bed_exit", at=later(2))
    night.at(2, 19)
    assert (anna.tries, night.told()[0]) == (1, "On call")

    anna.status = 201
    night.at(20)
    assert anna.titles[0] == FALL
    assert night.board(20)["people"][0]["reachable"]


def test_a_service_that_hangs_holds_up_no_other_phone_and_a_dead_sender_is_replaced(night):
    anna, ben = night.on_shift("Anna"), night.on_shift("Ben")
    free, decrypt = Event(), anna.decrypt
    anna.decrypt = lambda body: free.wait(30) and decrypt(body)
    night.alert()

    with time_machine.travel(NIGHT, tick=False):
        senders = paging.page(now=NIGHT)
        until(lambda: ben.titles and anna.tries == 3)
        assert anna.titles == []
        anna.decrypt = decrypt
        night.at(15)
        assert anna.titles == [FALL]
        free.set()
        for sender in senders:
            sender.join()


def test_an_alert_that_was_answered_while_the_service_was_down_never_rings(night):
    anna = night.on_shift("Anna")
    anna.status = 503
    fall = night.alert()
    night.at(0)

    night.resolve(fall, later(1))
    anna.status = 201
    night.at(1, 60)

    assert anna.titles == ["Resolved by Nurse"]


def test_an_address_that_is_no_longer_allowed_is_not_called(night):
    anna = night.on_shift("Anna")
    AllowedNetwork.objects.all().delete()
    night.alert()

    night.at(0)

    assert anna.titles == []
    assert "private address" in Push.objects.first().error


def test_a_low_alert_rings_once_unless_the_phone_never_showed_it(night):
    anna, ben = night.on_shift("Anna"), night.on_shift("Ben")
    ben.is_online = False
    night.alert("bed_exit", "low")

    night.at(0, 299, 300)

    assert (len(anna.titles), len(ben.titles)) == (1, 2)
    assert anna.got[-1].headers["Urgency"] == "normal"
    assert all(person["reachable"] for person in night.board(400)["people"])


def test_a_graver_step_of_an_incident_takes_the_same_notification(night):
    anna = night.on_shift("Anna")
    first = night.alert("bed_exit", "medium")
    night.at(0)

    Alert.objects.filter(pk=night.alert(at=later(5)).pk).update(incident=first)
    night.at(5, 6)

    assert anna.titles == ["Bed exit: Room 1, Linden", FALL]
    assert anna.got[-1].tag == anna.got[-2].tag


def test_pressing_again_and_again_puts_off_neither_the_others_nor_the_chain(night):
    night.contact()
    night.on_shift("Anna", [night.maria.stay.room])
    ben = night.on_shift("Ben")

    for seconds in (0, 20, 40, 60):
        night.alert("call", at=later(seconds))
        night.at(seconds)

    assert (len(ben.titles), night.told()) == (2, ["On call"])


def test_an_alert_follows_a_resident_who_moves(night):
    oak = Night(night.service, "Oak")
    anna, olga = night.on_shift("Anna"), oak.on_shift("Olga")
    night.alert()
    night.at(0)

    admissions.move(night.maria, oak.room(), now=later(5))
    night.at(5, 6)

    assert (anna.titles, olga.titles) == ([FALL, "Handed to another ward"], [FALL])
    assert "now lives in Room 2" in olga.got[-1].body


def test_a_flood_rings_a_few_times_the_fall_first_and_says_how_many_wait(night):
    anna = night.on_shift("Anna")
    night.alert()
    open_alerts(night, "bed_exit", "high", 300)

    night.at(0, 1)

    assert anna.titles == [FALL] + ["Bed exit: Room 2, Linden"] * paging.MOST_ALIKE
    assert "300 more are unclaimed" in anna.got[-1].body


def test_a_call_for_a_colleague_rings_for_the_others_and_alone_goes_to_the_chain(night):
    night.contact()
    anna, ben = night.on_shift("Anna", [night.maria.stay.room]), night.on_shift("Ben")
    fall = night.alert()
    actions.claim_alert(fall.pk, by=anna.owner, now=NIGHT)

    call, again = (colleagues.call_colleague(fall.pk, by=anna.owner, now=NIGHT) for _ in "12")
    night.at(0)
    assert call == again
    assert (anna.titles, ben.titles) == ([], ["Colleague needed: Room 1, Linden"])
    assert "Anna needs help" in ben.got[-1].body
    assert night.told() == []

    night.resolve(call, later(1))
    shifts.end_shift(ben.shift, by=ben.owner, now=later(1))
    colleagues.call_colleague(fall.pk, by=anna.owner, now=later(2))
    night.at(2)
    assert night.told() == ["On call"]


def test_a_pushs_token_claims_only_its_alert_and_only_while_on_shift(night, client):
    anna, ben, cleo = (night.on_shift(name) for name in ("Anna", "Ben", "Cleo"))
    fall = night.alert()
    night.at(0)
    shifts.end_shift(cleo.shift, by=cleo.owner, now=NIGHT)

    def claim(token):
        with time_machine.travel(later(1)):
            return client.post(reverse("push_claim"), {"token": token})

    for token in ("", "1.alert:x", anna.got[0].token, cleo.got[-1].token):
        assert claim(token).status_code == 403
    assert [claim(anna.got[-1].token).status_code for _ in "12"] == [204, 204]
    assert claim(ben.got[-1].token).json() == {"detail": "Anna has already claimed this."}
    fall.refresh_from_db()
    assert fall.claimed_by == anna.owner


def test_pushes_are_in_a_residents_export_and_go_with_their_erasure(night):
    night.on_shift("Anna")
    fall, manager = night.alert(), night.staff("manager")
    night.at(0)
    night.resolve(fall, later(1))
    admissions.discharge(night.maria, now=later(2))

    with export.export(night.maria, by=manager, now=later(3)) as file:
        rows = zipfile.ZipFile(io.BytesIO(file.read())).read("pushes.csv").splitlines()
    erasure.erase(night.maria, night.maria.name, by=manager, now=later(4))

    assert len(rows) == 2
    assert not Push.objects.exclude(alert=None).exists()


def test_a_push_is_in_its_owners_language_or_else_its_browsers(night, monkeypatch):
    monkeypatch.setattr(wording, "_", lambda text: get_language())
    chose, browser, neither = (night.on_shift("A", language=code) for code in ("en-gb", "de", ""))
    chose.owner.language = "de"
    chose.owner.save()
    night.alert()

    night.at(0)

    labels = [phone.got[-1].claim["label"] for phone in (chose, browser, neither)]
    assert labels == ["de", "de", "en-gb"]


def test_an_alert_that_cannot_be_read_keeps_no_other_from_ringing(night):
    anna = night.on_shift("Anna")
    fall = night.alert()
    Alert.objects.create(
        kind="of no rule",
        priority="high",
        state="open",
        ward=fall.ward,
        occurred_at=NIGHT,
        raised_at=NIGHT,
    )

    with pytest.raises(ExceptionGroup):
        paging.queue_due(now=NIGHT)

    assert Push.objects.filter(alert=fall, subscription__user=anna.owner).exists()
