"""Selection on business tables: rare classes, noise, leaks, dates, codes, times and weights."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from clustersift import SeparabilitySelector, StructureSelector, load, select_columns
from clustersift.errors import InputError
from clustersift.jobs.selecting.encoding import PSEUDO_ROWS, CodeMeans
from clustersift.tables.columns import Column, Spelling
from clustersift.tables.read.matrices import as_matrix


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def numbers(rng, n_rows, names="abcd"):
    return pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=list(names))


def churn(rng, n_rows=2000):
    table = numbers(rng, n_rows, ["tenure", "charges", "calls"])
    table["plan"] = rng.choice(["monthly", "yearly", "lifetime"], n_rows)
    risk = table.charges - table.tenure + 0.5 * table.calls + 1.5 * (table.plan == "monthly")
    return table.assign(left=np.where(risk + rng.logistic(size=n_rows) > 2, "yes", "no"))


def test_a_mistyped_label_is_set_aside_with_a_note(rng):
    table = numbers(rng, 150, "abcde")
    table["y"] = np.where(table.a + table.b + table.c > 0, "yes", "no")
    table.loc[7, "y"] = "yess"
    result = select_columns(table, "y")
    assert set(result.selected) == {"a", "b", "c"}
    assert (result.baseline, result.score > 0.9) == (0.5, True)
    assert any("'yess'" in note for note in result.notes)


@pytest.mark.parametrize("seed", range(6))
def test_auto_lets_no_noise_in_whatever_the_seed(seed):
    rng = np.random.default_rng(seed)
    table = churn(rng).join(numbers(rng, 2000, "uvw"))
    table = table.assign(x=rng.lognormal(size=2000), z=rng.choice(list("abcdefgh"), 2000))
    for state in range(3):
        selected = select_columns(table, "left", random_state=state).selected
        assert set(selected) == {"tenure", "charges", "calls", "plan"}


def test_auto_keeps_one_size_over_seeds_where_gains_fade_slowly(rng):
    table = numbers(rng, 2000, [f"x{j}" for j in range(40)])
    table["y"] = np.exp(0.2 * (table @ 0.8 ** np.arange(40) + rng.normal(0, 0.5, 2000)))
    sizes = {len(select_columns(table, "y", random_state=seed).selected) for seed in range(5)}
    assert len(sizes) == 1


@pytest.mark.parametrize("share", [0.9, 0.7])
def test_a_column_that_gives_most_away_is_flagged_and_the_score_is_no_lower(rng, share):
    table = churn(rng)
    has_fee = (table.left == "yes") & (rng.uniform(size=2000) < share)
    result = select_columns(table.assign(fee=has_fee * rng.lognormal(4, 1, 2000)), "left")
    (leak,) = result.explanation.leaks
    assert (leak.column, leak.is_whole) == ("fee", False)
    assert result.score > leak.score - 0.005
    assert "fee alone gives away most of left" in result.explain()


def test_as_well_as_all_is_said_only_if_a_tree_model_agrees(rng):
    table = numbers(rng, 3000, "abcde")
    table["y"] = table.a + (table.b > 0.5) * np.sign(table.c * table.d) + rng.normal(0, 0.3, 3000)
    table["y"] += np.abs(table.e)
    selector = SeparabilitySelector(1, scoring="r2")
    result = select_columns(table, "y", selector=selector)
    assert result.explanation.validation.all_columns < result.score + 0.01
    assert "says most about y" in result.explain()
    assert "A tree model scores" in result.explain()


def test_a_share_is_the_plain_share_and_other_is_no_finding(rng):
    grade = rng.integers(30, size=6000)
    bad = rng.uniform(size=6000) < np.where(grade > 6, 0.01 + grade / 300, 0.002)
    grade[:1000] = np.arange(1000) % 7
    bad[:1000] = False
    table = numbers(rng, 6000).assign(grade=[f"g{each}" for each in grade], bad=bad)
    result = select_columns(table, "bad", 1)
    plain = table.groupby("grade").bad.transform("mean").var() / table.bad.var()
    assert result.summary().adds.tolist() == pytest.approx([plain], rel=0.02)
    assert "(other)" not in result.explain()


def test_rates_come_from_all_rows(rng):
    table = churn(rng, 30_000)
    shown = select_columns(table, "left", 1).explanation.distribution("plan")
    rates = (table.left == "yes").groupby(table.plan).mean()
    assert dict(zip(shown.groups, shown.values[:, 1], strict=True)) == pytest.approx(dict(rates))


def test_two_classes_get_an_auc_and_more_get_marks(rng):
    result = select_columns(churn(rng), "left", 4)
    assert 0.8 < result.auc < 0.9
    assert result.to_dict()["auc"] == result.auc
    table = numbers(rng, 300).assign(y=np.repeat(["ash", "elm", "oak"], 100))
    table["a"] += 4 * (table.y == "elm")
    table["b"] -= 4 * (table.y == "oak")
    result = select_columns(table, "y", 2)
    assert result.auc is None
    assert "high values mark elm" in result.html
    assert "low values mark oak" in result.html


@pytest.mark.parametrize("part", ["age", "month", "weekday", "hour"])
def test_a_date_is_picked_for_its_age_or_a_part(rng, part, tmp_path):
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.uniform(0, 1500, 1000), "D")
    effect = {
        "age": moments.year - 2022,
        "month": 3 * (moments.month == 7),
        "weekday": 2 * (moments.day_of_week > 4),
        "hour": 2 * (moments.hour % 12 < 4),
    }[part]
    table = numbers(rng, 1000).assign(placed=moments.round("s"))
    table["y"] = 0.4 * table.a + np.asarray(effect) + rng.normal(0, 0.3, 1000)
    result = select_columns(table, "y")
    assert (result.selected, result.score > 0.8) == (["placed", "a"], True)
    result.save(tmp_path / "model")
    assert load(tmp_path / "model").transform(table)["placed"].equals(table["placed"])


def postcodes(rng, effect):
    place = rng.integers(400, size=3000)
    table = numbers(rng, 3000).assign(postcode=[f"N{each} 4AB" for each in place])
    return table.assign(y=table.a + rng.normal(0, effect, 400)[place] + rng.normal(size=3000))


def test_a_code_with_many_values_is_picked_in_memory_and_in_dask(rng):
    dd = pytest.importorskip("dask.dataframe")
    table = postcodes(rng, 2)
    result = select_columns(table, "y")
    assert result.selected == ["postcode", "a"]
    assert 0.6 < result.score < 5 / 6
    assert list(result.to_frame()) == ["postcode", "a", "y"]
    lazy = select_columns(dd.from_pandas(table, npartitions=3), "y")
    assert lazy.selector.scores_ == pytest.approx(result.selector.scores_, rel=1e-3)


def test_a_code_that_tells_nothing_or_names_a_person_is_not_picked(rng):
    assert select_columns(postcodes(rng, 0), "y").selected == ["a"]
    forced = select_columns(postcodes(rng, 0), "y", 2, roles={"postcode": "category"})
    assert forced.score < 0.53
    people = postcodes(rng, 2).rename(columns={"postcode": "customer_id"})
    assert select_columns(people, "y").selected == ["a"]
    assert select_columns(postcodes(rng, 2), "y", roles={"postcode": "identifier"}).selected == [
        "a"
    ]


def test_a_code_is_rated_by_the_rows_of_other_parts(rng):
    codes, parts, weights = rng.integers(9, size=200), np.arange(200) % 10, rng.uniform(size=200)
    frame, y = pd.DataFrame({"code": codes.astype(str)}), codes + rng.normal(size=200)
    means = CodeMeans.fit(
        Column("code", "category", "", Spelling()), frame, y[:, None], weights, parts
    )
    lent = (codes[:, None] == codes) * (parts[:, None] != parts) * weights
    expected = lent @ (y - np.average(y, weights=weights)) / (lent.sum(axis=1) + PSEUDO_ROWS)
    np.testing.assert_allclose(means.terms(frame, parts)[:, 0], expected)
    assert means.terms(pd.DataFrame({"code": ["new"]}), np.array([10])).tolist() == [[0]]


def drifting(rng):
    """The target follows column a, but the other way round in the last third."""
    table = numbers(rng, 900).assign(day=pd.date_range("2022-01-01", periods=900))
    return table.assign(y=table.a * np.where(table.index < 600, 1, -1) + rng.normal(0, 0.1, 900))


def test_time_scores_on_later_rows(rng):
    table = drifting(rng).sample(frac=1, random_state=0)
    result = select_columns(table, "y", time="day")
    assert "day" not in result.columns_used
    assert result.score < 0 < select_columns(table, "y", 1, ignore=["day"]).score
    assert "On later rows" in result.explain()
    assert "day" in result.to_frame()


def test_a_selectors_own_folds_model_and_metric_make_the_score(rng):
    table = drifting(rng).drop(columns="day")
    options = {"cv": TimeSeriesSplit(4), "scoring": "neg_mean_absolute_error"}
    selector = SeparabilitySelector(4, estimator=KNeighborsRegressor(), **options)
    result = select_columns(table, "y", selector=selector, scaling="none")
    expected = cross_val_score(KNeighborsRegressor(), table[list("abcd")], table.y, **options)
    assert result.score == pytest.approx(expected.mean())
    assert (result.metric, result.explanation.n_folds) == ("neg_mean_absolute_error", 4)
    assert "KNeighborsRegressor" in result.html
    selector = SeparabilitySelector(cv=KFold(3).split(table))
    assert select_columns(table, "y", selector=selector).explanation.n_folds == 3


@pytest.mark.parametrize("exclude", [["a"], "a", [0], [True, False, False, False]])
def test_a_selectors_own_settings_hold_unless_the_call_gives_others(rng, exclude):
    table = numbers(rng, 200)
    table["y"] = table @ [4, 3, 2, 0]
    selector = SeparabilitySelector(2, exclude=exclude, include=["d"], random_state=5)
    result = select_columns(table, "y", selector=selector)
    assert (result.selected, result.selector.random_state) == (["d", "b"], 5)
    assert result.score < 0.5
    assert select_columns(table, "y", 3, selector=selector).selected == ["d", "b", "c"]


@pytest.mark.parametrize("form", ["frame", "dask", "sparse"])
def test_weights_decide_the_picks_and_the_score(rng, form):
    dd = pytest.importorskip("dask.dataframe")
    table = numbers(rng, 900).assign(w=np.where(np.arange(900) < 300, 2.5, 0))
    table["y"] = np.where(table.w > 0, table.a, table.b) + rng.normal(0, 0.1, 900)
    given = {
        "frame": table,
        "dask": dd.from_pandas(table, npartitions=2),
        "sparse": as_matrix(sparse.csr_array(table.to_numpy()), list(table)),
    }[form]
    result = select_columns(given, "y", weight="w")
    assert (result.selected, result.columns_used) == (["a"], list("abcd"))
    assert result.score > 0.97
    assert len(select_columns(given, None, 2, weight="w").summary()) == 2


@pytest.mark.parametrize("target", ["y", None])
def test_as_published_is_the_patents_procedure_on_the_files_own_numbers(rng, target):
    X = numbers(rng, 200, "abcdefgh") * np.arange(1, 9)
    y = np.where(X.a + X.c > 0, "p", "q")
    kind = SeparabilitySelector if target else StructureSelector
    expected = kind.as_published(n_features_to_select=3).fit(X, y).selected_
    result = select_columns(X.assign(y=y) if target else X, target, 3, as_published=True)
    assert result.selected == list(X.columns[expected])
    assert "patent's own criterion" in " ".join(result.explain().split())


def test_folds_in_which_no_class_repeats_still_give_a_score(rng):
    result = select_columns(numbers(rng, 4).assign(y=list("uvwu")), "y")
    assert result.explanation.validation.near_chance


def test_weight_on_one_class_alone_is_refused(rng):
    table = churn(rng, 60)
    with pytest.raises(InputError, match="Only one class"):
        select_columns(table.assign(w=table.left == "no"), "left", weight="w")


def test_a_report_is_made_when_transformers_give_frames(rng):
    table = churn(rng, 300)
    with sklearn.config_context(transform_output="pandas"):
        page = select_columns(table, "left").html
    assert page == select_columns(table, "left").html


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": -1.0}, {"weight": "w"}, "is negative in"),
        ({"w": 0}, {"weight": "w"}, "0 or empty in every row"),
        ({"w": np.nan}, {"weight": "w"}, "weight 'w'"),
        ({}, {"weight": "plan"}, "must hold numbers"),
        ({}, {"weight": "calls", "time": "calls"}, "both the weight and the time"),
        ({"w": 2}, {"weight": "w", "as_published": True}, "have no weights"),
        ({}, {"time": "plan"}, "dates or numbers"),
        ({"t": 3}, {"time": "t"}, "one value"),
        ({}, {"time": "calls", "groups": "plan"}, "one of them"),
        ({}, {"time": "calls", "target": None}, "target"),
    ],
)
def test_bad_weights_and_times_are_named(rng, change, options, message):
    with pytest.raises(InputError, match=message):
        select_columns(churn(rng, 60).assign(**change), **{"target": "left"} | options)


def test_the_weight_is_not_called_an_identifier(rng):
    table = pd.DataFrame(rng.uniform(size=(60, 3)), columns=["a", "w", "y"])
    assert "identifier" not in " ".join(select_columns(table, "y", weight="w").notes)


def test_an_annotation_weighs_a_matrix(rng):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(rng.normal(size=(60, 4)))
    cells.obs = cells.obs.assign(y=cells.X[:, 2] > 0, w=rng.uniform(size=60), bad=-1.0)
    assert select_columns(cells, "y", 1, weight="w").selected == ["2"]
    with pytest.raises(ValueError, match="negative in 60 rows"):
        select_columns(cells, "y", weight="bad")


def test_one_mistyped_amount_does_not_swamp_the_scores(rng):
    table = pd.DataFrame(rng.normal(size=(600, 4)), columns=list("abcd"))
    table["y"] = 50 + 10 * table.a + 5 * rng.normal(size=600)
    table.loc[0, "y"] = 50_000
    result = select_columns(table, "y")
    assert result.selected == ["a"]
    assert result.score > 0.7
    assert "'50000'" in " ".join(result.notes)


def test_a_swing_within_chance_is_no_finding(rng):
    table = pd.DataFrame(rng.normal(size=(2000, 4)), columns=list("abcd"))
    result = select_columns(table.assign(y=table.a * table.b > 0), "y")
    assert sorted(result.selected) == ["a", "b"]
    assert "The share of rows" not in repr(result)
