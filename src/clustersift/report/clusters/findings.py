"""A clustering in plain words."""

import math

from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.clusters.profiles import WITHHELD, Profile, Trait
from clustersift.explain.clusters.rules import Rule, RuleTree
from clustersift.explain.wording import percent, shortened
from clustersift.report.findings import LONGEST_NAME, Findings, column_list
from clustersift.tables.wording import counted, joined

STABLE, FAIRLY_STABLE = 0.85, 0.65


def noun_for(explanation: ClusterExplanation) -> str:
    """Call the clusters groups only if all of them are, and segments if none is."""
    n_distinct = len(explanation.verdict.distinct)
    return (
        "group" if n_distinct == explanation.n_clusters else "cluster" if n_distinct else "segment"
    )


def cluster_findings(explanation: ClusterExplanation) -> Findings:
    """Say what the clusters are, whether they are real groups, and how they were found."""
    rows, noun = counted(explanation.n_rows, "row"), noun_for(explanation)
    if explanation.n_clusters == 1:
        return Findings(f"The {rows} stay together as one {noun}", [], [])
    differ = _difference_sentence(explanation, noun)
    if column := explanation.verdict.column:
        differ = f"The {noun}s follow {column_list([column])} alone; the other columns add little."
    sentences, cautions = [differ, _verdict_sentence(explanation), explanation.reason], []
    if explanation.weight:
        sentences.append(
            f"Shares and profiles are weighted by {column_list([explanation.weight])}."
        )
    if share := explanation.unusual_share:
        sentences.append(unusual_sentence(share, explanation.n_sampled, explanation.n_rows))
    if explanation.is_best and explanation.choice and explanation.choice.at_edge:
        cautions.append(
            f"The best number of {noun}s is at the edge of the range that was tried, so there "
            "may be more. Allow a higher maximum to find out."
        )
    verb = "fall into" if noun == "group" else "are divided into"
    return Findings(
        f"The {rows} {verb} {counted(explanation.n_clusters, noun)}", sentences, cautions
    )


def _difference_sentence(explanation: ClusterExplanation, noun: str) -> str:
    columns, markers = column_list(explanation.key_columns[:3]), explanation.markers
    if explanation.kind == "table":
        return f"The {noun}s differ most in {columns}."
    has_markers = markers is not None and any(markers.best)
    if explanation.kind != "vectors":
        return (
            f"The {noun}s are named by their markers."
            if has_markers
            else f"No column marks any {noun}."
        )
    told = [f"the words in the column {column_list([str(explanation.text_column)])}"] * has_markers
    told += [columns] * bool(explanation.key_columns)
    if not told:
        return f"The {noun}s come from vectors, and no other column tells them apart."
    return f"The {noun}s come from vectors, and are described by {', and by '.join(told)}."


def values_sentence(explanation: ClusterExplanation) -> str:
    """Say what the traits' figures are."""
    own_units = "in the file's own units: medians, or averages where marked “avg”."
    shares = "A word's figure is the share of the rows that use it."
    return {
        "counts": "Values are average counts, with every row scaled to the same total.",
        "words": shares,
        "vectors": f"{shares} Other values are {own_units}" if explanation.markers else "",
    }.get(explanation.kind) or f"Values are {own_units}"


def unusual_sentence(share: float, n_sampled: int, n_rows: int) -> str:
    """Say how many rows fit no cluster, given their share of a sample."""
    count = max(round(share * n_rows), 1)
    told = counted(count, "row") if n_sampled == n_rows else f"About {percent(share)} of the rows"
    verb = "is unusual: it fits" if told == "1 row" else "are unusual: they fit"
    return f"{told} {verb} no cluster well, and got the nearest."


def _verdict_sentence(explanation: ClusterExplanation) -> str:
    distinct = [str(h) for h in explanation.verdict.distinct]
    if len(distinct) == explanation.n_clusters:
        return "There is evidence of real groups: each stands apart from its neighbours."
    if not distinct:
        return (
            "None was found to stand apart from its neighbours, so treat them as convenient parts "
            "of a continuum. They serve to summarise and to target, but rows near a border could "
            "go either way."
        )
    real = f"Clusters {joined(distinct, 20)} stand apart as real groups"
    if len(distinct) == 1:
        real = f"Cluster {distinct[0]} stands apart as a real group"
    rest = (
        "The other one shades"
        if explanation.n_clusters == len(distinct) + 1
        else "The others shade"
    )
    return f"{real}. {rest} into a neighbour, or may not come back in another sample."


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
    amounts = [trait for trait in profile.traits if trait.statistic != "share"][:3]
    amounts = [trait for trait in amounts if trait.value_text != WITHHELD]
    told = [f"{shortened(trait.label, LONGEST_NAME)}: {trait.value_text}" for trait in amounts]
    return f"Typical {' · '.join(told)}" if told else ""


def rule_sentence(rule: Rule, noun: str) -> str:
    """Say how well a rule does on unseen rows."""
    if not rule.branches:
        return f"No short rule finds this {noun}."
    if math.isnan(rule.recall + rule.precision):
        return "There are too few rows to test this rule."
    return (
        f"Finds {percent(rule.recall)} of this {noun}; "
        f"{percent(rule.precision)} of the rows it finds belong here."
    )


def agreement_sentence(tree: RuleTree) -> str:
    """Say how well all the rules together do on unseen rows."""
    if math.isnan(tree.agreement):
        return "There are too few rows to test the rules."
    share = f"{math.floor(tree.agreement * 1000 + 1e-9) / 10:g}%"  # never rounded up to 100%
    return (
        f"The rules agree with the clustering on {share} of rows, judged by "
        f"{counted(len(tree.held_out), 'row')} that had no part in making them."
    )
