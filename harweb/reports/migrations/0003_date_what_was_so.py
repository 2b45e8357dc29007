"""Work out, for what is already stored, when harweb was told of each resident, and days' wards."""

from collections import Counter
from datetime import datetime, time, timedelta
from typing import Any

from django.db import migrations
from django.db.models import Min, Q
from django.utils import timezone

# Anything that is first stored this soon after an admission shows that it was entered on time.
ON_TIME = timedelta(days=1)


def date_admissions(apps: Any, schema_editor: Any) -> None:
    for resident in apps.get_model("recognition", "Resident").objects.all():
        traces = [
            (apps.get_model("records", "AuditEntry").objects.filter(resident=resident), "at"),
            (resident.assignments.filter(sensor__room=None), "started_at"),
            (resident.agreements, "started_at"),
            (resident.episodes, "started_at"),
            (resident.alerts, "raised_at"),
        ]
        times = [rows.aggregate(first=Min(field))["first"] for rows, field in traces]
        stay = resident.stays.order_by("started_at", "pk").first()
        told_at = min(filter(None, times), default=None)
        if stay and told_at:
            is_late = told_at - stay.started_at > ON_TIME
            known_since = told_at if is_late else stay.started_at
            resident.stays.update(known_since=known_since)
            before = resident.days.filter(date__lt=timezone.localdate(known_since))
            before.filter(monitored_hours=0).delete()


def place_days(apps: Any, schema_editor: Any) -> None:
    for resident in apps.get_model("recognition", "Resident").objects.all():
        if not resident.stays.filter(~Q(room__ward=resident.ward_id)).exists():
            resident.days.update(ward=resident.ward_id)
            continue
        stays = list(resident.stays.values_list("room__ward", "started_at", "ended_at"))
        for day in resident.days.all():
            seconds = _seconds_by_ward(day, stays)
            if len(seconds) == 1:
                [day.ward_id] = seconds
            else:
                # The timeline may have expired, so the day is shared in proportion.
                day.by_ward = {
                    str(pk): _part(day, own / seconds.total()) for pk, own in seconds.items()
                }
            day.save(update_fields=["ward", "by_ward"])


def _seconds_by_ward(day: Any, stays: list[Any]) -> Counter[int]:
    start, end = (
        timezone.make_aware(datetime.combine(day.date + timedelta(n), time(0))) for n in (0, 1)
    )
    seconds: Counter[int] = Counter()
    for ward_id, came, left in stays:
        seconds[ward_id] += max(0, (min(left or end, end) - max(came, start)).total_seconds())
    return +seconds


def _part(day: Any, share: float) -> dict[str, Any]:
    return {
        "staying_hours": day.staying_hours * share,
        "monitored_hours": day.monitored_hours * share,
        "gap_hours": {cause: hours * share for cause, hours in day.gap_hours.items()},
    }


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0001_initial"),
        ("records", "0001_initial"),
        ("reports", "0002_day_wards"),
        ("recognition", "0004_stay_known_since"),
    ]
    operations = [
        migrations.RunPython(date_admissions, migrations.RunPython.noop),
        migrations.RunPython(place_days, migrations.RunPython.noop),
    ]
