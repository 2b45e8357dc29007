from collections.abc import Iterable

from devices.models import Ward


def lock_wards(ward_ids: Iterable[int]) -> None:
    """Take the lock under which a ward's spells change and its alerts are raised.

    Locks are always taken in the order sensor, resident, ward, alert.
    """
    list(Ward.objects.filter(pk__in=set(ward_ids)).order_by("pk").select_for_update(no_key=True))
