import pytest

from fuzzyforge.sources import load_table
from fuzzyforge.tuner.errors import InputError


def table_with(tmp_path, notes):
    rows = [f"{row * row},{notes.get(row, 'fine')},{row**3}" for row in range(12)]
    (tmp_path / "log.csv").write_text("\n".join(["x,note,y", *rows]))
    return tmp_path / "log.csv"


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(tmp_path):
    with pytest.raises(InputError, match=r"log\.csv:5: a quote opens here"):
        load_table(table_with(tmp_path, {3: '"5 inch', 9: 'x"'}))


def test_a_quoted_note_may_run_over_several_lines(tmp_path):
    table = load_table(table_with(tmp_path, {3: '"valve stuck,\nfreed, then tried 2 times"'}))
    assert len(table.values) == 12
