from datetime import timedelta

import pytest
from django.db.models import Q

from devices.models import Gateway
from harweb.core.precompiled import Precompiled
from tests.home import NIGHT, later


@Precompiled
def heard(now, name):
    lately = Q(seen_at__range=(now - timedelta(seconds=1.5), now))
    return Gateway.objects.filter(lately | Q(seen_at__lt=NIGHT), name__contains=name)


@pytest.mark.parametrize("name", ["", "100%"])
def test_it_answers_as_the_queryset_does_at_any_time(home, name):
    Gateway.objects.update(seen_at=later(10))
    found = []
    for now in map(later, (9.999999, 10, 11.5, 11.500001)):
        rows = list(heard(now, name))
        assert (heard.rows(now, name), heard.exists(now, name)) == (rows, bool(rows))
        assert [row.seen_at for row in heard.rows(now, name)] == [later(10)] * len(rows)
        found.append(len(heard.ids(now, name)))

    assert found == ([0, 0, 0, 0] if name else [0, 1, 1, 0])


def test_a_query_that_is_empty_sliced_or_joined_answers_as_the_queryset_does(home):
    nothing = Precompiled(lambda now: Gateway.objects.filter(pk__in=[]))
    first = Precompiled(lambda now: Gateway.objects.order_by("pk")[:1])
    joined = Precompiled(lambda now: Gateway.objects.select_related("ward").defer("name"))

    assert (nothing.exists(NIGHT), nothing.ids(NIGHT), nothing.rows(NIGHT)) == (False, [], [])
    assert first.exists(NIGHT)
    assert [gateway.name for gateway in joined.rows(NIGHT)] == ["Linden gateway"]


@pytest.mark.parametrize(
    "condition",
    [
        lambda now: Q(seen_at__gt=now.replace(hour=0)),
        lambda now: Q(seen_at__gt=now.replace(microsecond=0)),
        lambda now: Q(seen_at__hour=now.hour),
        lambda now: Q(seen_at__date=now.date()),
        lambda now: Q(seen_at=None) if now.hour < 7 else Q(),
    ],
)
def test_a_query_that_does_more_with_the_time_than_add_to_it_is_refused(db, condition):
    odd = Precompiled(lambda now: Gateway.objects.filter(condition(now)))

    with pytest.raises(ValueError, match="more than the time"):
        odd.exists(NIGHT)
