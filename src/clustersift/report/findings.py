"""The answer in plain words. The terminal and the page say the same sentences."""

from collections import Counter
from typing import NamedTuple

from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.selection.explanation import SelectionExplanation
from clustersift.explain.source import Provenance
from clustersift.explain.wording import column_label, shortened
from clustersift.tables.columns import Column
from clustersift.tables.wording import counted, joined

LONGEST_NAME = 60


class Findings(NamedTuple):
    """A headline, the sentences that back it, and what the reader should beware of."""

    headline: str
    sentences: list[str]
    cautions: list[str]


def sample_sentence(explanation: ClusterExplanation | SelectionExplanation) -> str:
    """Say what comes from a sample, if anything does."""
    if explanation.n_sampled >= explanation.n_rows:
        return ""
    sample = f"a sample of {counted(explanation.n_sampled, 'row')}"
    if isinstance(explanation, SelectionExplanation):
        return f"The picks come from all rows; the checks on them come from {sample}."
    exact = "Sizes, described columns and totals" if explanation.description else "Sizes"
    return (
        f"{exact} count all rows; the other figures come from {sample} that keeps small clusters."
    )


def columns_to_list(source: Provenance, most: int) -> tuple[list[Column], str]:
    """Give at most `most` columns in the file's order, rare roles first, and a word on the rest."""
    uses = Counter(note.role for note in source.columns)
    ranked = sorted(enumerate(source.columns), key=lambda each: uses[each[1].role])
    rest = Counter(note.role for _, note in ranked[most:])
    roles = joined([f"{count:,} with the role {role}" for role, count in rest.items()])
    shown = [source.columns[at] for at in sorted(at for at, _ in ranked[:most])]
    return shown, f"Not listed: {roles}." if rest else ""


def column_list(columns: tuple[str, ...] | list[str]) -> str:
    """Name a few columns in a sentence."""
    return joined([shortened(column_label(name), LONGEST_NAME) for name in columns], 6)
