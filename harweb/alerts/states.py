"""The life of an alert. A move that the table does not list is an error."""

from django.db import models
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _


class State(models.TextChoices):
    OPEN = "open", pgettext_lazy("an alert's state", "Open")
    CLAIMED = "claimed", _("Claimed")
    RESOLVED = "resolved", _("Resolved")
    LOGGED = "logged", _("Logged")


class Move(models.TextChoices):
    RAISE = "raised", _("Raised")
    CLAIM = "claimed", _("Claimed")
    LAPSE = "claim_lapsed", _("Claimed, but not resolved in time")
    ESCALATE = "escalated", _("Escalated")
    END_CAUSE = "cause_ended", _("Its cause ended")
    RESOLVE = "resolved", _("Resolved")
    SUPERSEDE = "superseded", _("Overtaken by a later alert")
    REPORT = "reported", _("Recorded by staff")
    AMEND = "amended", _("Corrected")
    VOID = "voided", _("Voided")


class Outcome(models.TextChoices):
    REAL = "real", _("Real")
    FALSE = "false", _("False alarm")
    ASSISTED = "assisted", _("Assisted")


VOID = "void"
UNRESOLVED = (State.OPEN, State.CLAIMED)
CONFIRMED = (Outcome.REAL, Outcome.ASSISTED)

_MOVES = {
    (State.OPEN, Move.CLAIM): State.CLAIMED,
    (State.OPEN, Move.RESOLVE): State.RESOLVED,
    (State.OPEN, Move.SUPERSEDE): State.RESOLVED,
    (State.CLAIMED, Move.LAPSE): State.OPEN,
    (State.CLAIMED, Move.RESOLVE): State.RESOLVED,
    (State.CLAIMED, Move.SUPERSEDE): State.RESOLVED,
}


class WrongMoveError(Exception):
    """The alert has moved on. The message tells the person how."""


def next_state(state: str, move: Move) -> State:
    try:
        return _MOVES[State(state), move]
    except KeyError:
        stands = {"state": State(state).label.lower()}
        raise WrongMoveError(gettext("This alert is already %(state)s.") % stands) from None
