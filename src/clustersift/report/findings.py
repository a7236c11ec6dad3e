"""The answer in plain words. The terminal and the page say the same sentences."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.clusters.profiles import Profile, Trait
from clustersift.explain.clusters.rules import Rule
from clustersift.explain.comparisons import Distribution
from clustersift.explain.selection.explanation import SelectionExplanation, Validation
from clustersift.explain.source import Provenance
from clustersift.explain.wording import column_label, percent, shortened
from clustersift.tables.columns import Column
from clustersift.tables.wording import counted, joined

STABLE, FAIRLY_STABLE = 0.85, 0.65
SAME_SCORE, NEAR_SCORE = 0.01, 0.04
LONGEST_NAME = 60


class Findings(NamedTuple):
    """A headline, the sentences that back it, and what the reader should beware of."""

    headline: str
    sentences: list[str]
    cautions: list[str]


def noun_for(explanation: ClusterExplanation) -> str:
    """Call the clusters groups only where there is evidence that they are."""
    if explanation.grouped is False:
        return "segment"
    return "group" if explanation.is_best else "cluster"


def cluster_findings(explanation: ClusterExplanation) -> Findings:
    """Say what the clusters are, and whether they are real groups."""
    rows, noun = counted(explanation.n_rows, "row"), noun_for(explanation)
    clusters = counted(explanation.n_clusters, noun)
    if explanation.n_clusters == 1:
        return Findings(f"The {rows} stay together as one {noun}", [], [])
    columns = _names(explanation.key_columns[:3])
    sentences, cautions = [f"The {noun}s differ most in {columns}."], []
    if explanation.grouped is False:
        sentences.append(
            "No gaps were found between them: the rows form one continuum, and the segments cut "
            "it into convenient parts. They serve to summarise and to target, but they are not "
            "natural kinds, and rows near a border could go either way."
        )
    elif explanation.is_best:
        sentences.append(
            "There is evidence of real groups, rather than one continuous cloud of rows."
        )
    elif explanation.choice is not None and explanation.n_clusters in explanation.choice.sizes:
        best = counted(explanation.choice.best, "group")
        sentences.append(f"Their number was given; left to itself, the search finds {best}.")
    if explanation.choice is not None and explanation.choice.at_edge:
        cautions.append(
            f"The best number of {noun}s is at the edge of the range that was tried, so there "
            "may be more. Allow a higher maximum to find out."
        )
    verb = "fall into" if noun == "group" else "are divided into"
    return Findings(f"The {rows} {verb} {clusters}", sentences, cautions)


def stability_sentence(explanation: ClusterExplanation) -> str:
    """Say which clusters come back when half of the rows are left out."""
    stability, noun = explanation.stability.round(2), noun_for(explanation)
    if math.isnan(stability[0]):
        return ""
    shaky = [str(h) for h, value in enumerate(stability) if value < FAIRLY_STABLE]
    test = "when the analysis is repeated on random halves of the rows"
    if not shaky:
        how = "" if stability.min() >= STABLE else "in much the same form "
        return f"Every {noun} comes back {how}{test}."
    if len(shaky) == 1:
        return f"{noun.title()} {shaky[0]} changes a lot {test}, so treat it as tentative."
    return f"{noun.title()}s {joined(shaky, 8)} change a lot {test}, so treat them as tentative."


def border_sentence(explanation: ClusterExplanation) -> str:
    """Say how many rows could as well be in another cluster."""
    share = explanation.borderline @ explanation.sizes / explanation.n_rows
    told = f"{percent(share)} of the rows lie near a border between two {noun_for(explanation)}s."
    return told if share >= 0.01 else ""


def stability_word(stability: float) -> str:
    """Put a stability into a word, followed by its figure."""
    if math.isnan(stability):
        return "too few rows to tell"
    stability = round(stability, 2)
    word = "high" if stability >= STABLE else "fair" if stability >= FAIRLY_STABLE else "low"
    return f"{word} ({percent(stability)})"


def against_others(trait: Trait) -> str:
    """Say what a trait's value is, and what the other rows have."""
    if trait.statistic == "share":
        return f"of rows; others {trait.others_text}"
    what = "average" if trait.statistic == "mean" else "median"
    return f"{what}; others {'either side' if trait.direction == 'middle' else trait.others_text}"


def typical_values(profile: Profile) -> str:
    """Give a cluster's first few typical amounts in one line."""
    amounts = [trait for trait in profile.traits if trait.level is None][:3]
    told = [f"{shortened(trait.label, LONGEST_NAME)}: {trait.value_text}" for trait in amounts]
    return f"Typical {' · '.join(told)}" if told else ""


def rule_sentence(rule: Rule, noun: str) -> str:
    """Say how well a rule does on unseen rows."""
    if math.isnan(rule.recall):
        return "There are too few rows to test this rule."
    return (
        f"Finds {percent(rule.recall)} of this {noun}; "
        f"{percent(rule.precision)} of the rows it finds belong here."
    )


def selection_findings(explanation: SelectionExplanation) -> Findings:
    """Say which columns matter, and how well they do on unseen rows."""
    columns, target = explanation.picks.columns, explanation.target_name
    many = len(columns) > 1
    part = f"{len(columns):,} of {counted(explanation.n_candidates, 'column')}"
    opening = "The first three are" if len(columns) > 6 else "They are" if many else "It is"
    named = f"{opening} {_names(columns[: 3 if len(columns) > 6 else 6])}."
    validation = explanation.validation
    if validation is None:
        share = percent(min(sum(explanation.picks.adds), 1.0))
        told = f"The whole selection captures {share} of the table's cluster structure."
        sentences = [named] if explanation.picks.published else [named, told]
        return Findings(f"{part} best {'sum' if many else 'sums'} up the table", sentences, [])
    cautions = _leak_cautions([leak.column for leak in explanation.leaks], str(target))
    scores = _score_sentence(validation, many)
    if validation.near_chance:
        doubt = "That is no better than luck, so do not rely on the picks below."
        return Findings(f"No columns were found that predict {target}", [scores, doubt], cautions)
    lost = validation.all_columns - validation.score
    verb = "predict" if many else "predicts"
    if len(columns) == explanation.n_candidates:
        headline = f"{counted(len(columns), 'column')} {verb} {target}"
    elif lost > NEAR_SCORE:
        headline = f"{part} {'say' if many else 'says'} most about {target}"
    else:
        how = "nearly as well as" if lost > SAME_SCORE else "as well as"
        how = "better than" if lost < -NEAR_SCORE else how
        headline = f"{part} {verb} {target} {how} all of them"
    swing = _swing_sentence(explanation.distribution(columns[0]), _names(columns[:1]))
    return Findings(headline, list(filter(None, [named, swing, scores])), cautions)


def _swing_sentence(found: Distribution, column: str) -> str:
    """Say how far the target moves with one column, for a target of two classes or of numbers."""
    if found.levels and not found.is_rate:
        return ""
    values = found.values[:, 1 if found.is_rate else 2]
    large = [at for at in np.argsort(values) if found.sizes[at] >= 0.02 * found.sizes.sum()]
    texts = [percent(value) for value in values] if found.is_rate else found.medians
    if len(large) < 2 or texts[large[0]] == texts[large[-1]]:
        return ""
    (low, high), groups = (large[0], large[-1]), found.groups
    what = f"The median of {found.column}"
    if found.is_rate:
        what = f"The share of rows with {found.column} = {found.levels[1]}"
    return (
        f"{what} is {texts[high]} where {column} is {groups[high]}, "
        f"but {texts[low]} where it is {groups[low]}."
    )


def score_text(validation: Validation, score: float) -> str:
    """Write an accuracy as a percentage, and R² as a number."""
    return f"{round(score, 3) + 0.0:.3f}" if validation.metric == "R²" else f"{score:.1%}"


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
    meaning = (
        "Balanced accuracy is the share of each class predicted rightly, averaged over classes."
    )
    if validation.metric == "R²":
        meaning = "R² is the share of the target's variance that is predicted; 1 is perfect."
    return (
        f"{meaning} It comes from a {validation.model} model in {validation.n_folds}-fold "
        "cross-validation, with preparation and selection redone inside each fold."
    )


def sample_sentence(explanation: ClusterExplanation | SelectionExplanation) -> str:
    """Say what comes from a sample, if anything does."""
    if explanation.n_sampled >= explanation.n_rows:
        return ""
    sample = f"a sample of {counted(explanation.n_sampled, 'row')}"
    if isinstance(explanation, SelectionExplanation):
        return f"The picks come from all rows; the checks on them come from {sample}."
    return f"Sizes count all rows; the other figures come from {sample} that keeps small clusters."


def columns_to_list(source: Provenance, most: int) -> tuple[list[Column], str]:
    """Give at most `most` columns in the file's order, rare roles first, and a word on the rest."""
    uses = Counter(note.role for note in source.columns)
    ranked = sorted(enumerate(source.columns), key=lambda each: uses[each[1].role])
    rest = Counter(note.role for _, note in ranked[most:])
    roles = joined([f"{count:,} with the role {role}" for role, count in rest.items()])
    shown = [source.columns[at] for at in sorted(at for at, _ in ranked[:most])]
    return shown, f"Not listed: {roles}." if rest else ""


def _leak_cautions(columns: list[str], target: str) -> list[str]:
    if not columns:
        return []
    verb, it = ("alone gives", "it") if len(columns) == 1 else ("each give", "one")
    return [
        f"{_names(columns)} {verb} {target} away. If {it} was made from {target}, or recorded "
        "after it, ignore that column and select again."
    ]


def _score_sentence(validation: Validation, many: bool) -> str:
    score, everything, guess = (
        score_text(validation, value)
        for value in (validation.score, validation.all_columns, validation.baseline)
    )
    return (
        f"On rows held out from the selection, the {'picks score' if many else 'pick scores'} "
        f"{score} ({validation.metric}), against {everything} for all columns and {guess} for a "
        "trivial guess."
    )


def _names(columns: tuple[str, ...] | list[str]) -> str:
    return joined([shortened(column_label(name), LONGEST_NAME) for name in columns], 6)
