import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from pipeline import activities, bundles, streams
from pipeline.classifiers import Classifier, to_onnx
from pipeline.errors import InputError, TooFewLabels
from pipeline.radar.frames import check_frames, point_frame
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.front_end import point_cloud
from pipeline.radar.mmwave.fusion import finals
from pipeline.radar.mmwave.fusion.folds import inner_folds
from pipeline.radar.pictures import clip_figures
from pipeline.radar.verdicts import Verdicts
from pipeline.recogniser import Decisions, Feed
from pipeline.recording import Samples
from pipeline.signals import FMCW, POINTS, UWB
from pipeline.simulation.radar import RadarRoom, pair_clips, uwb_clips
from tests.pipeline.scoring import score

SIGNAL_OF = {
    "uwb": UWB,
    "cpe-ipca": UWB,
    "ppsa": UWB,
    "mmwave": FMCW,
    "mmwave-fusion": FMCW,
    "point-cloud": POINTS,
}
OPTIONS = {"mmwave-fusion": {"epochs": "4", "folds": "2"}, "ppsa": {"classifier": "vsm"}}
EVENING = [("sitting_on_chair", 10), ("walking", 10), ("fall", 12), ("standing", 8)]


@cache
def recorded(signal, lesson=False):
    room = RadarRoom(UWB if signal == UWB else FMCW, seed=5)
    recording = room.lesson() if lesson else room.recording(EVENING)
    if signal != POINTS:
        return recording
    scales, antennas = room.radar.scales, Antennas.usual(4)
    frames = [point_frame(point_cloud(own, scales, antennas)) for own in recording.samples.values]
    samples = Samples(recording.samples.time_us, np.stack(frames))
    return replace(recording, signal=POINTS, samples=samples)


@cache
def packed(method):
    lesson = recorded(SIGNAL_OF[method], lesson=True)
    return bundles.pack(bundles.train(method, [lesson], OPTIONS.get(method, {})))


def model(method):
    return bundles.unpack(packed(method)).models[""]


def said_at(decisions, time_s):
    return decisions.activity[np.searchsorted(decisions.time_us, time_s * 1e6, "right") - 1]


@pytest.mark.parametrize("method", SIGNAL_OF)
def test_a_taught_room_says_fall_once_the_person_has_stayed_down(method):
    decisions = streams.predict(model(method), recorded(SIGNAL_OF[method]))

    falls_s = decisions.time_us[decisions.activity == "fall"] / 1e6
    assert 22 <= falls_s[0] <= 28
    assert [said_at(decisions, time_s) for time_s in (19, 31)] == ["walking", "fall"]


@pytest.mark.parametrize("method", SIGNAL_OF)
def test_decisions_do_not_depend_on_batches_the_clock_or_later_frames(method):
    recording, own = recorded(SIGNAL_OF[method]), model(method)
    time_s = recording.time_s
    samples = recording.samples[(time_s < 4) | (time_s > 8)]
    whole = streams.predict(own, replace(recording, samples=samples))
    origin_us, stop = 1_800_000_000_123_456, len(samples) * 3 // 4
    moved = Samples(samples.time_us + origin_us, samples.values)
    cuts = [0, 1, 2, *sorted(np.random.default_rng(0).choice(range(3, stop), 25, False)), stop]

    stored, parts = b"", []
    for start, end in pairwise(cuts):
        feeds = [Feed({}, samples[:30]), Feed(streams.unpack_state(stored), moved[start:end])]
        _, (decisions, state) = streams.advance(own, recording.signal, feeds)
        stored = streams.pack_state(state)
        parts.append(decisions)

    live = Decisions.join(parts)
    whole = whole[whole.time_us <= samples.time_us[stop - 1]]
    assert (live.time_us - origin_us).tolist() == whole.time_us.tolist()
    assert live.activity.tolist() == whole.activity.tolist()
    assert live.note.tolist() == whole.note.tolist()
    assert live.confidence == pytest.approx(whole.confidence, abs=1e-4)
    assert len(stored) < 25_000


@pytest.mark.parametrize("method", ["uwb", "mmwave", "mmwave-fusion"])
def test_a_frame_is_reduced_to_the_same_bits_in_a_long_batch_as_in_a_short_one(method):
    front, frames = model(method).front, recorded(SIGNAL_OF[method]).samples.values

    assert np.array_equal(front.reduce(frames, {})[0][:7], front.reduce(frames[:7], {})[0])


@pytest.mark.parametrize("method", ["uwb", "mmwave", "mmwave-fusion", "point-cloud"])
def test_a_radar_that_repeats_one_frame_is_unknown_not_resting(method):
    recording = recorded(SIGNAL_OF[method])
    frames = recording.samples.values
    stuck = Samples(recording.samples.time_us, frames[[len(frames) * 3 // 10] * len(frames)])

    decisions = streams.predict(model(method), replace(recording, samples=stuck))

    assert set(decisions.activity[decisions.time_us > 5e6]) == {"unknown"}


def test_frames_of_another_shape_are_refused_with_both_shapes():
    frames = Samples(np.arange(3), np.zeros((3, 2, 64), np.complex64))
    with pytest.raises(InputError, match=r"\(3, 48\).*\(2, 64\)"):
        model("uwb").step([Feed({}, frames)])


def test_only_labelled_stretches_are_taught_and_one_activity_is_too_few():
    lesson = recorded(UWB, lesson=True)

    def taught(*kept):
        labels = np.where(np.isin(lesson.labels, kept), lesson.labels, "")
        return bundles.train("uwb", [replace(lesson, labels=labels)], {}).models[""]

    assert taught("walking", "lying").activities == ("lying", "walking")
    with pytest.raises(TooFewLabels, match=r"at least two activities.*only lying"):
        taught("lying")


def test_serving_imports_neither_torch_nor_scikit_learn(tmp_path):
    for method in SIGNAL_OF:
        (tmp_path / method).write_bytes(packed(method))
    script = (
        "import sys, pathlib; from pipeline import bundles\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir(): bundles.read(path).models[''].figures()\n"
        "print(sorted({'torch', 'sklearn', 'mlxtend'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


def test_a_rule_model_explains_itself():
    own = model("cpe-ipca")
    decisions = streams.predict(own, recorded(UWB))

    assert "rules for walking matched: PC" in decisions[decisions.time_us < 19e6].note[-1]
    variance, strength, network = own.figures().values()
    expanded, signal, bend = variance.data
    assert signal.y[-1] < expanded.y[-1] <= 1
    assert bend.y[0] == pytest.approx(expanded.y[bend.x[0] - 1])
    assert sum(len(trace.x) for trace in strength.data) == len(own.rules.lift)
    assert any(trace.text == ("Fall",) for trace in network.data)


@pytest.mark.parametrize("signal", [UWB, FMCW, POINTS], ids=lambda signal: signal.name)
def test_pictures_show_a_walker_coming_closer(signal):
    recording = recorded(signal)
    check_frames(signal, recording.samples.values)
    clip = recording.samples[(recording.time_s >= 10) & (recording.time_s < 16)]

    ranges, _ = (figure.data[0] for figure in clip_figures(signal, clip).values())

    brightest = np.array(ranges.y)[np.argmax(ranges.z, axis=0)]
    near, far = (np.median(brightest[np.abs(np.array(ranges.x) - at) < 0.8]) for at in (1.8, 5.2))
    assert 0 < near < far
    assert len(clip_figures(signal, clip[:1])) == 2


@pytest.mark.parametrize(
    ("method", "clips", "classes"), [("uwb", uwb_clips, 6), ("mmwave", pair_clips, 15)]
)
def test_the_papers_classes_are_learnt_from_other_simulated_people(method, clips, classes):
    recordings = list(clips(5, 3 if method == "uwb" else 1))
    held = [clip for clip in recordings if clip.group == "S4"]

    own = bundles.train(method, recordings[: -len(held)], {}).models[""]

    assert len(own.activities) == classes
    assert score(own, held).by_last_decision.accuracy >= 0.6


def verdicts_of(names, likeliest):
    verdicts, chances = Verdicts(names, 2.0, {}), np.eye(len(names))
    rows = [chances[names.index(own)] if isinstance(own, str) else own for own in likeliest]
    return [verdicts.next(second * 10**6, row, True)[0] for second, row in enumerate(rows)]


def test_a_stumble_is_no_fall_and_lying_on_the_floor_does_not_end_one():
    names = ["fall", "lying", "walking"]
    assert "fall" not in verdicts_of(names, ["walking", "fall", "fall", "walking", "fall"])
    said = verdicts_of(names, ["walking", *["fall"] * 3, *["lying"] * 5, *["walking"] * 3])
    assert said == [*["walking"] * 3, *["fall"] * 8, "walking"]


def test_a_lasting_fall_is_said_even_if_the_room_never_calms():
    verdicts = Verdicts(["fall", "walking"], 0.6, {})
    said = [verdicts.next(second * 10**6, np.array([1, 0]), False)[0] for second in range(11)]
    assert said == [*["unknown"] * 10, "fall"]


def test_a_fall_split_between_pairs_is_still_a_fall():
    names = ["fall+standing", "fall+walking", "walking+walking"]
    assert verdicts_of(names, [np.array([0.29, 0.31, 0.4])] * 3)[-1] == "fall+walking"


def test_any_pair_with_a_fall_is_a_fall():
    falls = ["fall", "fall+fall", activities.pair("walking", "fall"), "Bend_and_Fall"]
    assert all(map(activities.is_fall, falls))
    assert not any(
        map(activities.is_fall, ["no_fall", "near-fall", "walking+walking", "waterfall"])
    )
    assert activities.in_words("fall+walking") == "Fall and walking"


@pytest.mark.parametrize(("n_recordings", "n_people"), [(1, 1), (6, 1), (6, 3)])
def test_no_inner_fold_trains_on_frames_that_it_holds_out(n_recordings, n_people):
    window = np.arange(240)
    classes, recording = window // 20 % 2, window * n_recordings // 240
    people = (recording % n_people).astype(str)

    folds = inner_folds(classes, recording, people, 3, overlap=4)

    assert sorted(np.concatenate([fold.held for fold in folds])) == window.tolist()
    for train, held in folds:
        together = recording[train, None] == recording[held]
        assert not (together & (np.abs(train[:, None] - held) <= 4)).any()
        assert together.any() == (n_recordings == 1)
        assert n_people == 1 or set(people[train]).isdisjoint(people[held])


def test_inner_folds_need_more_than_a_moment_of_each_activity():
    with pytest.raises(TooFewLabels, match="of every activity"):
        inner_folds(np.arange(6) // 3, np.zeros(6, int), np.full(6, ""), 3, overlap=4)


def test_fused_outputs_are_at_chance_on_labels_that_the_networks_can_memorise():
    from pipeline.radar.mmwave.fusion.networks import fuse

    inputs = np.random.default_rng(0).normal(size=(120, 40)).astype(np.float32)
    classes, recording = np.arange(120) % 2, np.arange(120)
    folds = inner_folds(classes, recording, np.full(120, ""), 3, overlap=0)

    unseen, graph = fuse(inputs, classes, folds, 20, lambda done: None)

    assert (Classifier(graph).probabilities(inputs).argmax(axis=1) == classes).mean() > 0.9
    assert (unseen.argmax(axis=1) == classes).mean() < 0.65


@pytest.mark.filterwarnings("ignore:Attribute `prob")
@pytest.mark.parametrize("name", finals.Name.__args__)
def test_each_final_classifier_is_served_as_it_was_trained(name):
    classes = np.arange(90) % 3
    inputs = np.eye(3)[classes] + np.random.default_rng(0).normal(0, 0.5, (90, 3))
    inputs = np.column_stack([inputs, inputs.sum(axis=1)]).astype(np.float32)
    trained = finals.final_classifier(name, 3).fit(inputs[:60], classes[:60])

    served = Classifier(to_onnx(trained, 4)).probabilities(inputs[60:])

    np.testing.assert_allclose(served, trained.predict_proba(inputs[60:]), atol=1e-3)


def test_fusion_without_networks_takes_leading_singular_values_of_all_four_images():
    options = {"unfused": "10", "image": "all", "sources": "offsets,range,tf"}

    lesson = RadarRoom(FMCW, seed=5).recording([("walking", 15), ("lying", 15)])

    own = bundles.train("mmwave-fusion", [lesson], options).models[""]

    assert (own.sources, own.networks) == (["offsets", "range", "stft", "mhs", "cw", "spwv"], {})
    assert said_at(streams.predict(own, recorded(FMCW)), 19) == "walking"
