from pipeline.evaluation.nights import NightScores, score_nights
from pipeline.formats.events_csv import Label
from pipeline.rooms.whereabouts import Verdict

S, FIRST_US = 1_000_000, 1_700_000_000_000_000


def score(said, true):
    verdicts = [Verdict(FIRST_US + time_s * S, where, True) for time_s, where in said]
    labels = [Label(FIRST_US + start * S, FIRST_US + end * S, where) for start, end, where in true]
    return score_nights(verdicts, labels, FIRST_US)


def test_a_night_worked_by_hand():
    true = [
        (0, 20_000, "in_bed"),
        (10_000, 10_400, "in_bathroom"),
        (30_000, 40_000, "outside"),
        (50_000, 60_000, "in_bed"),
    ]
    said = [
        (0, "in_bed"),
        (5_000, "in_room"),  # A false exit.
        (6_000, "in_bed"),
        (10_010, "unknown"),
        (10_020, "in_bathroom"),  # Caught, 20 s late.
        (10_400, "in_bed"),
        (20_301, "in_bathroom"),  # Too late to count, and a false long stay.
        (30_000, "outside"),
        (36_400, "in_bed"),
    ]
    both_s, true_s, said_s = 28_600, 29_600, 5_000 + 4_010 + 9_901 + 23_600

    assert score(said, true) == NightScores(
        days=0.7,
        in_bed_f1=round(2 * both_s / (true_s + said_s), 3),
        bed_exits=2,
        bed_exit_recall=0.5,
        bed_exit_median_delay_s=20,
        false_exits_per_8h_in_bed=round(28_800 / true_s, 2),
        bathroom_visits=1,
        bathroom_recall=1,
        false_long_bathroom_stays=1,
        outside_f1=round(2 * 6_400 / 16_400, 3),
        hours_in_bed_while_outside=1,
    )


def test_what_the_diary_does_not_hold_gets_no_score():
    scores = score([(0, "in_bed")], [(0, 9_000, "in_bed")])

    assert (scores.bed_exit_recall, scores.bathroom_recall, scores.outside_f1) == (None,) * 3
