"""A selection in plain words."""

from collections.abc import Sequence

import numpy as np

from clustersift.explain.bins import FEWEST_ROWS, OTHER_LEVEL
from clustersift.explain.comparisons import Distribution
from clustersift.explain.selection.explanation import SelectionExplanation, Validation
from clustersift.explain.selection.leaks import Leak
from clustersift.explain.wording import percent
from clustersift.report.findings import Findings, column_list
from clustersift.tables.wording import counted

SAME_SCORE, NEAR_SCORE = 0.01, 0.04
SURE_SWING = 3  # standard errors
METRICS = {
    "balanced accuracy": (
        "Balanced accuracy is the share of each class predicted rightly, averaged over classes."
    ),
    "R²": "R² is the share of the target's variance that is predicted; 1 is perfect.",
}


def selection_findings(explanation: SelectionExplanation) -> Findings:
    """Say which columns matter, and how well they do on unseen rows."""
    columns, target = explanation.picks.columns, explanation.target_name
    many = len(columns) > 1
    part = f"{len(columns):,} of {counted(explanation.n_candidates, 'column')}"
    opening = "The first three are" if len(columns) > 6 else "They are" if many else "It is"
    named = f"{opening} {column_list(columns[: 3 if len(columns) > 6 else 6])}."
    validation = explanation.validation
    if validation is None:
        share = percent(min(sum(explanation.picks.adds), 1.0))
        told = f"The whole selection captures {share} of the table's cluster structure."
        sentences = [named] if explanation.picks.published else [named, told]
        return Findings(f"{part} best {'sum' if many else 'sums'} up the table", sentences, [])
    cautions = _leak_cautions(explanation.leaks, str(target))
    scores = _score_sentence(validation, many)
    if validation.near_chance:
        doubt = "That is no better than luck, so do not rely on the picks below."
        return Findings(f"No columns were found that predict {target}", [scores, doubt], cautions)
    lost = validation.lost
    verb = "predict" if many else "predicts"
    if len(columns) == explanation.n_candidates:
        headline = f"{counted(len(columns), 'column')} {verb} {target}"
    elif lost > NEAR_SCORE:
        headline = f"{part} {'say' if many else 'says'} most about {target}"
    else:
        how = "nearly as well as" if lost > SAME_SCORE else "as well as"
        how = "better than" if lost < -NEAR_SCORE else how
        headline = f"{part} {verb} {target} {how} all of them"
    swing = _swing_sentence(explanation.distribution(columns[0]), column_list(columns[:1]))
    sentences = [named, swing, scores, _tree_sentence(validation)]
    return Findings(headline, list(filter(None, sentences)), cautions)


def _tree_sentence(validation: Validation) -> str:
    """Say why the headline is less kind than the scores."""
    shown = (validation.all_columns - validation.score) / validation.unit
    if validation.tree_loss <= max(shown, 0) + SAME_SCORE:
        return ""
    return (
        f"A tree model scores {validation.tree_loss:.3f} more with all columns than with the picks."
    )


def _swing_sentence(found: Distribution, column: str) -> str:
    """Say how far the target moves with one column, for a target of two classes or of numbers."""
    if found.levels and not found.is_rate:
        return ""
    values = found.values[:, 1 if found.is_rate else 2]
    large = [at for at in np.argsort(values) if found.sizes[at] >= 0.02 * found.sizes.sum()]
    large = [
        at for at in large if found.groups[at] != OTHER_LEVEL and found.sizes[at] >= FEWEST_ROWS
    ]
    texts = [percent(value) for value in values] if found.is_rate else found.medians
    if len(large) < 2 or texts[large[0]] == texts[large[-1]]:
        return ""
    (low, high), groups = (large[0], large[-1]), found.groups
    rows = found.values
    spreads = np.sqrt(rows.prod(axis=1)) if found.is_rate else rows[:, 3] - rows[:, 1]
    errors = spreads[[low, high]] / np.sqrt(found.sizes[[low, high]])
    if values[high] - values[low] < SURE_SWING * np.hypot(*errors):
        return ""  # the column acts with another, or only in a few rows
    what = f"The median of {found.column}"
    if found.is_rate:
        what = f"The share of rows with {found.column} = {found.levels[1]}"
    return (
        f"{what} is {texts[high]} where {column} is {groups[high]}, "
        f"but {texts[low]} where it is {groups[low]}."
    )


def score_text(validation: Validation, score: float) -> str:
    """Write an accuracy as a percentage, and any other score as a number."""
    if validation.metric.endswith("accuracy"):
        return f"{score:.1%}"
    return f"{round(score, 3) + 0.0:.3f}" if validation.unit == 1 else f"{score:,.4g}"


def mark_text(explanation: SelectionExplanation, column: str) -> str:
    """Say which class a pick marks, if it marks one."""
    if (mark := explanation.marks.get(column)) is None:
        return ""
    how = {"high": "high values mark", "low": "low values mark", "middle": "middle values mark"}
    return f"{how.get(mark.direction, f'{mark.level} marks')} {mark.label}"


def score_at(validation: Validation, size: int) -> str:
    """Write the score of the first `size` picks, if that size was scored."""
    scores = dict(zip(validation.sizes, validation.scores, strict=True))
    return score_text(validation, scores[size]) if size in scores else ""


def times_picked(explanation: SelectionExplanation, column: str) -> str:
    """Say in how many folds a column was picked."""
    n_folds = explanation.n_folds
    return f"{round(explanation.frequency[column] * n_folds)} of {n_folds}"


def adds_text(explanation: SelectionExplanation, position: int) -> str:
    """Write what one pick adds."""
    return format(explanation.picks.adds[position], ".3g" if explanation.picks.published else ".1%")


def adds_meaning(explanation: SelectionExplanation) -> str:
    """Say what the figure beside each pick is."""
    if explanation.picks.published:
        return "Adds is the column's score under the patent's own criterion."
    target = explanation.target_name
    what = "the cluster structure" if target is None else f"the variation in {target}"
    return f"Adds is the share of {what} that a column explains beyond the ones above it."


def metric_meaning(validation: Validation) -> str:
    """Say what the score is and how it was found."""
    meaning = METRICS.get(validation.metric, f"The score is {validation.metric}; higher is better.")
    how = f"{validation.n_folds}-fold cross-validation"
    if validation.on_later_rows:
        how = f"{counted(validation.n_folds, 'fold')} that test on later rows than they train on"
    return (
        f"{meaning} It comes from a {validation.model} model in {how}, with preparation and "
        "selection redone inside each fold."
    )


def _leak_cautions(leaks: Sequence[Leak], target: str) -> list[str]:
    cautions = []
    for is_whole, what in ((True, f"{target} away"), (False, f"away most of {target}")):
        if columns := [leak.column for leak in leaks if leak.is_whole == is_whole]:
            verb, it = ("alone gives", "it") if len(columns) == 1 else ("each give", "one")
            cautions.append(
                f"{column_list(columns)} {verb} {what}. If {it} was made from {target}, or "
                "recorded after it, ignore that column and select again."
            )
    return cautions


def _score_sentence(validation: Validation, many: bool) -> str:
    score, everything, guess = (
        score_text(validation, value)
        for value in (validation.score, validation.all_columns, validation.baseline)
    )
    rows = "later rows" if validation.on_later_rows else "rows held out from the selection"
    auc = "" if validation.auc is None else f" The AUC is {validation.auc:.3f}."
    return (
        f"On {rows}, the {'picks score' if many else 'pick scores'} "
        f"{score} ({validation.metric}), against {everything} for all columns and {guess} for a "
        f"trivial guess.{auc}"
    )
