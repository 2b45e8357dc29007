"""The life of an alert. A move that the table does not list is an error."""

from django.db import models


class State(models.TextChoices):
    OPEN = "open"
    CLAIMED = "claimed"
    RESOLVED = "resolved"
    LOGGED = "logged"


class Move(models.TextChoices):
    RAISE = "raised", "Raised"
    CLAIM = "claimed", "Claimed"
    LAPSE = "claim_lapsed", "Claimed, but not resolved in time"
    ESCALATE = "escalated", "Escalated"
    END_CAUSE = "cause_ended", "Its cause ended"
    RESOLVE = "resolved", "Resolved"
    SUPERSEDE = "superseded", "Overtaken by a later alert"
    REPORT = "reported", "Recorded by staff"
    AMEND = "amended", "Corrected"
    VOID = "voided", "Voided"


class Outcome(models.TextChoices):
    REAL = "real"
    FALSE = "false", "False alarm"
    ASSISTED = "assisted"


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
        raise WrongMoveError(f"This alert is already {state}.") from None
