"""A later table's drift and movement in plain words."""

import numpy as np

from clustersift.explain.clusters.drift import Drift, Movement
from clustersift.explain.wording import percent, shortened
from clustersift.report.findings import LONGEST_NAME, Findings, column_list
from clustersift.tables.wording import counted, joined

OF_VECTORS = (
    "This model was fitted on vectors, whose single values mean nothing, so none is watched. "
    "A change shows in the clusters' shares, and in the rows that fit no cluster."
)
NO_BASELINE = (
    "This model keeps no summary of its training columns, so their drift cannot be shown. It was "
    "saved by an earlier version, or fitted on very few rows. Fit and save it again to get one."
)


def drift_findings(drift: Drift) -> Findings:
    """Say who moved, and which shares and columns have changed."""
    sentences, moves = [shares_sentence(drift)], drift.movement
    drifted = [each.column for each in drift.columns if each.drifted]
    if drifted:
        sentences.append(
            f"{column_list(drifted)} {'has' if len(drifted) == 1 else 'have'} drifted."
        )
    elif drift.columns:
        which = "that the model watches " * (len(drift.columns) < drift.n_columns)
        sentences.append(f"No column {which}shows clear drift.")
    if moves:
        sentences = [*movement_sentences(moves, drift.names), *sentences]
        matched = counted(moves.n_matched, "returning row")
        headline = f"{moves.n_moved:,} of {matched} changed cluster"
    elif drifted or any(drift.marks):
        headline = "The table has changed since training"
    else:
        headline = "The table shows no clear change since training"
    return Findings(headline, sentences, list(drift.doubts))


def shares_sentence(drift: Drift) -> str:
    """Name the clusters whose share has changed beyond chance."""
    changes = [
        f"{_called(h, drift.names)} has {'grown' if drift.marks[h] > 0 else 'shrunk'} from "
        f"{share_text(drift.then[h], drift)} to {share_text(drift.now[h], drift)}"
        for h in np.argsort(-np.abs(np.subtract(drift.now, drift.then))).tolist()
        if drift.marks[h]
    ]
    if not any(drift.sizes):
        return "No row has a cluster."
    if not changes:
        return "The clusters' shares are within chance of those in training."
    return f"Since training, {joined(changes, 4)}."


def share_text(share: float, drift: Drift) -> str:
    """Write a share, with a decimal where a marked change would not show without."""
    pairs = zip(drift.then, drift.now, drift.marks, strict=True)
    is_fine = any(mark and percent(then) == percent(now) for then, now, mark in pairs)
    return f"{share:.2%}" if is_fine else percent(share)


def movement_sentences(moves: Movement, names: tuple[str, ...]) -> list[str]:
    """Say how many rows moved, came and went."""
    stayed = percent(1 - moves.n_moved / max(moves.n_matched, 1))
    sentences = [
        f"Of the rows that are also in {moves.previous}, {stayed} stayed in their cluster."
    ]
    if moves.n_moved:
        counts = np.array(moves.counts) * (1 - np.eye(len(names), dtype=int))
        old, new = map(int, np.unravel_index(counts.argmax(), counts.shape))
        sentences.append(
            f"The largest move is of {counted(counts.max(), 'row')} from {_called(old, names)} "
            f"to {_called(new, names)}."
        )
    if sum(moves.new) or sum(moves.gone):
        sentences.append(f"New: {counted(sum(moves.new), 'row')}. Gone: {sum(moves.gone):,}.")
    if moves.unmatched:
        sentences.append(
            f"Not matched, as {column_list([moves.identifier])} is empty or repeats: "
            f"{counted(moves.unmatched, 'row')} of the two tables."
        )
    return sentences


def _called(cluster: int, names: tuple[str, ...]) -> str:
    return f"cluster {cluster} ({shortened(names[cluster], LONGEST_NAME)})"
