from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.models import Ward


@bulk.Query
def _locking(ward_ids: RawSQL, _: object) -> QuerySet[Ward, Any]:
    wards = Ward.objects.filter(pk__in=ward_ids).order_by("pk")
    return wards.select_for_update(no_key=True).values_list("pk")


def lock_wards(ward_ids: Iterable[int]) -> None:
    """Take the lock under which a ward's spells change and its alerts are raised.

    Locks are always taken in the order sensor, resident, ward, alert.
    """
    _locking.rows(set(ward_ids))
