import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from clustersift import SeparabilitySelector, StructureSelector, load, select_columns
from tests.jobs.samples import USED, customers

FRAME = customers()[0]
_rng = np.random.default_rng(1)
FRAME["bill"] = 50 * (FRAME["plan"] == "family") + FRAME["age"] + _rng.normal(0, 3, len(FRAME))


@pytest.fixture(scope="module")
def result():
    return select_columns(FRAME, "bill", 2)


def test_a_category_is_one_pick_under_its_own_name(result):
    assert result.selected == ["plan", "age"]
    assert result.columns_used == USED
    assert result.metric == "R²"
    assert result.baseline < 0.05 < 0.9 < result.score


def test_without_a_target_there_is_no_score():
    answer = select_columns(FRAME, None, 2, ignore=["bill"]).to_dict()
    assert set(answer["selected"]) < {"age", "spend", "visits"}
    assert [answer[key] for key in ("metric", "score", "baseline")] == [None] * 3


def test_the_reduced_table_has_identifiers_picks_and_target(result, tmp_path):
    result.write(tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype={"customer_id": str})
    pd.testing.assert_frame_equal(written, FRAME[["customer_id", "plan", "age", "bill"]])
    assert list(result.to_frame()) == list(written)


def test_a_saved_model_needs_only_the_picks(result, tmp_path):
    result.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert list(model.apply(FRAME[["noise", "age", "plan"]]).to_frame()) == ["plan", "age"]
    assert list(model.transform(FRAME)) == ["plan", "age"]
    with pytest.raises(ValueError, match="no column 'age'"):
        model.apply(FRAME.drop(columns="age"))


def test_rows_without_a_target_are_left_out_of_the_fit_but_not_of_the_table():
    result = select_columns(FRAME.assign(bill=FRAME["bill"].mask(FRAME.index < 30)), "bill", 2)
    assert result.selected == ["plan", "age"]
    assert any("30 rows with no value in 'bill'" in note for note in result.notes)
    assert result.n_rows == len(result.to_frame()) == len(FRAME)


def test_a_category_coded_as_numbers_scores_as_its_words_do(result):
    coded = FRAME.assign(plan=FRAME["plan"].map({"basic": 1, "family": 2, "plus": 3}))
    found = select_columns(coded, "bill", 2, roles={"plan": "category"})
    assert found.score == pytest.approx(result.score, abs=0.01)


def test_included_columns_come_first():
    assert select_columns(FRAME, "bill", 2, include=["Noise"]).selected == ["noise", "plan"]


def test_groups_keep_repeated_measurements_from_inflating_the_score():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(24), 6)
    table = pd.DataFrame(rng.normal(size=(24, 60))[patient] + rng.normal(0, 0.05, (144, 60)))
    table = table.assign(ward=patient, ill=np.where(patient % 2, "yes", "no"))
    grouped = select_columns(table, "ill", 10, groups="ward")
    assert "ward" not in grouped.columns_used
    assert grouped.score + 0.15 < select_columns(table, "ill", 10, ignore=["ward"]).score


def test_the_target_type_can_be_settled():
    table = FRAME.assign(bill=(FRAME["bill"] // 40).astype(int))
    assert select_columns(table, "bill", 2).metric != "R²"
    assert select_columns(table, "bill", 2, target_type="number").metric == "R²"


def test_a_selector_can_be_given():
    result = select_columns(FRAME, "plan", 2, selector=SeparabilitySelector.as_published())
    assert result.selector.criterion == "ratio"
    assert "bill" in result.selected


@pytest.mark.parametrize("options", [{}, {"kind": "picks"}, {"column": "plan"}])
def test_charts_go_on_the_axes_given(result, options):
    assert result.plot(**options, ax=Figure().subplots()).has_data()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"bill": "same"}, {}, "only one class"),
        ({"bill": np.nan}, {}, "missing in every row"),
        ({"bill": pd.date_range("2024-01-01", periods=240)}, {}, "holds dates"),
        ({}, {"n_features_to_select": 6}, "only 5"),
        ({}, {"include": ["customer_id"]}, "role is identifier"),
        ({}, {"target": "bil"}, "Did you mean 'bill'"),
        ({}, {"target": FRAME["bill"]}, "column's name"),
        ({}, {"groups": "bill"}, "both the target and"),
        ({}, {"selector": StructureSelector()}, "must be a SeparabilitySelector"),
    ],
)
def test_faults_are_named(change, options, message):
    with pytest.raises(ValueError, match=message):
        select_columns(FRAME.assign(**change), **{"target": "bill"} | options)


def test_use_limits_the_candidates_dates_included():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=["x1", "x2", "z", "y"])
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta((50 * frame.y).round(), "D")
    result = select_columns(frame.assign(z=frame.y + frame.z / 9), "y", 2, use=["x*"])
    assert sorted(result.selected) == result.columns_used == ["x1", "x2"]
