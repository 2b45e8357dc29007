"""A researcher's model beside harweb's own: on the server, and from another package."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from harweb import research
from recognition.models import Deployment, TrainingRun
from recognition.training import registry, scheduling
from tests.comparing import exits_in, predicted_episodes, stored_episodes, stored_exits
from tests.home import NIGHT, cut, starting
from tests.tagging import trial, write_trial
from tests.wearing import worn

PLUGIN = """
from pipeline.formats.older_people import OlderPeople
from pipeline.rfid.posture import Posture

class Method(Posture): ...
class Format(OlderPeople): ...
"""
ENTRY_POINTS = """
[harweb.methods]
mine = lab:Method
broken = lab:Absent
posture = lab:Absent
[harweb.formats]
our-files = lab:Format
"""


@pytest.fixture(scope="module")
def bundle():
    forest = RandomForestClassifier(5, random_state=0)
    return research.train(forest, [trial(0), trial(1)], simulated=True).bundle


def test_the_ward_decides_and_alerts_as_predict_says(home, harweb, bundle, tmp_path):
    [recording] = research.load("older-people", write_trial(tmp_path / "d1p01F", trial(2)))
    resident = home.resident(bundle=bundle)

    for samples in cut(starting(recording.samples, NIGHT), 17):
        home.send(resident.sensor, samples)

    expected = predicted_episodes(harweb, bundle, recording.name, tmp_path)
    assert stored_episodes(resident, NIGHT) == expected
    assert stored_exits(resident, NIGHT) == exits_in(expected) != []


def test_trials_of_falls_train_a_detector_that_raises_one_alert(home):
    def clip(last, seed):
        own = worn([("walking", 8), (last, 8)], seed=seed)
        label = "fall" if last == "fall" else "daily_activity"
        return replace(own, name=f"{last}{seed}", labels=np.full(len(own.samples), label))

    clips = [clip(last, seed) for seed in range(2) for last in ("fall", "sitting_on_chair")]
    forest = RandomForestClassifier(10, random_state=0)
    scores = research.evaluate(forest, clips)
    resident = home.resident(signal="imu", bundle=research.train(forest, clips).bundle)

    home.send(resident.sensor, starting(clip("fall", 3).samples, NIGHT))

    assert scores.loc["all", ["sensitivity", "specificity"]].tolist() == [1, 1]
    assert (scores.decisions["activity"] == "fall").sum() == 2
    assert Deployment.objects.get().slot == "falls"
    assert home.kinds() == ["fall"]


def test_in_shadow_it_raises_nothing(home, bundle):
    resident = home.resident(taught=False)
    [version] = registry.register(bundle, home.ward, resident.stay.room, "Test", now=NIGHT)
    registry.shadow(version, [resident.stay.room], by=None, now=home.since)

    home.send(resident.sensor, starting(trial(2).samples, NIGHT))

    assert "bed_exit" not in home.kinds()


def test_retraining_tries_the_default_method_against_it(home, bundle):
    room = home.resident(bundle=bundle).stay.room

    scheduling._ask_as_before(home.ward, room, "rfid", None, NIGHT)

    assert TrainingRun.objects.get().method == "rfid"


def test_a_package_adds_a_method_and_a_format_but_replaces_none(harweb, tmp_path):
    (tmp_path / "lab.py").write_text(PLUGIN)
    (about := tmp_path / "lab-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
    file = write_trial(tmp_path / "d1p01F", trial(0))
    start = f"import sys; sys.path.append({str(tmp_path)!r}); from harweb.cli import main; main()"

    def predict(method):
        words = ["predict", "--method", method, "--format", "our-files", file]
        return subprocess.run([sys.executable, "-c", start, *words], capture_output=True, text=True)

    own = harweb("predict", "--method", "posture", "--format", "older-people", file).stdout
    assert predict("mine").stdout == predict("posture").stdout == own
    assert "broken could not be loaded from lab:Absent" in predict("broken").stderr
