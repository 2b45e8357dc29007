"""The one outbox, for contacts, phones and webhooks: the queue's rules, senders and health."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Semaphore, Thread
from typing import Any, Generic, TypeVar

from django.db import connection, models, transaction
from django.db.models import F, Q
from django.utils import timezone

from harweb.core import outbound
from harweb.core.precompiled import Precompiled
from harweb.core.push import refresh_on_commit

# A sender that dies gives no word, so its messages are taken up again after this long.
LEASE = timedelta(seconds=60)
GIVE_UP_AFTER = timedelta(hours=6)

# However many senders there are, most connections are left for recognition and the pages.
_turns = Semaphore(2)

To = TypeVar("To", bound="Destination")
Parcel = TypeVar("Parcel")
Result = TypeVar("Result")


class Destination(models.Model):
    """Somewhere that messages go. It is in trouble until one gets through, whatever the alert."""

    TOLERATED_FAILURES = 0
    HANGING_AFTER = timedelta(seconds=10)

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
        return Q(failures__gt=cls.TOLERATED_FAILURES) | Q(trying_since__lt=now - cls.HANGING_AFTER)

    def ward_ids(self) -> list[int]:
        """Return the wards whose pages show its health."""
        return [self.ward_id]

    def note_attempt(self, *, now: datetime) -> None:
        self._row().filter(trying_since=None).update(trying_since=now)

    def note_result(self, error: str) -> None:
        if error:
            self._row().update(failures=F("failures") + 1, error=error[:300])
        else:
            self._row().update(failures=0, error="", trying_since=None)
        if error or self.error:
            refresh_on_commit(self.ward_ids())

    def _row(self) -> models.QuerySet[Any]:
        return type(self)._default_manager.filter(pk=self.pk)


def leased(now: datetime) -> Q:
    return Q(sending=True, try_at__gt=now)


@Precompiled
def _due(now: datetime, model: type[models.Model]) -> models.QuerySet[Any]:
    return model._default_manager.filter(try_at__lte=now)


def lease(messages: models.QuerySet[Any], *, now: datetime, lasts: timedelta = LEASE) -> int:
    return messages.update(sending=True, try_at=now + lasts, attempts=F("attempts") + 1)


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


@dataclass(frozen=True)
class Outbox(Generic[To, Parcel, Result]):
    """A queue of messages. Its destinations call theirs ``deliveries``."""

    messages: models.QuerySet[Any]
    to: str
    """The messages' field that names the destination."""
    take: Callable[[To, datetime], Parcel | None]
    """Leases what is to go next, while the destination is locked."""
    send: Callable[[Parcel, list[str]], Result]
    """Runs in no transaction, and is given the private networks that it may reach."""
    record: Callable[[Parcel, Result, datetime], None]

    def start_senders(self, *, now: datetime) -> list[Thread]:
        """Start a thread for each destination that has something due, so none waits for another."""
        if not _due.exists(now, self.messages.model):
            return []
        busy = self.messages.filter(leased(now)).values(self.to)
        due = self.messages.filter(try_at__lte=now).exclude(**{f"{self.to}__in": busy})
        threads = [
            Thread(target=self._drain, args=[pk, now], name=self.to, daemon=True)
            for pk in due.order_by().values_list(self.to, flat=True).distinct()
        ]
        for thread in threads:
            thread.start()
        return threads

    def _drain(self, destination_id: int, now: datetime) -> None:
        destinations = self.messages.model._meta.get_field(self.to).related_model.objects
        free = destinations.select_for_update(skip_locked=True, no_key=True)
        while True:
            with brief_transaction():
                destination = free.filter(pk=destination_id).first()
                if not destination or destination.deliveries.filter(leased(now)).exists():
                    return
                if not (parcel := self.take(destination, now)):
                    return
                destination.note_attempt(now=now)
                allowed = outbound.allowed_networks()
            result = self.send(parcel, allowed)
            with brief_transaction():
                self.record(parcel, result, timezone.now())
            now = timezone.now()
