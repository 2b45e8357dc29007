"""How still a sensor must lie to count as not worn. `pipeline.live.wear` gives their source."""

from pipeline.recording import US_PER_S

NOT_WORN_AFTER_US = 55 * 60 * US_PER_S
MOST_DEVIATION_G, MOST_RANGE_G = 0.013, 0.050
STILL_AXES = 2
