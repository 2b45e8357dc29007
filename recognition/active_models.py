"""Which models watch which sensor."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cache, cached_property
from operator import itemgetter
from time import monotonic
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.models import Sensor
from pipeline import bundles
from pipeline.conditions import Kind
from pipeline.live.device_decisions import Relay
from pipeline.live.runner import ACTIVITY, FALLS, SHADOW, Watcher, visible_spells
from pipeline.methods import method_named
from pipeline.placements import LIMBS
from pipeline.recogniser import Recogniser
from pipeline.rooms.states import visible_to
from pipeline.signals import SIGNALS
from pipeline.wearable.placing import MOVEMENT
from recognition import fall_cover
from recognition.models import Deployment, ModelVersion
from recognition.periods import holding_at

# Every room may have a model of its own, and retraining replaces them, so no count would do.
UNUSED_FOR_S = 600
_loaded: dict[int, Recogniser] = {}
_used_s: dict[int, float] = {}


class Lineup(NamedTuple):
    """A signal, and the versions that fill its slots. Other slots have the untrained default."""

    signal: str
    versions: tuple[tuple[str, int], ...]
    ready_made: bool = False
    """The sensor runs them itself, and sends decisions."""
    placement: str = ""

    def version(self, slot: str) -> int | None:
        return dict(self.versions).get(slot)

    def watcher(self) -> Watcher:
        if self.ready_made:
            return Watcher(SIGNALS[self.signal], {ACTIVITY: Relay()}, has_raw_samples=False)
        models = {slot: untrained(name) for slot, name in SIGNALS[self.signal].untrained.items()}
        models |= {slot: loaded(version) for slot, version in self.versions}
        return Watcher(SIGNALS[self.signal], models, placement=self.placement)


def _slots(deployments: QuerySet[Deployment]) -> QuerySet[Deployment, Any]:
    return deployments.order_by().values_list("room", "signal", "slot", "model", "model__simulated")


_running = bulk.Query(
    lambda rooms, _: _slots(Deployment.objects.filter(ended_at=None, room__in=rooms))
)
_ran = bulk.Query(
    lambda rooms, at: _slots(Deployment.objects.filter(holding_at(at), room__in=rooms))
)


@bulk.Query
def _sayings(versions: RawSQL, _: datetime) -> QuerySet[ModelVersion, Any]:
    found = ModelVersion.objects.filter(pk__in=versions).order_by()
    return found.values_list("pk", "activities", "marks_abnormal")


class Lineups:
    """The models that run in some rooms now, or ran ``at`` a moment."""

    def __init__(self, room_ids: Iterable[int], *, at: datetime | None = None) -> None:
        self._room_ids = set(room_ids)
        self._deployed: dict[tuple[int, str], list[tuple[str, int, bool]]] = {}
        rows = _ran.rows(self._room_ids, at) if at else _running.rows(self._room_ids)
        for room, signal, slot, version, simulated in sorted(rows, key=itemgetter(2)):
            self._deployed.setdefault((room, signal), []).append((slot, version, simulated))

    @cached_property
    def _says(self) -> dict[int, tuple[list[str], bool]]:
        versions = {version for own in self._deployed.values() for _, version, _ in own}
        return {pk: (activities, marks) for pk, activities, marks in _sayings.rows(versions)}

    def of(
        self, sensor: Sensor, room_id: int, placement: str, *, ready_made: bool = False
    ) -> Lineup:
        versions = tuple(
            (slot, version)
            for slot, version, simulated in self._deployed.get((room_id, sensor.signal), [])
            # What was learnt from simulated data must never judge a real person.
            if (sensor.simulated or not simulated) and (slot == FALLS or placement not in LIMBS)
        )
        if ready_made:
            running = (sensor.reports or {}).get("models", {})
            versions = tuple(pair for pair in versions if pair in running.items())
        return Lineup(sensor.signal, versions, ready_made, placement)

    def visible(self, sensor: Sensor, room_id: int) -> set[Kind]:
        """Return the spells that ``sensor`` can be relied on to report in a room."""
        kinds = self.reported(sensor, room_id)
        return (
            kinds - {Kind.DOWN}
            if Kind.DOWN in kinds and self._is_unproven(sensor, room_id)
            else kinds
        )

    def awaits_fall_drill(self, sensor: Sensor, room_id: int) -> bool:
        """Say whether it is a radar that raises falls, but has never been shown one there."""
        return Kind.DOWN in self.reported(sensor, room_id) - self.visible(sensor, room_id)

    def radar_model(self, sensor: Sensor, room_id: int) -> int | None:
        return self.of(sensor, room_id, "", ready_made=bool(sensor.reports)).version(ACTIVITY)

    def _is_unproven(self, sensor: Sensor, room_id: int) -> bool:
        if not sensor.streams or sensor.is_worn:
            return False
        # A device that runs no model of harweb's is taken at its maker's word, like a room sensor.
        if (own := sensor.reports) and not (own.get("models") or own.get("own_model")):
            return False
        return (sensor.pk, room_id, self.radar_model(sensor, room_id)) not in self._proofs

    @cached_property
    def _proofs(self) -> set[fall_cover.Proof]:
        return fall_cover.proofs_in(self._room_ids)

    def reported(self, sensor: Sensor, room_id: int) -> set[Kind]:
        """Return the spells that its models can report, without loading a bundle."""
        if not sensor.streams:
            return visible_to(sensor.kind, sensor.place)
        if own := sensor.reports:
            activities = set(own["activities"])
            return visible_spells(activities, marks_abnormal=own["abnormal"], feels_movement=False)
        says = {
            slot: self._says[pk] for slot, pk in self.of(sensor, room_id, sensor.worn_at).versions
        }
        if sensor.placement in LIMBS:
            says[ACTIVITY] = list(MOVEMENT.activities), False
        return visible_with(sensor.signal, says)


def visible_with(signal: str, says: Mapping[str, tuple[list[str], bool]]) -> set[Kind]:
    """``says`` has, for the trained slots, the activities and whether it marks the abnormal."""
    defaults = {
        slot: (list(untrained(name).activities), untrained(name).marks_abnormal)
        for slot, name in SIGNALS[signal].untrained.items()
    }
    in_force = [own for slot, own in {**defaults, **says}.items() if slot != SHADOW]
    return visible_spells(
        {activity for activities, _ in in_force for activity in activities},
        marks_abnormal=any(marks for _, marks in in_force),
        feels_movement=SIGNALS[signal].has_accelerometer,
    )


@cache
def untrained(method: str) -> Recogniser:
    return method_named(method).untrained()


def loaded(version_id: int) -> Recogniser:
    """Return a version's model. It stays in memory for as long as it is in use."""
    if (model := _loaded.get(version_id)) is None:
        forget_models(unused_for_s=UNUSED_FOR_S)
        model = _loaded[version_id] = read(version_id)
    _used_s[version_id] = monotonic()
    return model


def read(version_id: int) -> Recogniser:
    packed = ModelVersion.objects.values_list("bundle", flat=True).get(pk=version_id)
    [model] = bundles.unpack(bytes(packed), was_tried=True).models.values()
    return model


def forget_models(*, unused_for_s: float) -> None:
    before_s = monotonic() - unused_for_s
    for version_id in [pk for pk, used_s in _used_s.copy().items() if used_s <= before_s]:
        _loaded.pop(version_id, None)
        _used_s.pop(version_id, None)
