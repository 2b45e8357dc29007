"""The method's constants, which are the same for every home."""

from pipeline.recording import US_PER_S

SECOND = US_PER_S
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

RELEASE_US = 3 * SECOND
"""Turning over lifts the weight from some mats, for less than this."""
PASSING_US = 10 * SECOND
"""Going through a doorway sets off the sensors on both sides of it within this time."""
BRIEF_US = MINUTE
"""Anything shorter may be noise. A sensor that never says off is blind this long after firing."""
LINK_US = 2 * MINUTE
"""Firings this close together are one movement."""
SETTLE_US = 5 * MINUTE
"""Stillness for this long is rest, and movement for this long is not."""
FRESH_US = 20 * MINUTE
"""How long a sighting is sure."""
QUIET_US = 45 * MINUTE
"""A time without a sign of life is a spell once it has lasted this long."""
STAY_US = HOUR
"""A mat that stays on for this long without a break is doing its job. A motion sensor isn't."""
FORGET_US = 12 * HOUR
"""With nothing seen for this long, nobody is guessed to be in bed."""
RESTLESS_US = 3 * HOUR
"""Nobody moves in front of one sensor for this long without a pause of `LINK_US`."""
STUCK_US = DAY
WARY_US = 7 * DAY
"""A mat that has blinked must stay empty for `RELEASE_US`, until it has not done so this long."""

DAYTIME = (11, 19)
"""In these hours of the clock, someone who goes still is more likely in an armchair than in bed."""
BEDTIME = (22, 6)
"""In these hours, someone who goes into the bedroom is expected to lie down."""


def since(hour: int, local_us: int) -> int:
    """Return how long ago the clock last struck that hour."""
    return (local_us - hour * HOUR) % DAY


def left_of(hours: tuple[int, int], local_us: int) -> int:
    """Return how much of these hours of the day is left, which is 0 outside them."""
    return max((hours[1] - hours[0]) % 24 * HOUR - since(hours[0], local_us), 0)
