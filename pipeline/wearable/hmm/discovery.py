"""``sd-hmm``: find the states in a wearable's unlabelled days, and follow them live.

Departures from the paper (see `variational` for the model):

- Its inputs are UCI HAR's 561 features (``features=uci-har``). By default ours are five: three of
  lean, the tilt, and the bounce. Lean saturates, so that the many ways of lying fall together.
- Scaled to 0..1, features do not sum to 1, so a last share takes up the slack.
- Its SMOTE step reads labels and has no order in time, so it must be asked for (``smote=true``).
- Live decisions use the forward pass alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

import msgspec
import numpy as np

from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.options import Options, Seed, parse_options
from pipeline.recogniser import Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import FloatArray, IntArray, Recording, StrArray
from pipeline.signals import IMU
from pipeline.wearable.classifier import doubtful
from pipeline.wearable.examples import labels_of, ways_worn
from pipeline.wearable.hmm.chains import CHAIN_ROWS, chain_lengths, follow
from pipeline.wearable.hmm.densities import Hmm
from pipeline.wearable.hmm.shares import PLAIN, Ranges, Scale, measure
from pipeline.wearable.posture import RECENT, WINDOWS, postures

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_WINDOWS, MOST_WIDE_WINDOWS = 100_000, 20_000
LEAST_WINDOWS_EACH = 10
# A window is unlikely if this share of the training windows were less likely. A stretch is
# abnormal once most of its recent windows, faded over about 13 s, are unlikely.
UNLIKELY_SHARE = 0.01
FADING = 0.05


class _Options(msgspec.Struct):
    states: Annotated[int, msgspec.Meta(ge=2, le=20)] = 4
    components: Annotated[int, msgspec.Meta(ge=1, le=8)] = 2
    emissions: Literal["scaled-dirichlet", "dirichlet", "gaussian"] = "scaled-dirichlet"
    features: Literal["lean", "uci-har"] = "lean"
    smote: bool = False
    seed: Seed = 0


@dataclass(frozen=True)
class SdHmm(Recogniser):
    signals = (IMU,)
    marks_abnormal = True

    hmm: Hmm
    scale: Scale
    names: tuple[str, ...]
    """What each state is called; several states may share a name."""
    unlikely_below: float
    ups: FloatArray
    profiles: FloatArray
    """Shape (n_states, 3): each state's share of the time, tilt in degrees and bounce in g."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "activities", tuple(dict.fromkeys(self.names)))

    @property
    def states(self) -> dict[str, str]:
        """Map ``state_1``, ``state_2``... to their present names."""
        return {f"state_{number}": name for number, name in enumerate(self.names, 1)}

    def named(self, names: Mapping[str, str]) -> Self:
        """Return this model with some of its `states` renamed."""
        if absent := sorted(set(names) - set(self.states)):
            raise InputError(f"There is no {absent[0]}; the states are {', '.join(self.states)}.")
        if not all(name.strip() for name in names.values()):
            raise InputError("A state's name cannot be empty.")
        return replace(self, names=tuple({**self.states, **names}.values()))

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        """Find the states without labels; any labels only name the states afterwards."""
        from pipeline.wearable.hmm import learning

        chosen = parse_options(options, _Options)
        days = chains_of(recordings, progress, uci_har=chosen.features == "uci-har")
        if (
            len(np.unique(days.measures[:, :PLAIN], axis=0))
            < LEAST_WINDOWS_EACH * chosen.states * chosen.components
        ):
            raise InputError(
                f"The recordings are too short to find {chosen.states} states in; "
                "give some minutes at least."
            )
        scale = Scale.of(days.measures)
        rows = scale.shares(days.measures)
        progress("Finding the states", 0.5)
        taught, lengths = rows, days.lengths
        if chosen.smote and len(more := learning.smote(rows, days.labels, chosen.seed)[0]):
            taught = np.concatenate([rows, more])
            lengths = np.append(lengths, chain_lengths([len(more)]))
        start = learning.first_guess(taught, chosen.states, chosen.components, chosen.seed)
        hmm = learning.learn(taught, lengths, start, chosen.emissions).hmm
        emission = hmm.log_emission(rows)
        found = [emission.argmax(axis=1) == state for state in range(chosen.states)]
        described = np.column_stack([scale.tilt_deg(days.measures), days.measures[:, 3]])
        profiles = [
            [own.mean(), *(np.median(described[own], axis=0) if own.any() else (0, 0))]
            for own in found
        ]
        # One label throughout is only a folder's name.
        labelled = len(set(days.labels.tolist()) - {""}) > 1
        names = [
            (labelled and _commonest(days.labels[own])) or f"state_{number}"
            for number, own in enumerate(found, 1)
        ]
        threshold = float(np.quantile(emission.max(axis=1), UNLIKELY_SHARE))
        return cls(hmm, scale, tuple(names), threshold, ways_worn(recordings), np.array(profiles))

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        plain, wearers = postures(windows, [feed.state.get("wearer", {}) for feed in feeds])
        usable = windows.usable(RECENT)
        measures = measure(windows, uci_har=self.scale.uci_har)
        emission = self.hmm.log_emission(self.scale.shares(measures))
        best = emission.max(axis=1)
        chances, beliefs = follow(
            np.exp(emission - best[:, None]),
            usable,
            windows.starts,
            [feed.state.get("belief") for feed in feeds],
            self.hmm.transitions,
        )
        members = np.array(self.names)[:, None] == np.array(self.activities)
        chances = (chances[:, :, None] * members).sum(axis=1)
        activity = np.array(self.activities)[chances.argmax(axis=1)]
        known = usable & ~doubtful(activity, plain, self.ups)

        unlikely = (known & (best < self.unlikely_below)).tolist()
        abnormal = np.zeros(len(windows), bool)
        for index, rows in enumerate(windows.by_feed()):
            unease = feeds[index].state.get("unease", 0.0)
            for row in range(rows.start, rows.stop):
                unease += FADING * (unlikely[row] - unease)
                abnormal[row] = unease > 0.5
            states[index] |= {"wearer": wearers[index], "belief": beliefs[index], "unease": unease}
        decisions = windows.decisions(
            np.where(known, activity, UNKNOWN), known * chances.max(axis=1), known & abnormal
        )
        return list(map(Result, decisions, states))

    def figures(self) -> "dict[str, Figure]":
        from pipeline.wearable.hmm.figures import states_figure

        return {"The states that were found": states_figure(self.names, self.profiles)}

    def save(self) -> Parts:
        hmm = self.hmm
        return Parts(
            {"names": self.names, "unlikely_below": self.unlikely_below, "gaussian": hmm.gaussian},
            {
                "transitions": hmm.transitions,
                "weights": hmm.weights,
                "parameters": hmm.parameters,
                "ups": self.ups,
                "profiles": self.profiles,
                "up": self.scale.up,
                **vars(self.scale.ranges),
            },
        )

    @classmethod
    def load(cls, parts: Parts) -> Self:
        settings, arrays = parts.settings, parts.arrays
        low = arrays["low"]
        return cls(
            Hmm(
                arrays["transitions"], arrays["weights"], arrays["parameters"], settings["gaussian"]
            ),
            Scale(arrays["up"], Ranges(low, arrays["high"], arrays.get("median", low))),
            tuple(settings["names"]),
            float(settings["unlikely_below"]),
            arrays["ups"],
            arrays["profiles"],
        )


class Chains(NamedTuple):
    measures: FloatArray
    labels: StrArray
    lengths: IntArray


def chains_of(recordings: Sequence[Recording], progress: Progress, *, uci_har: bool) -> Chains:
    """Measure every usable window, in unbroken chains; of very many, keep an even spread."""
    chains = []
    for done, recording in enumerate(recordings):
        progress("Measuring windows", 0.5 * done / len(recordings))
        for windows in WINDOWS.over(recording):
            measures, labels = measure(windows, uci_har=uci_har), labels_of(windows, recording)
            rows = np.flatnonzero(windows.usable(RECENT))
            for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
                pieces = (run[at : at + CHAIN_ROWS] for at in range(0, len(run), CHAIN_ROWS))
                chains += [(measures[piece], labels[piece]) for piece in pieces]
    most = MOST_WIDE_WINDOWS if uci_har else MOST_WINDOWS
    chains = chains[:: 1 + sum(len(labels) for _, labels in chains) // most]
    return Chains(
        np.concatenate([measures for measures, _ in chains] or [np.empty((0, PLAIN))]),
        np.concatenate([np.empty(0, np.str_), *(labels for _, labels in chains)]),
        np.array([len(labels) for _, labels in chains]),
    )


def _commonest(labels: StrArray) -> str:
    names, counts = np.unique(labels[labels != ""], return_counts=True)
    return str(names[counts.argmax()]) if len(names) else ""
