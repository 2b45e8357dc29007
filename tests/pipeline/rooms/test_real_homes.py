import json

from pipeline.evaluation.nights import score_nights
from pipeline.formats.events_csv import read_home, read_truth
from pipeline.rooms.recorded import follow

# The least in-bed F1, the least share of exits caught, and the most false exits in 8 hours.
TARGETS = {
    "kasteren-b": (0.93, 0.85, 2.0),
    "kasteren-c": (0.98, 0.95, 0.4),
    "ordonez-a": (0.99, 0.95, 0.1),
    "ordonez-b": (0.97, 0.55, 0.6),
}


def test_weeks_in_four_real_homes_are_followed(harweb, dataset):
    words = ["evaluate", "--json", "--method", "whereabouts", "--format", "events-csv"]
    homes = json.loads(harweb(*words, *(dataset("homes") / name for name in TARGETS)).stdout)

    for name, (f1, caught, false) in TARGETS.items():
        scores = homes["homes"][name]
        assert scores["in_bed_f1"] >= f1
        assert scores["bed_exit_recall"] >= caught
        assert scores["false_exits_per_8h_in_bed"] <= false
        assert scores["false_long_bathroom_stays"] <= 1
        assert scores["hours_in_bed_while_outside"] == 0


def test_a_real_home_is_followed_with_its_mat_taken_away(dataset):
    path = dataset("homes") / "ordonez-b/events.csv"
    devices, events = read_home(path)
    verdicts = follow([device for device in devices if device.kind != "bed"], events)

    assert score_nights(verdicts, read_truth(path), events[0].time_us).in_bed_f1 > 0.95
