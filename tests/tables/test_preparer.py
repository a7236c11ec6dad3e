import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from clustersift.engine import frames
from clustersift.tables.frames import assembled
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.reading import open_table
from clustersift.tables.write.rows import write_rows


@parametrize_with_checks([TablePreparer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_agrees_with_scikit_learns_transformers(customers):
    customers.loc[[3, 9], "balance"] = np.nan
    preparer = TablePreparer().set_output(transform="pandas")
    matrix = preparer.fit_transform(customers)
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    expected = [
        OneHotEncoder(sparse_output=False).fit_transform(customers[["city"]]),
        numbers.fit_transform(customers[["balance", "visits"]]),
        customers[["active"]],
    ]
    np.testing.assert_allclose(matrix, np.hstack(expected), atol=1e-12)
    assert list(matrix)[2:] == ["city=New York", "balance", "visits", "active=True"]
    assert preparer.recipe_.names == ("city", "balance", "visits", "active")
    assert preparer.recipe_.sources.tolist() == [0, 0, 0, 1, 2, 3]


@pytest.mark.parametrize("factor", [1, 1e-150, 1e-3, 1e150])
def test_a_long_tail_gets_a_logarithm_whatever_its_units(factor):
    values = np.random.default_rng(0).lognormal(size=(500, 1))
    logs = np.log1p(values / np.quantile(values, 0.1, method="lower"))
    matrix = TablePreparer().fit_transform(values * factor)
    np.testing.assert_allclose(matrix, StandardScaler().fit_transform(logs), atol=1e-9)


@pytest.mark.parametrize("n_rows", [20, 200, 2000])
@pytest.mark.parametrize("wild", [1e9, -300.5])
def test_one_outlier_is_no_segment(n_rows, wild):
    values = np.random.default_rng(0).normal(10, size=(n_rows, 3))
    values[0, 0] = wild
    matrix = TablePreparer().fit_transform(values)
    assert np.abs(matrix).max() < 4.5
    assert np.bincount(KMeans(2, n_init=3, random_state=0).fit_predict(matrix)).min() > 2


def test_the_largest_floats_do_not_overflow():
    assert np.isfinite(TablePreparer().fit_transform([[1e308], [-1e308], [3.5]] * 4)).all()


def test_a_small_far_group_is_kept():
    values = np.random.default_rng(0).normal(size=(2000, 1))
    values[:10] += 50
    matrix = TablePreparer().fit_transform(values)
    assert matrix[:10].min() > 5 * matrix[10:].max()


def test_new_rows_beyond_the_training_range_keep_their_order():
    preparer = TablePreparer().fit(np.linspace(0.5, 10, 50)[:, None])
    assert np.all(np.diff(preparer.transform([[10], [11], [13]])[:, 0]) > 0)


def test_columns_of_one_unit_stay_unscaled_for_selection(customers):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 30)).astype(float)
    preparer = TablePreparer(scaling="unless_shared")
    np.testing.assert_array_equal(preparer.fit_transform(pixels), pixels)
    mixed = preparer.fit_transform(pixels * np.logspace(0, 4, 30))
    np.testing.assert_allclose(mixed.std(axis=0), 1)


def test_a_wide_frame_of_several_types_is_prepared_as_its_parts_are():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(30, 1100))).add_prefix("x")
    frame.iloc[0, 3] = np.inf
    frame.insert(2, "kind", rng.choice(["a", "b"], 30))
    frame.insert(5, "visits", rng.integers(10, 50, 30))
    narrow = TablePreparer().fit_transform(frame.iloc[:, :8])
    np.testing.assert_allclose(TablePreparer().fit_transform(frame)[:, :8], narrow, atol=1e-12)


def test_rare_values_outside_the_sample_still_count(monkeypatch):
    monkeypatch.setattr(frames, "SAMPLE_ROWS", 50)
    values = np.zeros((5000, 1))
    values[:3, 0] = 0.5, 1.5, 2
    assert TablePreparer().fit_transform(values)[:4, 0].tolist() == [0.25, 0.75, 1, 0]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_a_part_in_another_format_and_order_gives_the_same_rows(tmp_path, customers, suffix):
    preparer = TablePreparer().fit(customers)
    recipe = pickle.loads(pickle.dumps(preparer.recipe_))
    for rows in ([7], [30, 2, 11]):
        path = tmp_path / f"next.{suffix}"
        write_rows(open_table(customers.iloc[rows, ::-1]), path)
        matrix = recipe.transform(open_table(path, known=recipe.columns).frame)
        np.testing.assert_allclose(matrix, preparer.transform(customers)[rows])


TRAINING = "cost;Region;paid;age\n" + "".join(
    f"1.{200 + i},5;{1 + i % 3};{i % 2};{-999 if i % 9 == 0 else 20 + i}\n" for i in range(30)
)


@pytest.mark.parametrize(
    "text",
    [
        "cost;Region;paid;age\n1.210;2;1;-999\n",
        "AGE , paid,region,Cost\n-999.0,TRUE, 2.0,1210\n",
        "cost\tRegion\tpaid\tage\n1210.0\t02\tyes\t\n",
    ],
)
def test_one_new_row_is_read_as_in_training(opened, text):
    table = opened(TRAINING)
    recipe = TablePreparer(columns=table.columns).fit(table.frame).recipe_
    meant = pd.DataFrame({"cost": [1210], "Region": [2], "paid": [1], "age": [np.nan]})
    new = opened(text, known=recipe.columns)
    for frame in (new.frame, assembled(new.original.columns)):
        np.testing.assert_array_equal(recipe.transform(frame), recipe.transform(meant))


def test_a_stray_word_leaves_a_coded_categorys_other_cells_alone(opened):
    table = opened("kind;x\n" + "(1);1,5\n2;2,5\n" * 4 + "oops;3\n")
    recipe = TablePreparer(columns=table.columns).fit(table.frame).recipe_
    assert recipe.transform(assembled(table.original.columns))[-3:, 0].tolist() == [0, 1, 0.5]


def test_a_guessed_code_stays_with_its_own_column(opened):
    table = opened(TRAINING)
    recipe = TablePreparer(columns=table.columns).fit(table.frame).recipe_
    assert opened("cost,age\n-999,30\n", known=recipe.columns).frame["cost"].tolist() == [-999]


def test_dates_used_as_numbers_keep_their_order_of_day_and_month():
    training = pd.DataFrame({"day": ["25/01/2024", "01/02/2024", "03/03/2024"]})
    preparer = TablePreparer(roles={"day": "number"}).fit(training)
    assert preparer.transform(training[1:2]) == preparer.transform(training)[1]


def test_surprises_are_reported_and_lean_to_no_side(customers):
    recipe = TablePreparer().fit(customers).recipe_
    assert recipe.surprises(customers) == []
    new = customers.head(2).assign(city=["Rome", " köln"], visits=[1e6, 2e6])
    unseen, far = recipe.surprises(new)
    assert "1 cell held a category unseen in training" in unseen
    assert "'Rome'" in unseen
    assert "'visits' lie far outside" in far
    shares = customers["city"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(recipe.transform(new)[:, :3], [shares, [1, 0, 0]])


def test_only_used_columns_are_needed_and_missing_ones_are_named(customers):
    recipe = TablePreparer().fit(customers).recipe_
    part = recipe.transform(customers[["visits", "active", "city", "balance"]])
    np.testing.assert_array_equal(part, recipe.transform(customers))
    with pytest.raises(ValueError, match="lacks the columns 'city' and 'visits'"):
        recipe.transform(customers.drop(columns=["city", "visits"]))


def test_a_table_with_nothing_to_use_says_why(customers):
    with pytest.raises(ValueError, match="identifier: 'customer_id'; date: 'joined'"):
        TablePreparer().fit(customers[["customer_id", "joined"]])


def test_a_damaged_recipe_is_refused(customers):
    recipe = TablePreparer().fit(customers).recipe_
    with pytest.raises(ValueError, match="steps for its columns"):
        replace(recipe, levels=recipe.levels[:1])
    with pytest.raises(ValueError, match="steps for its numbers"):
        replace(recipe.scaling, scale=np.ones(1))
    with pytest.raises(ValueError, match="wrong scales"):
        replace(recipe.scaling, scale=np.zeros(2))


def test_dask_frames_give_the_same_matrix_lazily(customers, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr(frames, "SAMPLE_ROWS", 40)
    customers = customers.drop(columns="customer_id")
    lazy = dd.from_pandas(customers, npartitions=6)
    lazy = lazy[~lazy["joined"].between(*customers["joined"][[10, 19]])]
    matrix = TablePreparer().fit_transform(lazy)
    expected = TablePreparer().fit_transform(customers.drop(index=range(10, 20)))
    np.testing.assert_array_equal(matrix.compute(), expected)


CELLS = st.one_of(
    st.floats(), st.integers(-(2**70), 2**70), st.none(), st.text("ab1,.", max_size=4)
)


@given(st.lists(st.tuples(st.floats(), CELLS), min_size=2, max_size=30))
def test_any_table_gives_a_finite_matrix(rows):
    frame = pd.DataFrame(rows, dtype=object).assign(anchor=np.arange(len(rows)) + 0.5)
    assert np.isfinite(TablePreparer().fit_transform(frame)).all()
