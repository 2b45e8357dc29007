import numpy as np
import pytest

from pipeline.errors import InputError
from pipeline.evaluation import splits
from pipeline.evaluation.groups import with_groups
from pipeline.recording import Recording, Samples
from pipeline.signals import RFID


def recording(name, labels="aabb", group=""):
    samples = Samples(np.arange(len(labels)), np.zeros((len(labels), 7)))
    return Recording(RFID, samples, name, np.array(list(labels)), group)


def names(recordings):
    return [recording.name for recording in recordings]


def test_every_recording_is_tested_once_and_never_with_its_own_group_in_training():
    recordings = [recording(str(index), group=f"person {index % 23}") for index in range(60)]

    folds = splits.by_group(recordings).folds(recordings)

    assert len(folds) == splits.MOST_GROUP_FOLDS
    assert sorted(name for fold in folds for name in names(fold.test)) == sorted(names(recordings))
    for train, test in folds:
        assert not {r.group for r in train} & {r.group for r in test}


def test_a_name_in_another_letter_case_is_the_same_person():
    found = [recording(name, group=name[:-1]) for name in ("Ann1", "ann2", "Bo1")]

    assert names(splits.by_group(found).folds(found)[0].test) == ["Ann1", "ann2"]
    assert names(splits.named_groups(found, ["ANN"]).folds(found)[0].train) == ["Bo1"]


def test_a_test_set_that_shares_people_with_training_says_so():
    found = [recording(name, group=name[:-1]) for name in ("Ann1", "Ann2", "Bo1")]

    assert "both sides" in splits.named_recordings(found, {"Ann2"}).words
    assert "both sides" not in splits.named_recordings(found, {"Bo1"}).words


def test_without_groups_no_fold_takes_a_whole_activity():
    clips = [recording(f"{label}{index}", label * 3) for label in "abcde" for index in range(5)]

    for fold in splits.by_group(clips).folds(clips):
        assert [name[0] for name in names(fold.test)] == list("abcde")


def test_the_time_split_holds_out_each_activity_s_last_clips():
    clips = [recording(f"{label}{index}", label * 3) for label in "ab" for index in range(8)]

    [fold] = splits.by_time().folds(clips)

    assert names(fold.test) == ["a6", "a7", "b6", "b7"]


@pytest.mark.parametrize(("split", "tested"), [(splits.by_time(), 10), (splits.shuffled(), 8)])
def test_a_reading_s_label_is_on_one_side_only(split, tested):
    [([train], [test])] = split.folds([recording("long", "a" * 20 + "b" * 20)])

    assert ((train.labels == "") == (test.labels != "")).all()
    assert (test.labels != "").sum() == tested


def grouped(tmp_path, text, encoding="utf-8"):
    (table := tmp_path / "groups.csv").write_text(text, encoding)
    found = [recording("set/one/a.csv"), recording("set/two/a.csv"), recording("set/b.csv")]
    return [r.group for r in with_groups(found, table)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "file,group\none/a.csv,Zoë\ntwo/a.csv,Al\nb.csv,Zoë\n",
        "Ward\n\nPerson;Notes;File name\r\nZoë;;ONE\\A.csv\r\n;;\r\nAl;x;./two/a\r\nzoë ;;b\r\n",
    ],
)
def test_a_groups_file_reads_the_same_however_it_is_saved(tmp_path, text, encoding):
    assert grouped(tmp_path, text, encoding) == ["Zoë", "Al", "Zoë"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,1\nb,2\n", "needs a header row"),
        ("file,group\na,1\n", "no group for set/b.csv"),
        ("file,group\na,1\nb,\n", "line 3: the group is missing"),
        ("file,group\na,1\nb,2\na,2\n", "line 4: a is in 2, but was in 1"),
    ],
)
def test_a_wrong_groups_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        grouped(tmp_path, text)
