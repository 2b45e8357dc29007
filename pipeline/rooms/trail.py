"""What is remembered of where a resident was last seen, and of how they got there."""

from typing import NamedTuple

import msgspec

from pipeline.activities import ELSEWHERE, IN_BATHROOM, IN_ROOM, ON_BED, ON_CHAIR, OUTSIDE, UNKNOWN
from pipeline.rooms.durations import BRIEF_US, FRESH_US, LINK_US
from pipeline.rooms.sensors import BATHROOM, BEDROOM

PLACE_OF = {IN_BATHROOM: BATHROOM, ELSEWHERE: ELSEWHERE} | dict.fromkeys(
    (ON_BED, ON_CHAIR, IN_ROOM), BEDROOM
)


class Verdict(NamedTuple):
    time_us: int
    where: str
    sure: bool
    rest_us: int | None = None
    """If rest is a guess, the last movement to put it in doubt. Alarms take any rest for bed."""


class Sighting(msgspec.Struct, omit_defaults=True):
    """Where the resident was last known to be, and what may follow if nothing more is heard."""

    where: str = UNKNOWN
    time_us: int = 0
    fresh: bool = False
    leaving: tuple[str, int] | None = None
    """Where a door or an empty room says that they went, and when."""
    coming_in: bool = False
    """The exit door let them in, not out."""
    passing: bool = False
    """They may have left the bathroom again unseen."""
    lone_us: int | None = None
    """When the bathroom's firings began, if nothing was seen on the way there."""
    lapsed: bool = False
    """They are unknown because a stay in the bathroom was in doubt."""
    by_the_door: bool = False
    """This may be the sensor outside the bedroom, seeing them through its door."""
    pressed_us: int | None = None
    """When a chattering mat first changed after this."""
    rest_us: int | None = None
    """When they last went still, if it is only a guess that they did so in bed."""
    nap_ends_us: int | None = None
    """Until then the guess is not shown, since by day they are more likely in an armchair."""
    off_the_mat: bool = False
    """The mat says otherwise, so the guess is not shown for as long as that is believed."""
    stirred_us: tuple[int, int] | None = None
    """The first and last movement since then: turning over, a visitor, or a fall."""

    @property
    def place(self) -> str:
        return PLACE_OF.get(self.where, "")

    @property
    def is_lone(self) -> bool:
        return self.lone_us is not None and self.time_us - self.lone_us < BRIEF_US

    def is_long_gone(self, now_us: int) -> bool:
        return self.where in (ELSEWHERE, OUTSIDE) and now_us - self.time_us > FRESH_US


class Run(msgspec.Struct, array_like=True):
    """Firings that follow each other within `LINK_US`."""

    first_us: int
    last_us: int
    device: str
    """The one that fired first."""


def going(run: Run | None, now_us: int) -> Run | None:
    return run if run and now_us - run.last_us <= LINK_US else None


def extended(run: Run | None, device: str, now_us: int) -> Run:
    run = going(run, now_us) or Run(now_us, now_us, device)
    return Run(run.first_us, now_us, run.device)
