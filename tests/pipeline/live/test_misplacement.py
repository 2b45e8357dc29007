import numpy as np
import pytest

from pipeline.formats import reader_named
from pipeline.live.misplacement import Misplacement
from pipeline.live.runner import FALLS, Watcher
from pipeline.recogniser import Feed
from pipeline.recording import Samples
from pipeline.signals import IMU
from pipeline.wearable.falls import Falls
from tests.wearing import flipping, softened, worn


def seems(samples, placement, each=500):
    """Return all that it comes to seem."""
    placing, found = Misplacement(), set()
    for start in range(0, len(samples), each):
        placing.follow(samples[start : start + each], placement)
        found.add(placing.seems)
    return found - {""}


@pytest.mark.parametrize("each", [1, 7, 5000])
def test_thirty_flips_make_a_wrist_however_the_samples_are_cut(each):
    assert seems(flipping(118).samples, "waist", each) == set()
    assert seems(flipping(122).samples, "waist", each) == {"wrist"}


def test_a_wrist_that_seems_a_trunk_has_its_falls_told_as_a_trunk_s():
    watcher = Watcher(IMU, {FALLS: Falls()}, placement="wrist")
    day = softened(worn([("walking", 1900), ("fall", 10)], rate_hz=25), 2.1).samples
    before, fall = day[:-500], day[-500:]

    [walked] = watcher.watch([Feed({}, before)])
    knowing, unknowing = watcher.watch([Feed(walked.state, fall), Feed({}, fall)])

    assert walked.seems_at == "waist"
    assert ["fall" in own.with_falls.activity for own in (knowing, unknowing)] == [True, False]


def test_real_wrists_and_waists_are_told_apart(dataset):
    reader = reader_named("hapt", {})
    waists = [reader.read(f, labels=False).samples for f in reader.find([dataset("hapt")])[:12]]
    values = np.concatenate([samples.values for samples in waists])
    waist = Samples(np.arange(len(values)) * 20_000, values)
    rows = np.loadtxt(dataset("wrist-day") / "wrist.csv", delimiter=",", skiprows=1)
    wrist = Samples(np.rint(rows[:, 0] * 1e6).astype(np.int64), rows[:, 1:].astype(np.float32))

    assert (seems(waist, "waist"), seems(waist, "wrist")) == (set(), {"waist"})
    assert (seems(wrist, "wrist"), seems(wrist, "waist")) == (set(), {"wrist"})
