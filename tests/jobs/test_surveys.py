"""Scales in words, tick boxes, and lists with several rows for each customer."""

import numpy as np
import pandas as pd
import pytest

from clustersift import TablePreparer, cluster_table, load, read_table, select_columns

OFTEN = ["Never", "Rarely", "Sometimes", "Often", "Always"]
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
SEVEN = [*AGREE[:2], "Somewhat disagree", "Neutral", "Somewhat agree", *AGREE[3:]]
CONTENT = ["Very dissatisfied", "Somewhat dissatisfied", "Neutral", "Satisfied", "Very satisfied"]
NUMBERED = [f"{at} - {word}" for at, word in enumerate(AGREE, 1)]


def steps(n_steps=5):
    return pd.DataFrame(np.random.default_rng(0).integers(1, n_steps + 1, (90, 3))).add_prefix("q")


@pytest.mark.parametrize("words", [OFTEN, AGREE, SEVEN, CONTENT, NUMBERED])
def test_a_scale_in_words_is_as_its_numbers(words):
    numbers = steps(len(words))
    answers = numbers.map(lambda step: words[step - 1])
    answers.loc[3, "q0"], numbers.loc[3, "q0"] = "Don't know", np.nan
    np.testing.assert_array_equal(*(TablePreparer().fit_transform(t) for t in (answers, numbers)))
    assert read_table(answers).to_dict("list") == answers.to_dict("list")


def test_an_ordered_category_is_as_its_numbers_also_in_a_later_file(tmp_path):
    numbers, sizes = steps(), ["XS", "S", "M", "L", "XL"]
    ordered = numbers.map(lambda step: sizes[step - 1]).astype(pd.CategoricalDtype(sizes, True))
    result = cluster_table(ordered, 3)
    np.testing.assert_array_equal(result.labels, cluster_table(numbers, 3).labels)
    result.save(tmp_path / "model")
    ordered[:4].to_csv(tmp_path / "later.csv", index=False)
    found = load(tmp_path / "model").predict(tmp_path / "later.csv")
    np.testing.assert_array_equal(found, result.labels[:4])


def test_a_scale_as_the_target_keeps_its_words():
    frame = steps().assign(said=lambda frame: [OFTEN[step - 1] for step in frame["q0"]])
    assert set(select_columns(frame, "said", 1).to_frame()["said"]) == set(OFTEN)


@pytest.mark.parametrize("tick", [None, "x", 1])
def test_tick_boxes_are_yes_and_no(tmp_path, tick):
    group, names = np.arange(80) % 2, ["Bus", "Tram", "Train", "Car", "Van", "Scooter"]
    frame = pd.DataFrame(
        {
            name: [(tick or name) if own == j // 3 else None for own in group]
            for j, name in enumerate(names)
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = cluster_table(tmp_path / "t.csv", 2)
    assert result.columns_used == names
    assert len(set(zip(result.labels, group, strict=True))) == 2
    np.testing.assert_array_equal(result.predict(frame[:1]), result.labels[:1])
    assert len(np.unique(TablePreparer().fit_transform(frame), axis=0)) == 2


def test_constants_with_the_same_gaps_are_no_tick_boxes():
    frame = steps().assign(country=["Peru"] * 87 + [None] * 3, money=["sol"] * 87 + [None] * 3)
    assert TablePreparer().fit(frame).recipe_.names == ("q0", "q1", "q2")


def test_a_repeated_identifier_is_noted():
    frame = steps().assign(CustomerID=np.arange(90) // 6)
    assert any("Rows are clustered" in note for note in cluster_table(frame, 2).notes)
