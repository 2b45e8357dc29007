from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.models import Ward
from harweb.core.failures import Failures

T = TypeVar("T")


@bulk.Query
def _locking(ward_ids: RawSQL, _: object) -> QuerySet[Ward, Any]:
    wards = Ward.objects.filter(pk__in=ward_ids).order_by("pk")
    return wards.select_for_update(no_key=True).values_list("pk")


def lock_wards(ward_ids: Iterable[int]) -> None:
    """Take the lock under which a ward's spells change and its alerts are raised.

    Locks are always taken in the order sensor, resident, ward, alert.
    """
    _locking.rows(set(ward_ids))


def serve_by_ward(
    ward_ids: Iterable[int], due_in: Callable[[int], Iterable[T]], serve: Callable[[T], object]
) -> None:
    """Under each ward's lock, find what is due and serve it. One that fails holds up no other."""
    with Failures() as failures:
        for ward_id in set(ward_ids):
            with failures.undone():
                lock_wards([ward_id])
                for one in list(due_in(ward_id)):
                    with failures.undone():
                        serve(one)
