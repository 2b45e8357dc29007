"""What sending to contacts and to webhooks have in common: the queue's rules, and health."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Semaphore, Thread
from typing import Any

from django.db import connection, models, transaction
from django.db.models import F, Q
from django.utils import timezone

from harweb.core.push import refresh_on_commit

# A sender that dies gives no word, so its messages are taken up again after this long.
LEASE = timedelta(seconds=60)
GIVE_UP_AFTER = timedelta(hours=6)
HANGING_AFTER = timedelta(seconds=10)

# However many senders there are, most connections are left for recognition and the pages.
_turns = Semaphore(2)


class Destination(models.Model):
    """Somewhere that messages go. It is in trouble until one gets through, whatever the alert."""

    TOLERATED_FAILURES = 0

    trying_since = models.DateTimeField(
        null=True, editable=False, help_text="The first attempt since one last got through."
    )
    failures = models.PositiveIntegerField(default=0, editable=False)
    error = models.CharField(
        max_length=300, blank=True, editable=False, help_text="Empty once a message gets through."
    )

    ward_id: int

    class Meta:
        abstract = True

    @classmethod
    def failing(cls, now: datetime) -> Q:
        return Q(failures__gt=cls.TOLERATED_FAILURES) | Q(trying_since__lt=now - HANGING_AFTER)

    def note_attempt(self, *, now: datetime) -> None:
        self._row().filter(trying_since=None).update(trying_since=now)

    def note_result(self, error: str) -> None:
        if error:
            self._row().update(failures=F("failures") + 1, error=error[:300])
        else:
            self._row().update(failures=0, error="", trying_since=None)
        if error or self.error:
            refresh_on_commit([self.ward_id])

    def _row(self) -> models.QuerySet[Any]:
        return type(self)._default_manager.filter(pk=self.pk)


def leased(now: datetime) -> Q:
    return Q(sending=True, try_at__gt=now)


def lease(messages: models.QuerySet[Any], *, now: datetime) -> None:
    messages.update(sending=True, try_at=now + LEASE, attempts=F("attempts") + 1)


def retry_at(waits_s: Sequence[int], attempts: int, *, now: datetime) -> datetime:
    return now + timedelta(seconds=waits_s[min(attempts, len(waits_s)) - 1])


def release(messages: models.QuerySet[Any], try_at: datetime | None, *, now: datetime) -> None:
    """Put back messages that failed, but give up the old ones."""
    messages.update(sending=False, try_at=try_at)
    messages.filter(created_at__lte=now - GIVE_UP_AFTER).update(try_at=None)


@contextmanager
def brief_transaction() -> Iterator[None]:
    """For a sender's thread, which must hold no connection while it waits for a slow service."""
    with _turns:
        try:
            with transaction.atomic():
                yield
        finally:
            connection.close()


def start_senders(
    messages: models.QuerySet[Any],
    to: str,
    send_next: Callable[[int, datetime], bool],
    *,
    now: datetime,
) -> list[Thread]:
    """Start a thread for each destination that has something due, so none waits for another.

    ``to`` is the messages' field that names it. ``send_next`` is called until it returns False.
    """

    def drain(destination_id: int) -> None:
        moment = now
        while send_next(destination_id, moment):
            moment = timezone.now()

    busy = messages.filter(leased(now)).values(to)
    due = messages.filter(try_at__lte=now).exclude(**{f"{to}__in": busy})
    waiting: Iterable[int] = due.order_by().values_list(to, flat=True).distinct()
    threads = [Thread(target=drain, args=[pk], name=to, daemon=True) for pk in waiting]
    for thread in threads:
        thread.start()
    return threads
