import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine, make_classification

from clustersift import SeparabilitySelector, StructureSelector
from tests.selection import literal


def messy_table(seed):
    X, y = make_classification(
        90, 40, n_informative=8, n_redundant=12, n_classes=3, random_state=seed
    )
    X *= np.random.default_rng(seed).lognormal(size=40)
    X[::7, 3], X[:, 5] = np.nan, 2.0
    return np.vstack([X, X[:20]]), np.concatenate([y, y[:20]])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("seed", "length", "count"), [(0, 12, 3), (1, 25, 5), (2, 39, 9)])
def test_separability_matches_the_literal_version(form, seed, length, count):
    X, y = messy_table(seed)
    preselected, clusters = literal.dkfs(X, y, length, count)
    fitted = SeparabilitySelector.as_published(n_features_to_select=count, n_preselected=length)
    fitted.fit(form(X), y)
    assert fitted.preselected_.tolist() == preselected
    assert dict(zip(fitted.selected_, map(set, fitted.groups_), strict=True)) == clusters


@pytest.mark.parametrize("validation", ["classifier", "clustering"])
def test_the_number_of_clusters_is_validated(validation):
    X, y = messy_table(0)
    fitted = SeparabilitySelector.as_published(n_preselected=36, validation=validation, cv=2)
    scores = fitted.fit(X, y).validation_
    assert scores.sizes.tolist() == [2, 3, 4, 5, 6]
    assert len(fitted.selected_) == scores.sizes[scores.scores.argmax()]


def test_the_length_of_the_search_is_validated():
    X, y = load_wine(return_X_y=True)
    noisy = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 80))])
    fitted = SeparabilitySelector.as_published(n_features_to_select=3, cv=2).fit(noisy, y)
    assert 4 < len(fitted.preselected_) < 40


def test_a_numeric_target_is_cut_into_classes():
    X, y = load_diabetes(return_X_y=True)
    fitted = SeparabilitySelector.as_published(n_features_to_select=2, n_preselected=2).fit(X, y)
    assert set(fitted.selected_) == {2, 8}  # body mass and triglycerides


def test_equal_columns_still_give_the_size_asked():
    X, y = load_wine(return_X_y=True)
    selector = SeparabilitySelector.as_published(n_features_to_select=4, n_preselected=6)
    assert len(set(selector.fit(X[:, [0, 0, 0, 6, 6, 6]], y).selected_)) == 4


def test_a_search_too_short_for_the_picks_is_refused():
    selector = SeparabilitySelector.as_published(n_features_to_select=4, n_preselected=3)
    with pytest.raises(ValueError, match="n_preselected=3"):
        selector.fit(*load_wine(return_X_y=True))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_structure_matches_the_literal_version(form):
    X = make_classification(70, 9, n_informative=4, random_state=0)[0]
    X[:, :3] = X[:, :3].round()
    fitted = StructureSelector.as_published(n_features_to_select=4, n_runs=4).fit(form(X))
    assert fitted.selected_.tolist() == literal.structure_vote(X, fitted.run_labels_, 4)
    for labels in fitted.run_labels_:
        centres = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
        assert 2 <= len(centres) <= 8
        assert (((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) == labels).all()
