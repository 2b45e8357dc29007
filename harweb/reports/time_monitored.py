"""The share of finished days in which each resident was monitored, in the ward where they were."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import FloatField, QuerySet, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from devices.models import Ward
from harweb.reports.models import Day
from harweb.reports.period import Period
from harweb.reports.timeline import Cause
from recognition.models import Resident

Hours = defaultdict[int, Counter[str]]
"""By resident: ``staying``, ``known``, and each cause of a gap."""


@dataclass
class Monitored:
    resident: int
    name: str
    staying_hours: float
    monitored_hours: float
    share: float | None
    main_gap: str


def by_resident(whose: Ward | Resident, period: Period) -> list[Monitored]:
    days = Day.objects.filter(date__range=period)
    if isinstance(whose, Ward):
        hours = _sums(days.filter(ward=whose))
        for resident_id, by_ward in days.filter(ward=None).values_list("resident", "by_ward"):
            if part := by_ward.get(str(whose.pk)):
                own = {"staying": part["staying_hours"], "known": part["monitored_hours"]}
                hours[resident_id].update(own | part["gap_hours"])
    else:
        hours = _sums(days.filter(resident=whose, staying_hours__gt=0))
    names = Resident.objects.filter(pk__in=hours).values_list("pk", "name")
    return [_row(pk, name, hours[pk]) for pk, name in names]


def _sums(days: QuerySet[Day]) -> Hours:
    gaps = {cause.value: Sum(Cast(KT(f"gap_hours__{cause}"), FloatField())) for cause in Cause}
    sums = days.values("resident").annotate(
        staying=Sum("staying_hours"), known=Sum("monitored_hours"), **gaps
    )
    hours: Hours = defaultdict(Counter)
    for row in sums.order_by():
        hours[row["resident"]].update({key: row[key] or 0 for key in ("staying", "known", *gaps)})
    return hours


def _row(resident_id: int, name: str, hours: Counter[str]) -> Monitored:
    present = hours["staying"] - hours[Cause.AWAY]
    most, cause = max((hours[cause], cause) for cause in Cause if cause != Cause.AWAY)
    return Monitored(
        resident_id,
        name,
        round(float(present), 1),
        round(float(hours["known"]), 1),
        round(hours["known"] / present, 4) if present > 0.01 else None,
        str(cause.label) if most else "",
    )
