"""Finding the table in a text file."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustersift.errors import InputError
from clustersift.tables.frames import assembled
from clustersift.tables.read import sources
from clustersift.tables.reading import open_table, read_table

HEADER, ROWS = "name,size,cost\n", "ann,1,2.5\nbob,3,4.25\ncy,5,6.5\ndee,8,1.75\n"
CLEAN = HEADER + ROWS
EXPECTED = {
    "name": ["ann", "bob", "cy", "dee"],
    "size": [1, 3, 5, 8],
    "cost": [2.5, 4.25, 6.5, 1.75],
}


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("inner.csv", data)
    return packed.getvalue()


SAME_TABLE = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  " + CLEAN.replace(",", "    ").replace("\n", "\n  "),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "stated separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",size,", ', "size",'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "dos end of file": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data": HEADER + ROWS.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "markdown": "|name|size|cost|\n|---|---|---|\n|" + ROWS.replace(",", "|").replace("\n", "|\n|"),
    "title": "Sales, by person\n\n" + CLEAN,
    "title above semicolons": "Sales, by person\n" + CLEAN.replace(",", ";"),
    "title above spaces": "Sales of the first quarter\n" + CLEAN.replace(",", " "),
    "title with a quote": '"Best" sellers\n' + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-05\nRows,4\n" + CLEAN,
    "comments": "# a, b, c\n# more\n" + CLEAN.replace("cy,", "# checked\ncy,"),
    "units": HEADER + ",[m],[EUR]\n" + ROWS,
    "dashes for units": HEADER + ",-,-\n" + ROWS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "repeated header": CLEAN.replace("cy,", HEADER + "cy,"),
    "total": CLEAN + "Total,17,15\n",
    "total and average": CLEAN + "Total,17,15\nAverage,4.25,3.75\n",
    "unlabelled total": CLEAN + ",17,15\n",
    "footnote": CLEAN + "\nSource: our shop\n",
    "long footnote": CLEAN + "\nCounted by Ann, Bob, Cy, Dee, and others.\n",
    "footnote cut at its spaces": CLEAN.replace(",", " ") + "-----\nNo one else\n",
    "doubled tabs": CLEAN.replace(",3,", ",,3,").replace(",", "\t"),
    "spaces and a tab": 'name size\tcost\n"ann" 1  2.5\nbob\t3  4.25\ncy\t5  6.5\ndee\t8  1.75',
    "names in single quotes": "'name','size','cost'\n" + ROWS,
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "series matrix": "!a,b,c\n!d,e,f\n!begin\n" + CLEAN + "!table_end\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_way_of_saving_gives_the_same_table(saved, form):
    assert read_table(saved(SAME_TABLE[form])).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "above the table: 'Sales by person'"),
        ("repeated header", "repeated header (line 4)"),
        ("total", "total (line 6)"),
        ("footnote", "footnote (line 7)"),
        ("doubled tabs", "counted as one (line 3)"),
        ("comments", "comment (line 6)"),
    ],
)
def test_no_row_is_dropped_in_silence(opened, form, said):
    assert said in " ".join(opened(SAME_TABLE[form]).notes)


@pytest.mark.parametrize("last", ["Total,2,3.5", "New York,,", ",2,3.5", "#1,2,3"])
def test_a_real_last_row_is_kept(opened, last):
    assert opened(CLEAN + last).n_rows == 5


def test_a_rating_of_average_is_no_summary(opened):
    assert opened("who,rating\nann,Good\nbob,Poor\ncy,Average\n").n_rows == 3
    assert opened("rating,a,b\nAverage,1,1\nGood,3,3\nAverage,2,2\n").n_rows == 3


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
def test_accents_survive(saved, customers, encoding):
    frame = read_table(saved(customers.to_csv(index=False).encode(encoding)))
    assert frame["city"].tolist() == customers["city"].tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["Größe", "Price €", "Temp °C", "café"])
def test_one_accent_among_many_numbers_survives(opened, name, encoding):
    table = opened((f"{name},b\n" + "1.5,2\n" * 300).encode(encoding))
    assert table.columns[0].name == name


def test_an_accent_far_down_decides_the_encoding(saved):
    text = CLEAN + ROWS * 8000 + "Müller aus Köln,1,2\n"
    assert read_table(saved(text.encode("cp1252")))["name"].iloc[-1] == "Müller aus Köln"


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (ROWS, ["0", "1", "2"], 4),
        ("1,2,3\n4,5,6\n7,8,10\n", ["0", "1", "2"], 3),
        ("1,,\n4,5,6\n7,8,10\n", ["0", "1", "2"], 3),
        ("5.1,?,x\n4.9,3,y\n4.7,2,x\n", ["0", "1", "2"], 3),
        ("p,x,s\ne,x,s\np,b,y\ne,b,y\n", ["0", "1", "2"], 4),
        ("kind,cap\ne,x\np,b\ne,b\n", ["kind", "cap"], 3),
        ("land,2019,2020\nFR,1.5,2\nDE,3,4\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", ["0", "1", "2"], 2),
        ("gene,0,2,6\na,1.5,0.1,0.7\nb,0.2,0.9,0.3\n", ["gene", "0", "2", "6"], 2),
        ("a,b\nx,1,2\ny,3,4\n", ["Unnamed: 0", "a", "b"], 2),
        (",a\nx,1\ny,3\n", ["Unnamed: 0", "a"], 2),
        (" a ,a,a.1\n1,2,3\n4,5,6\n", ["a", "a.2", "a.1"], 2),
        ("# x y\n1 2\n3 4\n", ["x", "y"], 2),
        ("tags,v\n" + "a|b|c,1\n" * 20, ["tags", "v"], 20),
        ("Title,Sales\nDate,2024-01-01\n\nx,y\n1,2\n3,4\n5,7\n", ["x", "y"], 3),
        ("body mass\n1\n2\n3\n", ["body mass"], 3),
        ("cost\n1,5\n2,5\n3,25\n", ["cost"], 3),
        ("city\nNew York\nRome\nSan Jose\nNew York\n", ["city"], 4),
        (
            ",Men,,Women,\nid,n,age,n,age\na,1,2,3,4\nb,2,3,4,5\n",
            ["id", "Men n", "Men age", "Women n", "Women age"],
            2,
        ),
        ('a,b\n"two\nlines",1\n"say ""hi""",2\n', ["a", "b"], 2),
        ("a,b\n5'11\",1\n6'2\",2\n", ["a", "b"], 2),
        ("a,b\n'tis,1\nboys',2\n", ["a", "b"], 2),
    ],
)
def test_the_header_is_found(opened, text, names, n_rows):
    frame = opened(text).frame
    assert (list(frame.columns), len(frame)) == (names, n_rows)


def test_a_null_byte_in_a_cell_does_no_harm(opened):
    assert opened(CLEAN.replace("bob", "b\0b"), encoding="utf-8").n_rows == 4


def test_options_override_the_guesses(opened):
    assert opened(CLEAN, header_rows=0).n_rows == 5
    assert list(opened(ROWS, header_rows=1).frame) == ["ann", "1", "2.5"]
    assert list(opened("x,y,z\n" + CLEAN, skip_rows=1).frame) == list(EXPECTED)
    assert opened(SAME_TABLE["total"], footer_rows=0).n_rows == 5
    assert opened(CLEAN, footer_rows=1).n_rows == 3
    assert opened(CLEAN.replace(",", ":"), separator=":").frame.to_dict("list") == EXPECTED
    assert opened("é,b\n1,2\n".encode("cp850"), encoding="cp850").columns[0].name == "é"


def test_a_second_table_is_not_mixed_into_the_first(opened):
    with pytest.raises(ValueError, match="Line 6 looks like the header of another table"):
        opened(CLEAN + "name,cost,size\n" + ROWS)


def test_a_short_line_is_padded_and_reported(opened):
    table = opened(CLEAN.replace("3,4.25", "3"))
    assert table.frame["cost"].isna().tolist() == [False, True, False, False]
    assert "(line 3)" in table.notes[0]


@pytest.mark.parametrize("before", [0, 100])
@pytest.mark.parametrize(
    ("damage", "said"),
    [("e,1,2,3\n", "has 4 cells"), ('e,1,"2\n', "opens a quote"), ('"e,1,2\n"f",1,2\n', "opens a")],
)
def test_a_damaged_line_is_named(opened, before, damage, said):
    with pytest.raises(ValueError, match=f"Line {6 + 4 * before} {said}"):
        opened(CLEAN + ROWS * before + damage + ROWS)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ("\n\n", "no table"),
        (HEADER, "no rows"),
        ('{"a": [1, 2]}', "is JSON, but not records"),
        ("<html><table>", "is HTML"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
    ],
)
def test_what_is_no_table_is_refused(opened, content, said):
    with pytest.raises(ValueError, match=said):
        opened(content)


def test_a_file_that_unpacks_too_far_is_refused(opened, monkeypatch):
    monkeypatch.setattr(sources, "FREE_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        opened(bz2.compress(b"1,2\n" * 10**5))


def test_wrong_paths_and_options_are_named(saved, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        read_table(tmp_path / "nowhere.csv")
    with pytest.raises(ValueError, match="no option 'sep'"):
        read_table(saved(CLEAN), sep=";")
    with pytest.raises(ValueError, match="sheet is for excel"):
        read_table(saved(CLEAN), sheet="a")


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME_TABLE["gzip"])))
    assert read_table("-").to_dict("list") == EXPECTED


def test_transposing_makes_samples_the_rows(opened):
    text = "\t\ts1\ts2\n\t\tcase\tcontrol\nTP53\tkinase\t1.5\t2\nMYC\tother\t3\t4\n"
    frame = opened(text, transpose=True).frame
    assert frame.to_dict("list") == {"name": ["s1", "s2"], "TP53": [1.5, 2], "MYC": [3, 4]}


def test_the_frame_can_be_edited(saved):
    frame = read_table(saved(CLEAN))
    frame.loc[0, "cost"] = 9.0
    assert frame["cost"].iloc[0] == 9


@given(
    st.lists(st.tuples(st.text("ab ,;\"'\n", min_size=1), st.floats(-1e6, 1e6)), min_size=2),
    st.sampled_from(",;\t"),
)
def test_what_pandas_writes_is_read_back(rows, separator):
    frame = pd.DataFrame(rows, columns=["label", "value"]).assign(other=0.25)
    table = open_table(io.StringIO(frame.to_csv(sep=separator, index=False)))
    assert assembled(table.original.columns)["label"].tolist() == frame["label"].tolist()
    assert table.frame["value"].tolist() == frame["value"].tolist()


@given(st.text('ab19.,;\t "\n-#/', max_size=60))
def test_any_text_gives_a_table_or_a_clear_error(text):
    try:
        outcome = open_table(io.StringIO(text)).n_rows
    except InputError as error:
        outcome = str(error).endswith(".")
    assert outcome


def test_a_long_cell_is_read_and_the_csv_modules_limit_stays(saved):
    limit, long = csv.field_size_limit(), "word " * 40_000
    assert read_table(saved(f'a,b\n1,"{long}"\n2,x\n3,x\n4,x\n'))["b"][0] == long.strip()
    assert csv.field_size_limit() == limit < len(long)
