import pytest

from pipeline.errors import InputError
from pipeline.formats import layouts, reader_named


@pytest.fixture
def table(tmp_path):
    def of(text):
        (tmp_path / "a.csv").write_text(text)
        return layouts.read_table(tmp_path / "a.csv", min_numbers=2)

    return of


@pytest.mark.parametrize("text", ['0,987\n1,"1,024"', "0;987,5\n1;-1.024", "0\t987\n1\t1,024"])
def test_a_mark_between_thousands_is_not_taken_for_a_decimal_mark(table, text):
    with pytest.raises(InputError, match=r"line 2: x is .* thousands or a fraction"):
        table(text).numbers(1, "x")


def test_three_decimals_are_no_thousands_beside_other_fractions(table):
    assert table("0;987\n1;1,024\n2;0,5").numbers(1, "x").tolist() == [987, 1.024, 0.5]


def test_a_quoted_note_may_span_lines_but_an_open_quote_swallows_no_rows(table):
    assert table('t,x,note\n0,5,"a\nb"\n1,6').numbers(1, "x").tolist() == [5, 6]
    with pytest.raises(InputError, match="not a table"):
        table('t,x,note\n0,5,"a\n1,6')


def test_lines_keep_their_numbers_across_blocks_and_a_repeated_header(table, monkeypatch):
    monkeypatch.setattr(layouts, "BLOCK_CHARACTERS", 4)
    monkeypatch.setattr(layouts, "PROBE_LINES", 2)

    assert table("t,x\n0,5\n\n\n,\nt,x\n1,6\n2,7").lines.tolist() == [2, 7, 8]


def test_short_rows_below_a_very_wide_one_are_refused_before_they_fill_memory(table, monkeypatch):
    monkeypatch.setattr(layouts, "MOST_CELLS", 1000)

    with pytest.raises(InputError, match="over 1,000 cells"):
        table("a," * 100 + "\n1,2" * 20)


def test_files_are_found_in_the_order_of_their_numbers_and_not_in_hidden_folders(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    for name in ("ann_10.csv", "ann_9.csv", "._ann_9.csv", ".ipynb_checkpoints/ann_9.csv"):
        (tmp_path / name).touch()

    found = reader_named("imu-csv", {}).find([tmp_path])

    assert found == [tmp_path / "ann_9.csv", tmp_path / "ann_10.csv"]


@pytest.mark.parametrize("end", ["", "\n4;8;c;"])
def test_rows_of_one_length_are_read_as_they_are_beside_a_longer_one(table, end):
    found = table(f"t;x;note\n0; 5 ;a\n\n1;6;\n;;\nt;x;note\n2;7,5;b{end}")[:3]

    assert found.lines.tolist() == [2, 4, 7]
    assert [found.row(row)[:3] for row in (0, 1)] == [["0", "5", "a"], ["1", "6", ""]]
    assert found.numbers(1).tolist() == [5, 6, 7.5]
