"""A resident's conditions, and the account that is kept of them."""

from pipeline.conditions.account import LAG_US, SAME_EVENT_US, Account, conditions_in
from pipeline.conditions.kinds import (
    DOUBTS,
    ENDED_BY,
    EXITS,
    FELT,
    GONE,
    PLACES,
    Change,
    Condition,
    Kind,
    Witness,
)

__all__ = [
    "DOUBTS",
    "ENDED_BY",
    "EXITS",
    "FELT",
    "GONE",
    "LAG_US",
    "PLACES",
    "SAME_EVENT_US",
    "Account",
    "Change",
    "Condition",
    "Kind",
    "Witness",
    "conditions_in",
]
