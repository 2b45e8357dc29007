"""A researcher's own classifier, on simulated recordings of every signal."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from harweb import research
from pipeline import streams
from pipeline.radar.frames import point_frame
from pipeline.recogniser import Decisions, Feed
from pipeline.recording import Recording, Samples
from pipeline.signals import POINTS
from pipeline.simulation.actors import record
from tests.tagging import trial
from tests.wearing import DAY, said, with_values, worn, write_hapt

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SCRIPT = [("lying", 6), ("walking", 6), ("sitting_on_chair", 6)]


def linear(*steps):
    return make_pipeline(*steps, StandardScaler(), LogisticRegression(max_iter=30))


def points():
    """A cloud of ten points, whose height and speed change with the activity."""
    stage = np.repeat([0, 1, 2], 60)
    clouds = np.random.default_rng(0).normal(1, 0.1, (180, 10, 5)) + stage[:, None, None] / 2
    samples = Samples(np.arange(180) * 100_000, np.array(list(map(point_frame, clouds))))
    return Recording(POINTS, samples, "cloud", np.array([name for name, _ in SCRIPT])[stage])


@pytest.fixture(scope="module")
def days():
    return [worn(DAY, seed=seed) for seed in range(3)]


def test_importing_research_loads_nothing_heavy():
    code = "import sys; from harweb.research import load; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert not {"django", "torch", "sklearn", "pandas"} & set(run.stdout.split())


@pytest.mark.parametrize(
    ("signal", "features"),
    [
        *(("imu", name) for name in ("motion", "raw", "uci-har")),
        *(("rfid", name) for name in ("history", "reading")),
        *((signal, None) for signal in ("uwb", "fmcw", "points")),
    ],
)
def test_every_signal_gives_named_columns_and_a_model_that_streams(signal, features, tmp_path):
    recording = points() if signal == "points" else record(signal, SCRIPT, seed=0)
    X, y, groups = research.windows(recording, features)
    forest = RandomForestClassifier(3, random_state=0)
    saved = research.train(forest, recording, features=features).save(tmp_path / "mine.harweb")
    model = research.load_model(saved).bundle.model_for(recording)

    state, parts = {}, []
    for rows in np.array_split(np.arange(len(recording.samples)), 9):
        feed = Feed(streams.unpack_state(streams.pack_state(state)), recording.samples[rows])
        [(decisions, state)] = streams.advance(model, recording.signal, [feed])
        parts.append(decisions)

    assert X.columns.is_unique
    assert np.isfinite(X.to_numpy()).all()
    assert len(X) == len(y) == len(groups)
    whole, cut = streams.predict(model, recording), Decisions.join(parts)
    assert set(y) == {name for name, _ in SCRIPT} <= set(whole.activity)
    assert cut.activity.tolist() == whole.activity.tolist()
    assert cut.confidence.tolist() == whole.confidence.tolist()


def test_a_column_holds_what_its_name_says(days):
    X, y, _ = research.windows(days)
    tags, _, _ = research.windows(trial(0))

    assert X["ay_gravity_now"][y == "standing"].median() == pytest.approx(1, abs=0.02)
    assert X[y == "walking"].filter(regex="^a_down_.*hz").median().idxmax() == "a_down_1.6_2.0_hz"
    assert tags.filter(regex="share_40_s").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        RidgeClassifier(),
        KNeighborsClassifier(),
        HistGradientBoostingClassifier(max_iter=3),
        GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 4]}, cv=2),
        linear(make_column_transformer(("passthrough", make_column_selector("gravity|spread")))),
        linear(make_column_transformer((StandardScaler(), ["az_gravity_now", "ay_spread"]))),
        linear(research.BdGeo(n_flights=1)),
        make_pipeline(research.Ppsa(5), research.RuleFeatures(), research.VectorSpaceModel()),
        make_pipeline(research.CpeIpca(6), research.RuleFeatures(), RandomForestClassifier(5)),
        linear(research.HsWsfe()),
    ],
    ids=lambda estimator: "".join(repr(estimator).split())[:60],
)
def test_a_saved_model_classifies_as_scikit_learn_does(estimator, days, tmp_path):
    features = "raw" if "HsWsfe" in repr(estimator) else None
    X, y, _ = research.windows(days[0], features)
    unseen, _, _ = research.windows(days[1], features)

    model = research.from_fitted(estimator.fit(X, y), days[0], features=features)
    [saved] = research.load_model(model.save(tmp_path / "mine.harweb")).bundle.models.values()

    chances = saved.probabilities(unseen.to_numpy())
    assert np.array(saved.activities)[chances.argmax(1)].tolist() == list(estimator.predict(unseen))
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(chances, estimator.predict_proba(unseen), atol=2e-3)


def test_evaluate_scores_the_decisions_that_predict_prints(harweb, tmp_path):
    recordings = research.load("hapt", write_hapt(tmp_path / "hapt", 3))
    scores = research.evaluate(linear(), recordings, test_groups=["user03"])
    saved = research.train(linear(), recordings[:2]).save(tmp_path / "mine.harweb")

    printed = harweb("predict", "--model", saved, "--format", "hapt", recordings[2].name).stdout

    expected = scores.decisions.drop(columns="note").round({"confidence": 4})
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected)
    assert scores.loc["all", "method"] == "LogisticRegression"
    assert scores.loc["all", "window_accuracy"] > 0.9
    assert scores.activities.loc[("all", "lying"), "recall"] > 0.8
    assert "Confusion matrix" in scores.figures()


def test_a_method_can_be_scored_untrained(days):
    scores = research.evaluate("imu", days[0], untrained=True)

    assert set(scores.decisions["activity"]) - {"unknown"} == {"walking", "upright", "lying"}


def test_each_room_gets_its_own_model_and_row():
    trials = [replace(trial(n), name=f"t{n}", room=f"room {n % 2}") for n in range(4)]

    scores = research.evaluate(DecisionTreeClassifier(random_state=0), trials, folds=2)

    assert scores.index.tolist() == ["room 0", "room 1"]
    assert scores.alarms.loc[("room 0", "bed_exit"), "events"] == 2


def test_a_model_that_needs_a_gyroscope_gives_plain_postures_without_one(days):
    [model] = research.train(linear(), days[:2]).bundle.models.values()
    without = with_values(days[2], days[2].samples.values * np.repeat([1, np.nan], 3))

    assert said(streams.predict(model, without), 25, 58) == {"upright"}


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (linear(FunctionTransformer(np.tanh)), "exporting it to ONNX failed"),
        (DummyClassifier(), "no converter for DummyClassifier"),
    ],
)
def test_what_cannot_be_exported_is_evaluated_and_saving_says_why(estimator, cause, days, tmp_path):
    scores = research.evaluate(estimator, days, test_groups="person2")

    with pytest.raises(research.InputError, match=f"evaluated but not saved, because .*{cause}"):
        research.train(estimator, days[0]).save(tmp_path / "mine.harweb")
    assert scores.loc["all", "accuracy"] > 0.2
    assert not list(tmp_path.iterdir())


def test_bad_input_gets_one_sentence(days, tmp_path):
    X, y, _ = research.windows(days[0])
    narrow = DecisionTreeClassifier().fit(X.iloc[:, :3], y)
    mistakes = {
        "is a regressor": lambda: research.evaluate(make_pipeline(LinearRegression()), days),
        "not a scikit-learn classifier": lambda: research.train(StandardScaler(), days),
        "Give an instance": lambda: research.train(SVC, days),
        "SVC is not fitted": lambda: research.from_fitted(SVC(), days),
        "was not fitted to the": lambda: research.from_fitted(narrow, days[0]),
        "only lying": lambda: research.train(SVC(), worn([("lying", 20)])),
        "no method 'mine'": lambda: research.evaluate("mine", days),
        "no features 'history'": lambda: research.windows(days, "history"),
        "mix imu and rfid": lambda: research.windows([days[0], trial(0)]),
        "as research.load returns": lambda: research.windows("DATA/hapt"),
        f"datasets hapt --to {tmp_path}$": lambda: research.load("hapt", tmp_path / "hapt"),
        "github.com/nesl/RadHAR": lambda: research.load("radhar", tmp_path / "radhar"),
    }
    for words, mistake in mistakes.items():
        with pytest.raises(research.InputError, match=words) as error:
            mistake()
        assert "\n" not in str(error.value)
