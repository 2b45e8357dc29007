import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta

import msgspec
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from pipeline import bundles
from pipeline.evaluation.results import Scores
from pipeline.rfid.default import Rfid
from recognition.models import Deployment, ImportedRecording, ModelVersion, Schedule, TrainingRun
from recognition.training import comparing, registry, retraining, scheduling, training_data
from tests.home import GETS_UP, NIGHT, later, simulated_rfid_bundle
from tests.recognition.training.teaching import running, teach, train_now


def test_a_room_is_taught_trained_promoted_and_then_sees_a_bed_exit(manager, home):
    resident = home.resident(taught=False)
    room = resident.stay.room
    teach(home, resident)

    run = train_now(manager, home)
    assert (run.state, running(room)) == ("done", [])
    assert run.candidate.scores["readings"] == run.rival_scores["readings"]
    assert run.candidate.scores["macro_f1"] > 0.9 > run.rival_scores["macro_f1"]
    assert run.candidate.simulated
    assert "Bed exit: caught" in manager.get(reverse("model", args=[run.candidate_id])).text

    manager.post(reverse("model", args=[run.candidate_id]), {"rooms": [room.pk], "promote": ""})
    home.act(resident, GETS_UP, later(hours=2))
    assert home.kinds()[-1] == "bed_exit"


def test_only_what_people_labelled_is_learnt_and_a_lesson_never_changes_sides(home):
    resident = home.resident()
    room = resident.stay.room
    home.act(resident, GETS_UP, later(hours=-1))
    assert training_data.gather(home.ward, room, "rfid", "rfid", now=NIGHT)[:2] == ([], [])

    teach(home, resident, rounds=3)
    before = training_data.gather(home.ward, room, "rfid", "rfid", now=later(hours=1))
    teach(home, resident, rounds=4, start=later(hours=2))
    after = training_data.gather(home.ward, room, "rfid", "rfid", now=later(hours=3))

    names = lambda recordings: {recording.name for recording in recordings}  # noqa: E731
    assert (len(before.learn), len(before.held_out)) == (2, 1)
    assert names(before.learn) < names(after.learn)
    assert names(before.held_out) < names(after.held_out)


@pytest.mark.parametrize("rounds", [0, 1])
def test_too_few_labels_gives_a_run_that_says_so(manager, home, rounds):
    resident = home.resident(taught=False)
    if rounds:
        teach(home, resident, rounds)

    run = train_now(manager, home)

    assert (run.state, run.candidate) == ("too_few_labels", None)
    assert "Teach" in manager.get(reverse("models", args=[home.ward.pk])).context["runs"][0].message


def test_a_run_that_crashes_shows_as_failed_with_its_cause(manager, home, monkeypatch):
    teach(home, home.resident(taught=False), 2)
    monkeypatch.setattr(Rfid, "fit", lambda *args: 1 / 0)

    run = train_now(manager, home)

    assert (run.state, "log says what" in run.message) == ("failed", True)


def test_a_run_whose_process_was_killed_shows_as_failed(home):
    scheduling.ask(home.ward, home.room(), "rfid", "rfid", {}, by=None, now=NIGHT)
    retraining.take_next(now=NIGHT)

    assert retraining.take_next(now=later(minutes=2)) is None
    assert TrainingRun.objects.get().state == "failed"


def test_automatic_promotion_takes_a_better_model_and_never_a_worse_one(manager, home):
    Schedule.objects.create(ward=home.ward, promotes=True)
    resident = home.resident(taught=False)
    teach(home, resident, rounds=2)
    good = train_now(manager, home).candidate
    assert running(resident.stay.room) == [good]

    # Three more rounds, all on the learning side, with chair and bed mixed up.
    swap = {"sitting_on_chair": "sitting_on_bed", "sitting_on_bed": "sitting_on_chair"}
    teach(home, resident, rounds=3, start=later(minutes=20), swap=swap)
    run = train_now(manager, home)

    assert run.message.startswith("Not promoted")
    assert running(resident.stay.room) == [good]


def test_a_better_f1_does_not_excuse_a_missed_exit_or_a_false_alarm(manager, home):
    teach(home, home.resident(taught=False), 2)
    candidate = train_now(manager, home).candidate
    old, says = msgspec.convert(candidate.scores, Scores), candidate.activities

    def with_exits(**changes):
        events = old.events | {
            "bed_exit": msgspec.structs.replace(old.events["bed_exit"], **changes)
        }
        return msgspec.structs.replace(old, macro_f1=2, events=events)

    assert comparing.objection(with_exits(), says, old, says) == ""
    assert "catches fewer" in comparing.objection(with_exits(caught=-1), says, old, says)
    assert "more false alarms" in comparing.objection(with_exits(false_alarms=99), says, old, says)


def test_the_schedule_runs_once_a_day_through_both_changes_of_the_clocks(home):
    for start in (datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)):
        TrainingRun.objects.all().delete()
        Schedule(ward=home.ward, every_days=1, at=time(2, 30)).save()

        for half_hours in range(3 * 48):
            scheduling.ask_scheduled(now=start + timedelta(minutes=30 * half_hours))

        assert TrainingRun.objects.count() == 3


def test_rolling_back_goes_through_each_earlier_model_to_the_untrained_default(manager, home):
    room = home.room()
    first, second = (home.deploy(simulated_rfid_bundle(), room) for _ in range(2))
    assert running(room) == [second]

    for expected in ([first], []):
        manager.post(
            reverse("roll_back", args=[room.deployments.get(ended_at=None).pk]), {"confirmed": ""}
        )
        assert running(room) == expected


def test_a_simulated_model_cannot_be_promoted_for_a_real_sensor(manager, home):
    room = home.resident(bundle=replace(simulated_rfid_bundle(), simulated=False)).stay.room
    [version] = registry.register(simulated_rfid_bundle(), home.ward, room, "Test", now=NIGHT)

    page = manager.post(reverse("model", args=[version.pk]), {"rooms": [room.pk]})

    assert "learnt from simulated data" in page.text
    assert version not in running(room)


def test_a_shadow_is_compared_with_the_model_in_force(manager, home):
    resident = home.resident()
    room = resident.stay.room
    [twin] = registry.register(simulated_rfid_bundle(), home.ward, room, "Test", now=NIGHT)
    registry.shadow(twin, [room], by=None, now=NIGHT)
    home.act(resident, GETS_UP)

    [(_, found)] = manager.get(reverse("model", args=[twin.pk])).context["shadows"]

    assert found[1:] == (1, 1, 1)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-200], lambda b: b"cos\nsystem\n.", lambda b: b[:500] + bytes(99) + b[599:]],
)
def test_a_damaged_bundle_is_refused_and_the_current_model_stays(manager, home, damage):
    room = home.resident().stay.room
    before, file = (
        running(room),
        SimpleUploadedFile("m.harweb", damage(bundles.pack(simulated_rfid_bundle()))),
    )

    page = manager.post(
        reverse("upload_model", args=[home.ward.pk]), {"bundle": file, "room": room.pk}
    )

    assert "damaged" in page.text
    assert running(room) == before == list(ModelVersion.objects.all())


def test_a_downloaded_bundle_can_be_uploaded_and_does_not_run_by_itself(manager, home):
    room = home.resident().stay.room
    packed = manager.get(reverse("download_model", args=[running(room)[0].pk])).content

    manager.post(
        reverse("upload_model", args=[home.ward.pk]),
        {"bundle": SimpleUploadedFile("m", packed), "room": room.pk},
    )

    assert (ModelVersion.objects.count(), Deployment.objects.count()) == (2, 1)


def import_files(manager, home, room, files):
    uploads = [SimpleUploadedFile(name, content) for name, content in files.items()]
    given = {"recordings": uploads, "format": "older-people", "room": room.pk}
    return manager.post(reverse("recordings", args=[home.ward.pk]), given)


def test_real_recordings_are_imported_once_trained_on_and_two_versions_compared(
    manager, home, dataset
):
    room, trials = home.room(), sorted((dataset("older-people") / "S2_Dataset").glob("d2p*"))[:6]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for trial in trials:
            archive.write(trial, f"trials/{trial.name}")

    import_files(manager, home, room, {"all.zip": packed.getvalue()})
    import_files(manager, home, room, {"renamed.csv": trials[0].read_bytes()})
    assert ImportedRecording.objects.count() == 6

    default = train_now(manager, home).candidate
    other = home.deploy(simulated_rfid_bundle(), room)
    page = manager.get(reverse("compare_models", args=[default.pk]), {"with": other.pk})
    assert not default.simulated
    assert page.context["same_recordings"]
    tested_on = dict(page.context["card"]["rows"])["Tested on"]
    assert tested_on[0] == tested_on[1]


def test_an_import_with_one_bad_file_names_it_and_keeps_nothing(manager, home):
    row = b"0,0.2,1,0,1,-60,2,922,1\n"

    page = import_files(
        manager, home, home.room(), {"d1p01M": row, "d1p02M": row + b"1,0.2,1,0,1,oops,2,922,1\n"}
    )

    [error] = page.context["form"].non_field_errors()
    assert error.startswith("d1p02M, line 2")
    assert not ImportedRecording.objects.exists()
