"""Runs of readings that are unlike anything that a model was taught."""

import msgspec
import numpy as np

from pipeline.conditions import Change, Kind
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S

# On held-out trials of ordinary movement, no run of abnormal readings reached either figure.
AFTER_US = 60 * US_PER_S
LEAST_DECISIONS = 10


class Unusual(msgspec.Struct):
    abnormal_since_us: int = 0
    abnormal_count: int = 0
    told: bool = False

    def follow(self, decisions: Decisions) -> list[Change]:
        changes: list[Change] = []
        if not self.abnormal_count and not np.count_nonzero(decisions.abnormal):
            return changes
        for time_us, abnormal in zip(
            decisions.time_us.tolist(), decisions.abnormal.tolist(), strict=True
        ):
            if not abnormal:
                if self.abnormal_count >= LEAST_DECISIONS:
                    changes.append(Change(Kind.UNUSUAL, False, time_us, time_us))
                self.abnormal_count, self.told = 0, False
                continue
            if not self.abnormal_count:
                self.abnormal_since_us = time_us
            self.abnormal_count += 1
            lasting = time_us - self.abnormal_since_us >= AFTER_US
            if lasting and self.abnormal_count >= LEAST_DECISIONS and not self.told:
                self.told = True
                changes.append(Change(Kind.UNUSUAL, True, time_us, self.abnormal_since_us))
        return changes
