"""The method's constants, which are the same for every home. docs/rooms-method.md lists them."""

from pipeline.recording import US_PER_S

SECOND = US_PER_S
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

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
STAY_US = HOUR
"""A mat that stays on for this long without a break is doing its job. A motion sensor isn't."""
FORGET_US = 12 * HOUR
"""With nothing seen for this long, nobody is guessed to be in bed."""
STUCK_US = 24 * HOUR
WARY_US = 7 * 24 * HOUR
"""A mat that has blinked must stay empty for `RELEASE_US`, until it has not done so this long."""
