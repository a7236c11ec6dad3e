"""Numbers, dates, gaps and categories as people spell them."""

import numpy as np
import pandas as pd
import pytest

from clustersift.tables.reading import open_table, read_table

nan = np.nan


def column(cells, **options):
    return open_table(pd.DataFrame({"x": cells}), **options).frame["x"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2", "1.234,5"], [1.5, 2, 1234.5]),
        (["1,234.5", "12", "1,234"], [1234.5, 12, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["669", "3.750", "12.669"], [669, 3750, 12669]),
        (["0.125", "3.750", "12"], [0.125, 3.75, 12]),
        (["1 234,5", "1\u202f000", "2'500"], [1234.5, 1000, 2500]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["12 kg", "13.5kg"], [12, 13.5]),
        (["\u22123", "4-", "+5", "\uff11\uff12", "1,5E-3"], [-3, -4, 5, 12, 0.0015]),
        (["1", " ", "n/a", "-", "#DIV/0!", "None", "inf", "2"], [1, *[nan] * 6, 2]),
        ([1.234, "2,5", None, 7], [1.234, 2.5, nan, 7]),
        (["950000", "1.2 million"], [950_000, 1_200_000]),
        (["950000", "1.1m", "870000"], [950_000, 1_100_000, 870_000]),
        (["€1.2M", "€575K", "€0", "€2bn"], [1_200_000, 575_000, 0, 2e9]),
        (["1.5k", "800", "2M"], [1500, 800, 2e6]),
        (["1.2M €", "300 €"], [1_200_000, 300]),
        (["1.8m", "2m", "1.7"], [1.8, 2, 1.7]),
        (["300 K", "280 K"], [300, 280]),
        (["100+", "1,000+", "10,000+"], [100, 1000, 10_000]),
        (["26.6 ", "33.1 p", "23.1 b", "4.5", ": "], [26.6, 33.1, 23.1, 4.5, nan]),
        (["0.45", "45%", "0.3", "20%"], [0.45, 0.45, 0.3, 0.2]),
        (["45", "45%", "0.5", "30", "20%"], [45, 45, 0.5, 30, 20]),
        (["<5", "51", "<5", "48", "< 5", "50"], [5, 51, 5, 48, 5, 50]),
        (["<LOD", "1.5", "BDL", "2"], [0, 1.5, 0, 2]),
        (["12.5*", "13", "14 (p)", "9[1]"], [12.5, 13, 14, 9]),
        (["19", "\ufeff20", "\u200b21"], [19, 20, 21]),
        (["1", "2", "3", "4", "oops"], [1, 2, 3, 4, nan]),
    ],
)
def test_numbers_are_read(cells, numbers):
    np.testing.assert_array_equal(column(cells), numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["0007", "0012", "1234"],
        ["12345678901234567890", "12345678901234567891"],
        ["5 kg", "300 g", "2 kg"],
        ["<=50K", ">50K"] * 5,
        ["<30", ">30", "<60", ">60"],
        ["1B", "2B", "12B"],
        ["3.1", "3.10", "3.2"] * 3,
        ["3.1", "3.10", "beta", "rc"] * 3,
        ["ZA", "NA", "BW", "ZW"],
        ["1st", "2nd", "3rd"],
        ["10-19", "20-29"],
        ["None", "Mild", "Severe"],
        ["NA", "EU", "APAC"],
        ["AA", "Aa", "aa", "AA"],
    ],
)
def test_text_stays_text(cells):
    assert column(cells).tolist() == cells


def test_a_stray_word_is_reported():
    notes = open_table(pd.DataFrame({"x": [*map(str, range(5, 50)), "ask"]})).notes
    assert notes == ("In column 'x', 1 cell held no number and counted as missing: 'ask'.",)


def test_other_columns_settle_a_doubtful_number(opened):
    assert opened("a;b\n1.234;0,5\n2.345;2\n").frame["a"].tolist() == [1234, 2345]
    assert opened("a;b\n1.234;0.5\n2.345;2\n").frame["a"].tolist() == [1.234, 2.345]


def test_a_number_in_doubt_needs_the_option(opened):
    text = "a;b\n1,234;1\n12;2\n"
    with pytest.raises(ValueError, match=r"column 'a', 1,234 .* decimal=','"):
        opened(text)
    assert opened(text, decimal=",").frame["a"].tolist() == [1.234, 12]
    assert opened(text, decimal=".").frame["a"].tolist() == [1234, 12]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04", "2024-03-25"],
        ["04/03/2024", "25/03/2024"],
        ["3/4/24", "3/25/24"],
        ["04.03.2024", "25.03.2024"],
        ["2024/3/4", "25 March 2024"],
        ["4-Mar-24", "Mar 25th, 2024"],
        ["2024-03-04T01:00:00+01:00", "3/25/2024 12:00 AM"],
    ],
)
def test_dates_are_read(cells):
    assert column(cells).tolist() == [pd.Timestamp("2024-03-04"), pd.Timestamp("2024-03-25")]


def test_times_of_day_are_read():
    assert column(["18.00.00", "9:30"]).tolist() == [pd.Timedelta("18h"), pd.Timedelta("9.5h")]


def test_a_date_in_doubt_stays_text_until_the_option_is_given(saved):
    path = saved("day,x\n01/02/2024,1\n03/04/2024,5\n")
    with pytest.warns(UserWarning, match="day_first=True"):
        assert read_table(path)["day"].tolist() == ["01/02/2024", "03/04/2024"]
    assert open_table(path).columns[0].role == "date"
    with pytest.raises(ValueError, match="day or the month first"):
        open_table(path, roles={"day": "number"})
    assert read_table(path, day_first=True)["day"].dt.month.tolist() == [2, 4]


def test_both_decimal_marks_in_one_column_are_refused():
    cells = ["1.5", "2.25", "1,5", "1,250"]
    with pytest.raises(ValueError, match="both marks"):
        column(cells)
    assert column(cells, decimal=",").tolist() == [1.5, 2.25, 1.5, 1.25]


def test_na_is_a_gap_among_codes_where_the_file_writes_gaps_so(opened):
    assert opened("state,x\nNY,1\nNA,NA\nCA,3\n").frame["state"].isna().sum() == 1


def test_only_a_job_merges_spellings_and_it_says_so():
    frame = pd.DataFrame({"x": list("AAaBBb")})
    assert read_table(frame)["x"].tolist() == list("AAaBBb")
    assert (
        "merged values with a commoner spelling of them: 'a' and 'b'" in open_table(frame).notes[0]
    )


def test_a_category_gets_its_commonest_spelling():
    cells = ["Male", " male", "MALE.", "Male", "Zoë", "Zoe\u0308", "?"]
    assert column(cells).fillna("gap").tolist() == ["Male"] * 4 + ["Zoë"] * 2 + ["gap"]


AGES = list(range(18, 80))


@pytest.mark.parametrize(
    ("real", "code"),
    [(AGES, -200), (AGES, -999), (AGES, 999), ([1, 2, 3, 4, 5], 99), ([-1.5, 0.2, 3], -9999.9)],
)
def test_a_missing_code_is_caught(real, code):
    values = [*real, *[code] * 3]
    assert column(values).dropna().tolist() == real
    assert column(values, guess_codes=False).tolist() == values


@pytest.mark.parametrize(
    "values",
    [
        [*range(-190, 200, 7), -200, -200, -200],
        [*range(5, 900, 13), 999, 999],
        [19, 29, 49, 99, 199, 999, 999],
        [*AGES, 99, 99],
        [*range(0, 30), -100, -100, -100],
        [-1, -1, -1, 0, 1, 2, 3],
        [-9, -9, *range(-7, 20)],
    ],
)
def test_real_values_are_no_codes(values):
    assert column(values).tolist() == values


def test_a_code_that_one_column_proves_holds_in_another():
    wide = [*range(2, 1500, 25), -200, 7, 8]
    frame = open_table(pd.DataFrame({"a": [*AGES[:60], *[-200] * 3], "b": wide})).frame
    assert frame.isna().sum().tolist() == [3, 1]


def test_further_missing_values_can_be_given(opened):
    frame = opened("a,b\n0,x\n5,refused\n7,y\n", missing=[0, "Refused"]).frame
    assert frame.isna().to_numpy().tolist() == [[True, False], [False, True], [False, False]]


def test_a_frame_is_understood_and_left_unchanged():
    frame = pd.DataFrame({0: [*AGES, -999, -999], "b": ["1,5", " 2"] * 32}, index=range(64, 0, -1))
    before = frame.copy()
    typed = open_table(frame).frame
    assert (typed["0"].max(), typed["0"].min(), typed["b"].sum()) == (79, 18, 112)
    assert typed.index.equals(frame.index)
    pd.testing.assert_frame_equal(frame, before)


def test_a_rating_with_words_at_its_ends_is_a_number():
    cells = ["0 - Not at all likely", "3", "7", "9", "10 - Extremely likely"] * 4
    assert column(cells)[:5].tolist() == [0, 3, 7, 9, 10]
    assert column(["1 - North", "2 - South", "3 - East", "99"] * 4)[0] == "1 - North"


def test_sodium_and_a_declared_na_are_no_gaps():
    assert column(["Na", "K", "Ca"] * 4).notna().all()
    assert column(pd.Categorical(["NA", "Europe", "Asia"] * 4)).notna().all()
