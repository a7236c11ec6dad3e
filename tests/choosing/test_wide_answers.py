"""The searches for wide data find true groups, and no others."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.choosing.wide_samples import (
    MAKERS,
    best_k,
    cells,
    documents,
    embeddings,
    labels_of,
    searched,
    tf_idf,
)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", MAKERS)
def test_groups_are_found_and_stand_apart(kind, seed):
    X, groups = MAKERS[kind]()
    search = searched(X, kind, seed)
    assert best_k(search) == 4
    assert adjusted_rand_score(groups, labels_of(search, 4, X)) > 0.97
    assert search.apart(search.candidate(4)).all()


@pytest.mark.parametrize("n_clusters", [1, 2, 3, 7, 40])
@pytest.mark.parametrize("kind", MAKERS)
def test_any_k_is_met(kind, n_clusters):
    search = searched(MAKERS[kind]()[0], kind)
    assert np.array_equal(np.unique(search.candidate(n_clusters).labels), np.arange(n_clusters))


def test_word_weights_serve_as_raw_counts_do():
    counts, groups = documents()
    weights = tf_idf(counts)
    assert adjusted_rand_score(groups, labels_of(searched(weights, "words"), 4, weights)) > 0.97


def test_vectors_are_clustered_by_direction():
    X, _ = embeddings()
    lengths = 10.0 ** np.random.default_rng(0).uniform(-3, 3, (len(X), 1))
    plain, stretched = searched(X, "vectors"), searched(X * lengths, "vectors")
    assert adjusted_rand_score(labels_of(plain, 4, X), labels_of(stretched, 4, X * lengths)) == 1


def test_fewer_clusters_than_groups_join_the_nearest_groups():
    X, groups = embeddings()
    X += 3 * np.random.default_rng(2).normal(size=(2, X.shape[1]))[groups % 2]
    assert adjusted_rand_score(groups % 2, labels_of(searched(X, "vectors"), 2, X)) == 1


def test_scores_reach_past_the_most_asked_for():
    scores = searched(embeddings(n_groups=8)[0], "vectors").scores(5)
    assert max(scores, key=scores.get) == 8
    assert {2, 3, 4, 5} < set(scores)


@pytest.mark.parametrize("shallow", [300, 3000])
def test_depth_alone_cuts_nothing(shallow):
    is_deep = np.random.default_rng(1).integers(2, size=800)
    X, _ = cells(800, 1, shallow * 8**is_deep)
    search = searched(X, "counts")
    for n_clusters in (2, best_k(search)):
        assert adjusted_rand_score(is_deep, labels_of(search, n_clusters, X)) < 0.03
        assert not search.apart(search.candidate(n_clusters)).any()


def test_groups_that_also_differ_in_depth_are_kept():
    X, groups = cells(400, 2, 500 * 4 ** (np.arange(400) % 2))
    assert adjusted_rand_score(groups, labels_of(searched(X, "counts"), 2, X)) > 0.97


def test_a_model_takes_shallower_counts_than_it_saw():
    X, groups = cells(depths=np.full(600, 3000))
    thinned = np.random.default_rng(0).binomial(X.astype(int), 0.2)
    assert adjusted_rand_score(groups, labels_of(searched(X, "counts"), 4, thinned)) > 0.95


def _factors(rng, count):
    return rng.normal(size=(800, count)) @ rng.normal(size=(count, 80)) + rng.normal(size=(800, 80))


NOISE = {
    "gaussian": ("vectors", lambda rng: rng.normal(size=(800, 80))),
    "uniform": ("vectors", lambda rng: rng.random((800, 80))),
    "one factor": ("vectors", lambda rng: _factors(rng, 1) + 3),
    "two factors": ("vectors", lambda rng: _factors(rng, 2)),
    "skewed": ("vectors", lambda rng: np.exp(_factors(rng, 5) / 3)),
    "one topic": ("words", lambda rng: documents(n_groups=1)[0]),
}


@pytest.mark.parametrize("name", NOISE)
def test_noise_does_not_stand_apart(name):
    kind, make = NOISE[name]
    search = searched(make(np.random.default_rng(0)), kind)
    assert not search.apart(search.candidate(best_k(search))).any()


def test_words_without_topics_are_cut_into_sizeable_parts():
    rng = np.random.default_rng(0)
    X = rng.poisson(12 / np.arange(1, 2001) * rng.lognormal(0, 0.5, (1000, 1)))
    assert np.bincount(labels_of(searched(X, "words"), 2, X), minlength=2).min() > 200


def test_only_the_halves_of_a_split_group_are_not_apart():
    X, groups = embeddings(n_groups=3)
    search = searched(X, "vectors")
    whole = search.candidate(3)
    halved = np.where((whole.labels == 0) & (np.arange(len(groups)) % 2 == 0), 3, whole.labels)
    assert search.apart(whole._replace(labels=halved)).tolist() == [False, True, True, False]


@pytest.mark.parametrize("were_fitted", [False, True])
def test_vectors_off_every_topic_are_least_clear_and_fit_worst(were_fitted):
    X, _ = embeddings()
    both = np.r_[X, np.random.default_rng(3).normal(size=(15, X.shape[1]))]
    search = searched(both if were_fitted else X, "vectors")
    clarity, misfit = search.labeller(search.candidate(4)).assess(both).T
    assert clarity[600:].max() < clarity[:600].min()
    assert misfit[600:].min() > misfit[:600].max()


def test_a_dominant_topic_does_not_pass_for_off_topic():
    X, _ = embeddings(shares=[0.85, 0.05, 0.05, 0.05])
    search = searched(X, "vectors")
    model = search.labeller(search.candidate(4))
    strays = np.random.default_rng(3).normal(size=(15, X.shape[1]))
    assert model.assess(strays)[:, 1].min() > model.assess(X)[:, 1].max()


@pytest.mark.parametrize("kind", ["counts", "words"])
def test_rows_of_other_columns_are_less_clear_and_fit_worse(kind):
    X, _ = MAKERS[kind]()
    search = searched(X, kind)
    model = search.labeller(search.candidate(4))
    usual, strays = model.assess(X), model.assess(X[:30, ::-1].copy())
    assert np.median(strays[:, 0]) < np.percentile(usual[:, 0], 5)
    assert np.median(strays[:, 1]) > np.percentile(usual[:, 1], 95)
