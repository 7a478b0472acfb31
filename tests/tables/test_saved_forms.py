"""Tables as people save them give the clean table's numbers, or a message that names the cause."""

import datetime
import io
import random

import numpy as np
import openpyxl
import pytest

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables import choose_columns, read_table

ROWS = [[21.5, 1200, -0.25], [19.25, 950, 3.5], [30.0, 2400, 1250.75], [-4.5, 1800, 7.0], [12.75, 640, 2.125]]
HEADER = "temp,rpm,duty\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def chosen(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return choose_columns(read_table(io.BytesIO(data), "t.csv"), **options)


def numbers(samples):
    return np.hstack([samples.inputs, samples.targets]).tolist()


def each_line(template, text=CLEAN, header=None):
    first, *rest = text.splitlines()
    lines = [template.format(line, n=n, square=n * n) for n, line in enumerate(rest, 1)]
    return "\n".join([(header or "{}").format(first), *lines]) + "\n"


FORMS = {
    "semicolons and decimal commas": GERMAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "columns lined up with tabs": CLEAN.replace(",", "\t").replace("950\t", "950\t\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "spaces and tabs mixed": CLEAN.replace(",", " ").replace(" 950 ", "\t950\t"),
    "spaces after commas": CLEAN.replace(",", " , "),
    "bars": CLEAN.replace(",", " | "),
    "a Markdown table": "| temp | rpm | duty |\n|---|---:|---|\n"
    + "".join(f"| {a} | {b} | {c} |\n" for a, b, c in ROWS),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "thousands points": GERMAN.replace("1200", "1.200").replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1250.75", '"1,250.75"'),
    "thousands spaces": GERMAN.replace("1250", "1\u202f250"),
    "a typographic minus": CLEAN.replace("-", "\u2212"),
    "negatives in brackets": CLEAN.replace("-4.5", "(4.5)"),
    "Fortran exponents": CLEAN.replace("21.5", "2.15D+01"),
    "a unit in every cell": each_line("{} %"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's separator hint": "sep=;\n" + GERMAN,
    "title rows": "Fan test, bench 2\nOperator:,7\n\n" + CLEAN,
    "padded title rows": "Fan test;;\nRate;100;Hz\n;;\n" + GERMAN,
    "a title over spaces": "Fan test log\n" + CLEAN.replace(",", " "),
    "comments": '# rig "B, 2 fans\n' + CLEAN.replace("30.0", "% restarted, 1, 2\n30.0") + "// end\n",
    "a header in a comment": "# made by a script\n# " + CLEAN,
    "a header in a comment over spaces": "# " + CLEAN.replace(",", " "),
    "units in the header": "temp (°C),rpm [1/min],duty (%)\n" + BODY,
    "units in a Windows header": ("temp (°C);rpm;duty (%)\n" + GERMAN.partition("\n")[2]).encode("cp1252"),
    "units over spaces": "temp (°C) rpm [1/min] duty (%)\n" + BODY.replace(",", " "),
    "a row of units": HEADER + "°C,1/min,%\n" + BODY,
    "a row of unusual units": HEADER + "[degrees],,[share]\n" + BODY,
    "a rule under the header": "temp rpm duty\n---- --- ----\n" + BODY.replace(",", " "),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n").replace("30.0", ",,\n  \n30.0"),
    "a trailing separator": CLEAN.replace("\n", ",\n"),
    "a trailing separator on the rows only": each_line("{},"),
    "a repeated header": CLEAN.replace("30.0", HEADER + "30.0"),
    "a footer": CLEAN + "\nEnd of log\n",
    "a total": each_line("a,{}", header="site,{}") + "Total,79,6990,1263.125\n",
    "time stamps": each_line("2024-03-0{n} 10:00:00,{}", header="time,{}"),
    "time stamps over spaces": each_line("2024-03-0{n} 10:00:00 {}", CLEAN.replace(",", " "), "time {}"),
    "dates and times over spaces": each_line("2024-03-0{n} 10:00:00 {}", CLEAN.replace(",", " "), "date time {}"),
    "German dates": each_line("0{n}.03.2024;{}", GERMAN, "Datum;{}"),
    "uneven epoch seconds": each_line("17000000{n}{n}.{square},{}", header="ts,{}"),
    "uneven elapsed time": each_line("{square},{}", header="time_ms,{}"),
    "a clock in the last column": each_line("{},{square}", header="{},timestamp"),
    "a row count": each_line("{n},{}", header="sample,{}"),
    "a row count under a hash": each_line("{n},{}", header="#,{}"),
    "a shuffled pandas index": each_line("{square},{}", header=",{}"),
    "row names from R": each_line('"r{n}" {}', CLEAN.replace(",", " ")),
    "a constant column": each_line("5,{}", header="gain,{}"),
    "a text column at the end": each_line('{},"ok; 1, 2"', header="{},status"),
    "an empty column of notes": each_line("{},", header="{},notes"),
    "notes on one row only": "temp,rpm,duty,notes\n" + BODY.replace("3.5\n", "3.5,door open\n"),
    "labels that start with a digit": each_line("{n}{n}a{n},{}", header="id,{}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_gives_the_clean_table(form):
    samples = chosen(FORMS[form])
    assert (samples.input_names, samples.output_names) == (("temp", "rpm"), ("duty",))
    assert numbers(samples) == ROWS


@pytest.mark.parametrize("text", [BODY, "Fan test\n" + BODY, "# no names here at all\n" + BODY.replace(",", " ")])
def test_a_table_without_a_header_keeps_its_first_row(text):
    samples = chosen(text)
    assert numbers(samples) == ROWS
    assert "no header" in samples.notes[0]


REFUSALS = {
    CLEAN.replace("950", "9S0"): 't.csv:3: column "rpm" holds "9S0", which is not a number',
    CLEAN.replace("950", "950x"): 't.csv:3: column "rpm" holds "950x"',
    CLEAN.replace("950", "9_50"): 't.csv:3: column "rpm" holds "9_50"',
    CLEAN.replace("21.5", "oops"): 't.csv:2: column "temp" holds "oops"',
    CLEAN.replace("12.75", "oops"): 't.csv:6: column "temp" holds "oops"',
    "air temp rpm duty\n" + BODY.replace(",", " "): "t.csv:1: the header has 4 names, and the rows have 3 cells",
    CLEAN.replace("30.0,2400,1250.75", "a,b,c"): 't.csv:4: column "temp" holds "a"',
    CLEAN.replace("21.5", "#DIV/0!"): 't.csv:2: column "temp" holds "#DIV/0!"',
    CLEAN.replace("3.5", "inf"): 't.csv:3: column "duty" holds "inf"',
    CLEAN.replace("3.5", "1e999"): 't.csv:3: column "duty" holds "1e999"',
    CLEAN.replace("3.5", "3,5"): "t.csv:3: this row has 4 cells",
    GERMAN.replace("19,25", "19.25"): 't.csv:3: column "temp" holds "19.25"',
    GERMAN.replace(";", ","): "t.csv:1: this line has 3 cells",
    BODY.replace("21.5", "oops"): "t.csv:1: this line mixes numbers and text",
    "a;b\n1.200;5\n950;7\n": 't.csv:2: column "a" holds "1.200", which could be 1.2 or 1200',
    "a\tb\n950\t7\n1,200\t5\n": 't.csv:3: column "a" holds "1,200", which could be 1200 or 1.2',
    'a,b,c\n1,2,"x\n3,4,y\n5,7,z\n': "t.csv:2: this row cannot be split",
    "a,b,c\n1,2,\n3,5,\n4,9,\n": 'the last column, "c", is empty',
    "a,a,y\n1,2,3\n4,1,6\n2,8,1\n": 'two columns are named "a"',
    "x,y\n1,5\n2,5\n4,5\n": 'output "y" is constant at 5',
    "x,y\n1,\n2,\n,5\n": "no row has a number in each of x, y",
    HEADER: "there are no rows of numbers",
    "": "the table is empty",
    "\0\1\2\3": "not text",
    "PK\3\4 broken": "cannot be read as a spreadsheet",
}


@pytest.mark.parametrize("text", REFUSALS, ids=list(REFUSALS.values()))
def test_a_doubtful_table_is_refused_with_its_cause(text):
    with pytest.raises(InputError) as refusal:
        chosen(text)
    assert REFUSALS[text] in str(refusal.value)


@pytest.mark.parametrize("gap", ["", " ", "NaN", "NA", "#N/A"])
def test_rows_with_an_empty_cell_are_left_out_and_counted(gap):
    samples = chosen(CLEAN.replace("21.5", gap).replace("7.0", gap))
    assert numbers(samples) == [ROWS[1], ROWS[2], ROWS[4]]
    assert samples.notes == ("t.csv: left out 2 rows (lines 2, 5) with an empty cell",)


def test_a_row_that_was_cut_short_is_left_out_and_counted():
    samples = chosen(CLEAN + "14.5,11")
    assert numbers(samples) == ROWS
    assert samples.notes == ("t.csv: left out 1 short row (line 7)",)


def test_a_fault_in_a_column_that_is_not_used_costs_nothing():
    samples = chosen(CLEAN.replace("950", "oops").replace("640", ""), inputs=["temp"])
    assert numbers(samples) == [[row[0], row[2]] for row in ROWS]


def test_units_are_kept_apart_from_names_and_lags_are_not_units():
    assert chosen(FORMS["a row of units"]).units == {"temp": "°C", "rpm": "1/min", "duty": "%"}
    assert chosen("Höhe (m),u(t-4),y(t)\n".encode("cp1252") + BODY.encode()).units == {
        "Höhe": "m",
        "u(t-4)": "",
        "y(t)": "",
    }


def test_an_evenly_rising_column_stays_when_it_is_named_or_is_the_only_input():
    assert chosen(FORMS["a row count"]).is_time_ordered
    assert chosen(FORMS["a row count"], inputs=["sample", "rpm"]).input_names == ("sample", "rpm")
    alone = chosen("x,y\n1,1\n2,4\n3,9\n4,16\n")
    assert (alone.input_names, alone.is_time_ordered, alone.notes) == (("x",), False, ())


def test_a_row_count_with_a_row_deleted_is_left_out_and_a_stray_value_is_pointed_out():
    rows = [f"{n},{-999 if n == 70 else n * 7 % 11},{n % 5}\n" for n in range(100) if n != 50]
    samples = chosen("nr,x,y\n" + "".join(rows))
    assert (samples.input_names, len(samples.inputs)) == (("x",), 99)
    assert "-999 in 1 row (line 71)" in samples.notes[1]


def test_names_with_spaces_are_told_apart_by_wider_gaps():
    assert chosen("air temp   fan rpm   duty\n" + BODY.replace(",", "  ")).input_names == ("air temp", "fan rpm")


def test_one_column_with_decimal_commas_is_one_column():
    assert read_table(io.BytesIO(b"x\n1,5\n2,25\n"), "t.csv").values.tolist() == [[1.5], [2.25]]


def test_a_spreadsheet_is_read_from_its_first_sheet_with_numbers():
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("log")
    for row in (["Fan test"], [], ["when", "temp", "rpm", "duty"]):
        sheet.append([None, *row])
    for day, row in enumerate(ROWS, 1):
        sheet.append([None, datetime.datetime(2024, 3, day, 10), *row])
    book.save(file := io.BytesIO())
    samples = chosen(file.getvalue())
    assert (samples.input_names, numbers(samples), samples.is_time_ordered) == (("temp", "rpm"), ROWS, True)
    sheet["D5"] = "oops"
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match=':5: column "rpm" holds "oops"'):
        chosen(file.getvalue())


@pytest.mark.parametrize("separator, mark", [(",", "."), (";", ","), (" ", ".")])
def test_surprises_far_down_a_long_table_are_seen(separator, mark):
    values = np.random.default_rng(0).integers(-9999, 9999, (60_000, 2)) / np.repeat([[1], [4]], 30_000, axis=0)
    lines = [separator.join(["10:00", *(f"{x:g}".replace(".", mark) for x in row)]) for row in values]
    lines.insert(50_000, separator.join(["#off", "1", "2"]))
    text = "\n".join([separator.join("txy"), *lines, separator.join(["Total", "1", "2"])])
    assert numbers(chosen(text)) == values.tolist()
    with pytest.raises(InputError, match=":45002: "):
        chosen(text.replace(f"\n{lines[45_000]}\n", f"\n{lines[45_000]}x\n"))


def test_a_table_past_the_limit_is_refused_before_it_is_read():
    with pytest.raises(InputError, match="limit of 10,000,000 rows"):
        chosen(b"x,y\n" + b"1,2\n" * 10_001_000)


def test_a_corrupted_table_is_read_or_refused():
    generator = random.Random(0)
    texts = [text if isinstance(text, bytes) else text.encode() for text in FORMS.values()]
    refused = 0
    for _ in range(1500):
        data = bytearray(generator.choice(texts))
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(data) + 1)
            data[at : at + generator.choice([0, 1, 1, 9, 99])] = generator.choices(b'\n\n,;."#e-9 \t(a\xff', k=1)
        try:
            assert np.isfinite(numbers(chosen(bytes(data)))).all()
        except InputError:
            refused += 1
    assert 0 < refused < 1500
