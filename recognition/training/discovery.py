"""Find the states in one resident's unlabelled days, for staff to name."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, cast

from django.utils import timezone

from devices.models import Sensor
from devices.readings import samples_between, usable_batches
from pipeline import bundles
from pipeline.activities import LYING, SITTING, STANDING, UNKNOWN, UPRIGHT, WALKING
from pipeline.decoding import runs
from pipeline.errors import InputError
from pipeline.placements import LIMBS
from pipeline.recogniser import Progress, Recogniser
from pipeline.recording import Recording
from pipeline.signals import IMU
from pipeline.streams import predict
from recognition.attribution import tenures_since
from recognition.models import Agreement, ModelVersion, Resident, TrainingRun
from recognition.training import registry
from recognition.training.labels import Person

if TYPE_CHECKING:
    from pipeline.wearable.hmm.discovery import SdHmm

# What staff may call a state.
NAMES = (LYING, SITTING, STANDING, UPRIGHT, WALKING, UNKNOWN)
METHOD = "sd-hmm"
LOOK_BACK = timedelta(days=2)
EXAMPLES_EACH = 3


def ask(resident: Resident, *, by: Person, now: datetime) -> TrainingRun:
    stay = resident.stay
    return TrainingRun.objects.create(
        ward=resident.ward,
        room=stay.room if stay else None,
        resident=resident,
        method=METHOD,
        signal=IMU.name,
        by=by,
        asked_at=now,
    )


def find_states(run: TrainingRun, progress: Progress) -> str:
    now, resident = timezone.now(), cast(Resident, run.resident)
    if not Agreement.allowing_training().filter(resident=resident).exists():
        raise InputError("This resident has not agreed to their data being used for training.")
    days, sensors = _days(resident, now)
    if not days:
        raise InputError("No raw readings from their wearable are stored for the last two days.")
    simulated = any(sensor.simulated for sensor in sensors)
    bundle = bundles.train(METHOD, days, run.options, progress, simulated=simulated)
    progress("Choosing examples", 0.9)
    examples = _examples(bundle.models[""], days, sensors)
    origin = "Found in a resident's unlabelled days"
    [run.candidate] = registry.register(bundle, run.ward, run.room, origin, now=now)
    run.candidate.trained_on |= {"examples": examples}
    run.candidate.save(update_fields=["trained_on"])
    return "The states are ready to be named."


def _days(resident: Resident, now: datetime) -> tuple[list[Recording], list[Sensor]]:
    worn = Sensor.objects.filter(assignments__resident=resident, signal=IMU.name).distinct()
    days, sensors, tenures = [], [], tenures_since(list(worn), now - LOOK_BACK)
    for sensor in worn:
        stored = samples_between(usable_batches(sensor.pk), now - LOOK_BACK, now)
        for tenure in tenures[sensor.pk]:
            is_theirs = tenure.resident_id == resident.pk and tenure.placement not in LIMBS
            if is_theirs and len(own := tenure.clip(stored)):
                days.append(Recording(IMU, own, sensor.serial))
                sensors.append(sensor)
    return days, sensors


def _examples(
    model: Recogniser, days: list[Recording], sensors: list[Sensor]
) -> dict[str, list[tuple[int, int, int]]]:
    """Return each state's longest stretches: the sensor, and the start and end in microseconds."""
    found = [
        (run.activity, sensor.pk, run.start_us, run.end_us)
        for day, sensor in zip(days, sensors, strict=True)
        for run in runs(predict(model, day), int(day.samples.time_us[-1]))
    ]
    found.sort(key=lambda row: row[2] - row[3])
    return {
        state: [row[1:] for row in found if row[0] == state][:EXAMPLES_EACH]
        for state in model.activities
        if state != UNKNOWN
    }


def name_states(version: ModelVersion, names: Mapping[str, str], *, now: datetime) -> ModelVersion:
    """Return a new version that says the names that staff gave."""
    if not names or names.keys() != version.trained_on.get("examples", {}).keys():
        raise InputError("Name each state that is in trained_on.examples, and no other.")
    bundle = bundles.unpack(bytes(version.bundle))
    named = replace(bundle, models={"": cast("SdHmm", bundle.models[""]).named(names)})
    origin = f"Version {version.pk}, with its states named by staff"
    return registry.register(named, version.ward, version.room, origin, now=now)[0]
