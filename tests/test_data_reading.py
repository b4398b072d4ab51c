"""Files as people save them give the clean file's data, or a message that names the cause."""

import pickle
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from sojourn.base.errors import SojournError, SojournWarning
from sojourn.inference.data import Data, read_data, read_table, summarize

CLEAN = "replicate,time,X,µ\n1,0,1,0\n2,0,1,0\n1,2.5,1200,3\n2,2.5,4,\n"
ROWS = [[1, 0, 1, 0], [2, 0, 1, 0], [1, 2.5, 1200, 3], [2, 2.5, 4, np.nan]]
HEADER, *LINES = CLEAN.splitlines()
SUMMARY = "time,statistic,variable,other,value,error\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def with_column(header, cells):
    return "\n".join(f"{line},{cell}" for line, cell in zip([HEADER, *LINES], [header, *cells], strict=True))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


MESSY = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("2.5", '"2,5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "a title that names another encoding": "Exported with encoding: latin1\n" + CLEAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Time course; plate 3, day 2\n\nTime,14:32\nWells,96\n" + CLEAN,
    "title with commas": "Time, counts, and more\n" + CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "headers": CLEAN.replace(HEADER, " Replicate ,Time (h), x [cells] ,μ"),
    "commented header": "# " + CLEAN,
    "units row": CLEAN.replace(HEADER, HEADER + "\n,h,cells,cells"),
    "spaces": CLEAN.replace(",", " , "),
    "row order": "\n".join([HEADER, *LINES[::-1]]),
    "column order": "\n".join(",".join(line.split(",")[::-1]) for line in [HEADER, *LINES]),
    "number spellings": CLEAN.replace("1,2.5,1200", "1.0,25e-1,1.2E3").replace("2,0,1,0", "02,-0,+1,0."),
    "grouped digits": CLEAN.replace("1200", "1\u00a0200"),
    "grouped digits with decimals": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200,0"),
    "notes": with_column("Notes", ["", '"dense, 2 foci\nsee photo"', "3", '5" dish']),
    "notes left off": CLEAN.replace(HEADER, HEADER + ",who").replace("1200,3", "1200,3,me"),
    "empty column": with_column("Z", [""] * 4),
    "row index": "\n".join([f",{HEADER}", *(f"{index},{line}" for index, line in enumerate(LINES))]),
    **{gap: CLEAN.replace("4,\n", f"4,{gap}\n") for gap in ["NA", "n/a", "NaN", "#N/A", "-", "null", "n.d."]},
}


@pytest.mark.parametrize("variant", MESSY)
def test_messy_file_is_the_clean_file(saved, variant):
    data = read_data(saved(MESSY[variant], "messy.txt"))
    assert data.digest == read_data(saved(CLEAN)).digest
    (record,) = data.measurements(("X", "µ"), ())
    np.testing.assert_array_equal(record.time, [0, 0, 2.5, 2.5])
    np.testing.assert_array_equal(record.values, [[1, 0], [1, 0], [4, np.nan], [1200, 3]])


REFUSED = {
    "": "empty",
    "time,X\n": "no rows",
    "t,X\n1,2": "no column is named 'time'.*'t', 'X'",
    "time,X\n0,1\n\n1,ca. 5\n2,3": "row 4, column 'X': 'ca. 5' is not a number",
    "time,X\n0,1\n1,inf": "row 3.*'inf'",
    "time,X\n0,1\n1,1e999": "row 3.*'1e999'",
    "time,X\n-1e308,1\n1e308,1": "row 2.*beyond the limit",
    "time,X\n0,1\n1,1_0": "row 3.*'1_0'",
    "time,X\n0,1\n,2": "row 3, column 'time'.*missing",
    "time,X\n0,1\nTotal,1": "row 3, column 'time': 'Total'",
    "time,X\n0,1\n0,5,2": "row 3: 3 cells under a header of 2",
    "time,X,Y\n0,1,2\n1,2": "row 3, column 'Y': the row ends",
    'time,X\n0,"1,234"': "row 2.*'1,234' is ambiguous",
    "time;X\n0;1.000": "row 2.*'1.000' is ambiguous",
    "time\tX\n0,5\t1.234": "row 2.*'1.234' is ambiguous",
    "time,X,X\n0,1,2": "two columns are named 'X'",
    "Time (h),Time (min),X\n1,60,2": "both mean 'time'",
    "time,X,\n0,1,2": "row 2, column 3.*without a name",
    "time,=cmd()+1\n0,1": "formula",
    "replicate,time,X\na,1,1\nTotal,1,1": "row 3, column 'replicate': 'Total'",
    "time;X\n0;1.234.5\n1;2": "row 2.*'1.234.5' is not a number",
    "replicate,time,X\na,0,1\n,1,2": "row 3, column 'replicate'",
    'time,X,notes\n0,1,"open\n1,2,\n': "row 2.*quotes",
    'time,X,notes\n0,1,"\n1,2,"\n2,3,\n': "row 2.*runs on",
    SUMMARY + "1,median,X,,1,1": "row 2: 'median' is not a statistic",
    SUMMARY + "1,covariance,X,,1,1": "row 2: a covariance needs",
    SUMMARY + "1,variance,X,Y,1,1": "row 2: a variance has one variable",
    SUMMARY + "1,mean,X,,1,-1": "row 2, column 'error'.*negative",
    SUMMARY + "1,covariance,X,Y,1,1\n1,covariance,Y,X,2,1": "row 3: a duplicate of row 2",
    "time,variable,value\n1,X,2": "no column 'statistic'",
    "PK\x03\x04 cut short": "cannot read the workbook",
}


@pytest.mark.parametrize("content", REFUSED)
def test_bad_file_is_refused_by_name(saved, content):
    with pytest.raises(SojournError, match=f"data.csv.*{REFUSED[content]}"):
        read_data(saved(content))


@pytest.mark.parametrize("content", ["time;X\n0,5;1,234", "time;X\n0.5;1.234", "time,X\n0,1.234"])
def test_other_cells_settle_the_decimal_mark(saved, content):
    assert read_data(saved(content)).to_frame()["X"].tolist() == [1.234]


@given(
    name=st.text("µ°αγé€–’×细胞Ãx", min_size=1, max_size=4).map("{}1".format),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    rows=st.sampled_from([1, 3000]),
)
def test_text_is_decoded_as_it_was_saved(tmp_path_factory, name, encoding, rows):
    content = ("time,X,replicate\n" + "0,1,a\n" * rows + f"1,1,{name}\n").encode(encoding, errors="ignore")
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    path.write_bytes(content)
    # A few pairs of Windows-1252 letters are UTF-8 too, and that reading comes first.
    assume(encoding != "cp1252" or content.decode("utf-8", "ignore").encode() != content or content.isascii())
    assert str(read_data(path).to_frame()["replicate"].iloc[-1]) == content.decode(encoding).split(",")[-1].strip()


def test_notes_in_an_unknown_encoding_do_no_harm(saved):
    content = with_column("notes", ["", "", "、", ""]).replace("µ", "Y").encode("shift_jis")
    assert read_data(saved(content)).digest == read_data(saved(CLEAN.replace("µ", "Y"))).digest


def test_only_local_files_and_frames_are_read(tmp_path):
    for source, cause in [
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "cannot read"),
        (3, "int"),
        ([], "empty"),
    ]:
        with pytest.raises(SojournError, match=cause):
            read_data(source)
    (tmp_path / "data.csv").write_text("time,X\n0,1")
    with pytest.raises(SojournError, match="only local files"):
        read_data((tmp_path / "data.csv").as_uri())


def test_workbook(saved, tmp_path):
    rows = [["Plate 3"], [], *([None, *row] for row in [HEADER.split(","), *ROWS[:3], [2, 2.5, "4", "#N/A"]])]
    path = workbook(tmp_path / "one.xlsx", about=[["Counted by eye"]], counts=rows)
    assert read_data(path).digest == read_data(saved(CLEAN)).digest
    path = workbook(tmp_path / "two.xlsx", first=rows, second=[["time", "X"], [0, 1], [1, "#DIV/0!"], [2, 3]])
    assert read_data(path, sheet="first").digest == read_data(saved(CLEAN)).digest
    with pytest.raises(SojournError, match=r"several sheets.*'first', 'second'"):
        read_data(path)
    with pytest.raises(SojournError, match="sheet 'second', row 3, column 'X': '#DIV/0!'"):
        read_data(path, sheet="second")


def test_frames(saved):
    frame = pd.DataFrame(ROWS, columns=HEADER.split(","))
    data = read_data(saved(CLEAN))
    pd.testing.assert_frame_equal(data.to_frame(), frame, check_dtype=False)
    indexed = frame.set_index(["replicate", "time"])
    for copy in [frame, frame[::-1], frame.convert_dtypes(), frame.astype(object), frame.astype(str), indexed]:
        assert read_data(copy).digest == data.digest
    assert read_data(data) is data


def test_digest_follows_the_content(saved):
    edits = [("1200", "1201"), ("X", "Y"), ("2.5", "2"), ("1,2.5", "3,2.5"), ("4,\n", "4,0\n"), ("", "")]
    assert len({read_data(saved(CLEAN.replace(*edit))).digest for edit in edits}) == len(edits)


def test_ids_that_only_look_alike_stay_apart(saved):
    ids = ["1.1", "1.10", "9007199254740992", "9007199254740993"]
    data = read_data(saved("replicate,time,X\n" + "".join(f"{label},0,1\n" for label in ids)))
    assert data.to_frame()["replicate"].tolist() == ids


@pytest.mark.parametrize(
    ("content", "caveat"),
    [
        ("well,time,X\nA,0,1\nA,1,2\nB,0,1\nB,1,1", "rename it 'replicate'"),
        ("time,X,treatment\n0,1,none\n0,2,drug", "pooled"),
        ("time,X,Y\n0,1,~5\n0,2,~7", "'~5' is not a number.*ignored"),
    ],
)
def test_ignored_columns_that_may_matter_are_mentioned(saved, content, caveat):
    with pytest.warns(SojournWarning, match=caveat):
        summarize(saved(content))


def test_files_that_clash_are_mentioned(saved):
    hours = saved("time (h),X\n1,1")
    with pytest.warns(SojournWarning, match="count twice"):
        read_data([hours, hours])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["time (min),X\n1,1", "time (ms),X\n1,2"], "'time' in 'min', and .* in 'ms'"),
        (["time,X (g)\n1,1", "time,x [mg]\n1,2"], "in 'g', and .* in 'mg'"),
        (["time,X\nh,g\n1,1", "time,X\nh,mg\n1,2"], "in 'g', and .* in 'mg'"),
        (["time,X (g)\nh,mg\n1,1"], "another unit, 'mg'"),
        (["time,X,unit\n1,1,g\n2,900,mg"], "different units \\('g', 'mg'\\)"),
        (["time,X (log10)\n1,1"], "'log10' is not a unit"),
        (["time,X (SD)\n1,1"], "'SD' is not a unit"),
        (["mouse,0,24,48\nm1,1,2,3"], "across the top.*its own rows"),
        (["Time,Day 0,Day 3\nX,1,2"], "across the top"),
    ],
)
def test_values_that_are_not_alike_are_refused(saved, files, message):
    with pytest.raises(SojournError, match=message):
        read_data([saved(text, f"{index}.csv") for index, text in enumerate(files)])


def test_one_unit_may_have_two_spellings(saved):
    data = read_data([saved("time (h),X (µM)\n1,1"), saved("time,X\n(Hours),uM\n1,2", "other.csv")])
    assert data.to_frame()["X"].tolist() == [1, 2]


def test_times_that_differ_by_rounding_are_one():
    times = [0.7 + 0.1, 0.8, float(np.float32(0.8)), 0.80001, 2**-10]
    assert read_data(pd.DataFrame({"time": times, "X": 1})).to_frame()["time"].tolist() == [
        2**-10,
        0.8,
        0.8,
        0.8,
        0.80001,
    ]


def test_a_formula_without_a_value_is_not_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes", "=1+1"])
    book.create_sheet("plate").append(["time", "X", "Y"])
    book["plate"].append([1, 2, 3])
    book.save(tmp_path / "data.xlsx")
    assert read_data(tmp_path / "data.xlsx").to_frame()["Y"].tolist() == [3]
    book["plate"].append([2, 3, "=B3*2"])
    book.save(tmp_path / "data.xlsx")
    with pytest.raises(SojournError, match="formula in C3 has no stored value"):
        read_data(tmp_path / "data.xlsx")


def test_data_survives_storage(saved):
    data = read_data([saved(CLEAN), saved(SUMMARY + "1,covariance,Y,X,2,0.5", "summary.csv")])
    for copy in [Data.from_bytes(data.to_bytes()), pickle.loads(pickle.dumps(data))]:
        assert (copy.digest, repr(copy)) == (data.digest, repr(data))
        pd.testing.assert_frame_equal(copy.to_frame(), data.to_frame())
        with pytest.raises(ValueError, match="read-only"):
            copy.sheets[0].values[0] = 1
    with pytest.raises(SojournError, match="stored data"):
        Data.from_bytes(data.to_bytes()[:100])


def test_printing_keeps_text_as_text(saved):
    data = read_data(saved("time,<b>X\n0,1\n2,3"))
    assert "2, from 0 to 2" in repr(data)
    assert "&lt;b&gt;X" in data._repr_html_()


def test_a_fit_needs_neither_pandas_nor_scipy(saved):
    script = (
        "import pickle, sys; from sojourn import read_data;"
        "from sojourn.base.options import CountOptions;"
        "data = pickle.loads(pickle.dumps(read_data(sys.argv[1])));"
        "data.statistics(('X',), (), CountOptions());"
        "sys.exit(bool({'pandas', 'scipy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script, saved("time,X\n0,1\n0,2")], check=True)


def test_plain_table(saved):
    table = read_table(saved("Sweep 3\nRows;2\n\nmodel;L (1/h);d\nb;0,5;2\na;0,25;1\n"), names=("l", "d"))
    assert {name: values.tolist() for name, values in table.items()} == {"l": [0.5, 0.25], "d": [2, 1]}
    assert read_table(saved("l\n0.15\n0.2\n"))["l"].tolist() == [0.15, 0.2]
    assert read_table(saved("a,b\n1,2\n"))["b"].tolist() == [2]
    for content, cause in [("l\n1\nnan", "row 3.*missing"), ("d,l\n1,high", "'high'"), ("1,2\n3,4", "no header")]:
        with pytest.raises(SojournError, match=cause):
            read_table(saved(content), names=("l", "d"))
