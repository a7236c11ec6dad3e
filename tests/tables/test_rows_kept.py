"""A line with the table's width and kinds of cell is data, and no other line is."""

import numpy as np
import pandas as pd
import pytest

from clustersift.tables.reading import read_table

ROWS = [f"R{i},{100 + i * 37 % 91},{i * 13 % 17}.5" for i in range(40)]
HEADER = "region,supply,share"


def lines(*parts):
    return "\n".join(parts) + "\n"


@pytest.mark.parametrize("n_rows", [40, 1000])
@pytest.mark.parametrize("short", [0, 20])
def test_rows_may_start_with_a_hash(saved, n_rows, short):
    rows = [f"#{1000 + i},{i % 7},{i % 5}.5" for i in range(n_rows)]
    rows[short], rows[30] = "#999,3", "#1030"
    frame = read_table(saved(lines("#order,qty,price", *rows)))
    assert frame.shape == (n_rows, 3)
    assert list(frame) == ["#order", "qty", "price"]


@pytest.mark.parametrize("n_words", [100, 400, 1500])
@pytest.mark.parametrize("between", [", ", ",\n"])
def test_long_text_is_one_cell(saved, n_words, between):
    rng = np.random.default_rng(n_words)
    frame = pd.DataFrame(rng.normal(size=(40, 5)).round(3), columns=list("abcde"))
    words = ["red fox", "it's 5; or", "so", 'a "b"']
    frame["said"] = [between.join(rng.choice(words, n_words)) for _ in range(40)]
    assert read_table(saved(frame.to_csv(index=False))).to_dict("list") == frame.to_dict("list")


def test_a_long_preamble_is_passed_over(saved):
    preamble = ["^DATASET = X1", *["!samples = S0,S1,S2,S3", "!type = tissue"] * 52, "!begin"]
    rows = [f"p{i}_at\t{i}.5\t{i % 7}.1\t{i % 11}.2" for i in range(120)]
    assert read_table(saved(lines(*preamble, "ID\tS1\tS2\tS3", *rows, "!end"))).shape == (120, 4)


def test_numbered_footnotes_are_no_data(saved):
    notes = [f"{i},Leaves out the outer islands of district {i}.,,," for i in range(1, 7)]
    rows = [f"{row},{i},{i % 3}" for i, row in enumerate(ROWS)]
    text = lines(HEADER + ",a,b", *rows, ",,,,", *notes, ",,,,", "From the yearly returns.,,,,")
    assert read_table(saved(text)).shape == (40, 5)


@pytest.mark.parametrize(
    "between", [["Southern shops", HEADER], ["", "Southern shops,,", HEADER], ["Southern shops"]]
)
def test_a_section_title_is_no_data(saved, between):
    frame = read_table(saved(lines(HEADER, *ROWS[:20], *between, *ROWS[20:])))
    assert frame["region"].tolist() == [f"R{i}" for i in range(40)]


def test_a_name_without_values_is_data(saved):
    assert len(read_table(saved(lines(HEADER, *ROWS[:20], "Lost,,", *ROWS[20:])))) == 41


@pytest.mark.parametrize(("error", "n_rows"), [(0, 40), (500, 44)])
def test_subtotals_are_no_data_if_they_add_up(saved, error, n_rows):
    rows = []
    for start in range(0, 40, 10):
        block = ROWS[start : start + 10]
        sums = np.array([row.split(",")[1:] for row in block], dtype=float).sum(axis=0) + error
        rows += [*block, f"Subtotal,{sums[0]:.0f},{sums[1]}"]
    assert len(read_table(saved(lines(HEADER, *rows)))) == n_rows


@pytest.mark.parametrize("options", [{}, {"header_rows": 2}])
def test_grid_items_keep_their_question(saved, options):
    rng = np.random.default_rng(0)
    answers = [",".join(rng.choice(["Poor", "Fair", "Good"], 3)) for _ in range(40)]
    rows = [f"{7100 + i},{['No', 'Yes'][i % 2]},{row}" for i, row in enumerate(answers)]
    header = ["RespondentID,Cycle?,Rate lanes,,", ",Response,North,Centre,South"]
    frame = read_table(saved(lines(*header, *rows)), **options)
    items = [f"Rate lanes {item}" for item in ("North", "Centre", "South")]
    assert (len(frame), list(frame)) == (40, ["RespondentID", "Cycle?", *items])


def test_merged_cells_are_filled_down(tmp_path):
    index = pd.MultiIndex.from_product([["east", "west"], range(30)], names=["side", "week"])
    frame = pd.DataFrame({"sales": np.arange(60) * 7 % 13 + 0.5}, index)
    frame.to_excel(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == frame.reset_index().to_dict("list")


SUMS = np.array([row.split(",")[1:] for row in ROWS], dtype=float).sum(axis=0)
SUMMED = f"{SUMS[0]:.0f},{SUMS[1]}"


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, f"All,{SUMMED}"],
        [f"United States,{SUMMED}", *ROWS],
        [*ROWS, f"Average,{SUMS[0] / 40},{SUMS[1] / 40}", f"Total,{SUMMED}"],
        [*ROWS, f"Nord Ergebnis,{SUMMED}", f"Gesamtergebnis,{SUMMED}"],
        [*ROWS, ",,", "Source: ONS, 2024,", "* p<0.05,,"],
    ],
)
def test_totals_under_any_name_and_starred_footnotes_are_no_data(saved, rows):
    assert read_table(saved(lines(HEADER, *rows)))["region"].tolist() == [
        f"R{i}" for i in range(40)
    ]


def test_a_giant_is_no_total(saved):
    assert len(read_table(saved(lines(HEADER, *ROWS, f"Giant,{SUMS[0]:.0f},9000")))) == 41


def test_a_narrower_table_below_is_refused(saved):
    with pytest.raises(ValueError, match="Line 43 looks like the header of another table"):
        read_table(saved(lines(HEADER, *ROWS, "", "Day,Views", "1/1/24,5", "1/2/24,7")))


@pytest.mark.parametrize(("write", "name"), [("to_csv", "t.csv"), ("to_excel", "t.xlsx")])
def test_the_row_that_names_an_index_is_no_data(tmp_path, write, name):
    columns = pd.MultiIndex.from_product([["sales", "units"], ["mean", "max"]])
    stores = pd.Index([f"s{i}" for i in range(40)], name="store")
    getattr(pd.DataFrame(np.arange(160).reshape(40, 4) / 8, stores, columns), write)(
        tmp_path / name
    )
    frame = read_table(tmp_path / name)
    assert list(frame)[:2] == ["store", "sales mean"]
    assert frame["store"].tolist() == stores.tolist()
