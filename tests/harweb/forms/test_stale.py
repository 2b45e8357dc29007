from django.urls import reverse
from django.utils import timezone

from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS
from harweb.faults.actions import assign_fault
from tests.harweb.faults.wiring import one_of_each_device
from tests.harweb.forms.browsing import browser, form_at, forms_of


def test_two_editors_of_a_care_plan_see_both_changes_before_the_second_saves(home):
    resident, nurse = home.resident(), browser(home.nurse)
    form = form_at(nurse, reverse("care_plan", args=[resident.pk]))
    home.plan(resident, bed_exit=["high"], chair_exit=["high"])
    theirs = CarePlan.objects.get().settings

    page = form.send(nurse, **{"chair_exit-priority": "low", "sitting_up-priority": "low"})

    assert CarePlan.objects.get().settings == theirs
    for words in ("Someone else changed this", "They chose: High", "Changed by them"):
        assert page.text.count(words) == 1
    assert forms_of(page)[-1].send(nurse).status_code == 302
    saved = CarePlan.objects.get().settings
    priorities = [saved[rule].priority for rule in ("bed_exit", "chair_exit", "sitting_up")]
    assert priorities == ["high", "low", "low"]


def test_a_preset_is_unsaved_until_it_is_saved_and_notices_a_colleague(home):
    resident, nurse = home.resident(), browser(home.nurse)
    url = reverse("care_plan", args=[resident.pk]) + "?preset=high"
    page = nurse.get(url)
    assert "data-unsaved" in page.text
    home.plan(resident, fall=["low"])
    assert "Someone else changed this" in forms_of(page)[-1].send(nurse).text

    form_at(nurse, url).send(nurse)

    assert CarePlan.objects.get().settings == PRESETS["high"].settings
    assert "data-unsaved" not in nurse.get(url).text


def test_a_note_is_added_to_a_fault_that_was_assigned_meanwhile(home):
    fault = one_of_each_device(home, home.resident(), timezone.now())["fault"]
    first, second = home.staff("technician"), home.staff("technician")
    form = form_at(client := browser(first), reverse("fault", args=[fault.pk]))
    assign_fault(fault, second, by=second, now=timezone.now())

    assert form.send(client, note="Fuse changed").status_code == 302

    fault.refresh_from_db()
    assert fault.assigned_to == second
    assert fault.log.filter(text__contains="Fuse changed").exists()


def test_an_old_page_does_not_quietly_overrule_a_withdrawal(home):
    resident, nurse = home.resident(), browser(home.nurse)
    form = form_at(nurse, reverse("agreement", args=[resident.pk]))
    home.agree(resident, monitoring=False, now=timezone.now())

    page = form.send(nurse, monitoring="yes", basis="resident", decided_by="Her", reason="Falls")

    assert "open. Monitoring refused or withdrawn. Yours is not saved" in page.text
    assert not resident.agreements.first().monitoring
    forms_of(page)[-1].send(nurse)
    assert resident.agreements.first().monitoring


def test_an_old_page_does_not_quietly_replace_a_colleagues_away(home):
    resident, nurse = home.resident(), browser(home.nurse)
    mine, theirs = (form_at(nurse, reverse("away", args=[resident.pk])) for _ in range(2))
    theirs.send(nurse, note="Hospital")

    assert "It is set until" in mine.send(nurse, note="Garden").text
    assert resident.pauses.get().note == "Hospital"


def test_a_listeners_stored_password_never_reaches_its_form(home):
    listener = home.ward.listeners.create(
        name="Broker", protocol="mqtt", host="localhost", port=1, username="u", password="hunter2"
    )
    client, url = browser(home.staff("technician")), reverse("edit_listener", args=[listener.pk])
    page = client.get(url)
    refused = forms_of(page)[-1].send(client, name="")

    assert "hunter2" not in page.text + refused.text
    forms_of(refused)[-1].send(client, name="Hub")
    assert home.ward.listeners.values_list("name", "password").get() == ("Hub", "hunter2")


def test_an_old_page_of_setup_does_not_lengthen_access_that_was_shortened(home):
    admin, end = browser(home.staff("administrator")), timezone.now().replace(microsecond=0)
    form = form_at(admin, reverse("admin:accounts_user_change", args=[home.nurse.pk]))
    home.nurse.memberships.update(expires_at=end)

    assert form.send(admin, first_name="Ann").status_code == 302

    assert home.nurse.memberships.values_list("user__first_name", "expires_at").get() == (
        "Ann",
        end,
    )
