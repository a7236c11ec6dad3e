"""Explanations as terminal text. Every cell is a `Text`, so Rich reads no markup in it."""

from collections.abc import Iterable

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from clustersift.explain.clusters.description import Description
from clustersift.explain.clusters.drift import Drift
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.clusters.names import neutral_name
from clustersift.explain.clusters.profiles import Profile
from clustersift.explain.selection.explanation import SelectionExplanation
from clustersift.explain.source import Provenance
from clustersift.explain.wording import percent
from clustersift.report import findings
from clustersift.report import selection_findings as say_picks
from clustersift.report.clusters import described as say_described
from clustersift.report.clusters import drift as say_drift
from clustersift.report.clusters import findings as say_clusters
from clustersift.report.palette import cluster_colour
from clustersift.report.text import printable
from clustersift.tables.wording import counted, joined

MAX_INSPECTED = 300
MOST_DESCRIBED, MOST_SIDE_BY_SIDE = 10, 8


def cluster_text(explanation: ClusterExplanation, source: Provenance) -> RenderableType:
    """Give the answer, each cluster's size and defining columns, and the best values of k."""
    noun = say_clusters.noun_for(explanation)
    parts = _opening(say_clusters.cluster_findings(explanation), source)
    if explanation.n_clusters > 1:
        parts += [Text(), _profiles(explanation.profiles, noun)]
    if explanation.description:
        parts += _described(explanation.description, noun)
    if explanation.is_best and len(explanation.alternatives) > 1:
        table = _table(f">{noun.title()}s", ">Score", "Stability", ">Smallest", "")
        for each in explanation.alternatives:
            stability = say_clusters.stability_word(each.stability)
            cells = each.n_clusters, f"{each.score:z.2f}", stability, counted(each.smallest, "row")
            table.add_row(*map(_text, cells), _text("shown above" * each.chosen, "dim"))
        parts += [Text(), _text(f"Best numbers of {noun}s", "bold"), table]
    scaled = say_clusters.values_sentence(explanation) if explanation.kind == "counts" else ""
    return Group(*parts, *_footnotes(scaled, findings.sample_sentence(explanation)))


def drift_text(drift: Drift, source: Provenance) -> RenderableType:
    """Give a later table's clusters beside those of training, and who moved."""
    table = _table(">Cluster", ">Rows", ">Share", ">In training", "Name")
    for h, name in enumerate(drift.names):
        now, then = (say_drift.share_text(each[h], drift) for each in (drift.now, drift.then))
        cells = h, f"{drift.sizes[h]:,}", now, then, name
        table.add_row(*map(_text, cells))
    title = _text(f"{source.name}: {counted(sum(drift.sizes), 'row')} assigned", "bold")
    told = [say_drift.shares_sentence(drift)]
    told += [f"Shares are weighted by {drift.weight}."] * bool(drift.weight)
    parts: list[RenderableType] = [title, *map(_text, told), Text(), table]
    if moves := drift.movement:
        table = _table("", *(f">to {h}" for h in range(len(drift.names))), ">Gone")
        for h, counts in enumerate(moves.counts):
            table.add_row(f"from {h}", *(f"{count:,}" for count in (*counts, moves.gone[h])))
        table.add_row("New", *(f"{count:,}" for count in moves.new))
        parts += [Text(), _text(f"Who moved, matched by {moves.identifier}", "bold")]
        parts += map(_text, say_drift.movement_sentences(moves, drift.names))
        parts += [_text(f"Caution: {doubt}", "yellow") for doubt in drift.doubts]
        parts += [Text(), table] if len(drift.names) <= MOST_SIDE_BY_SIDE else []
    return Group(*parts)


def selection_text(explanation: SelectionExplanation, source: Provenance) -> RenderableType:
    """Give the answer, the picks in order, and their cross-validated score."""
    picks, validation = explanation.picks, explanation.validation
    parts = _opening(say_picks.selection_findings(explanation), source)
    scored = [] if validation is None else [">Score so far", ">Picked again"]
    table = _table(">#", "Column", ">Adds", *scored, "Stands for" * any(picks.stands_for))
    for at, name in enumerate(picks.columns):
        cells = [str(at + 1), name, say_picks.adds_text(explanation, at)]
        if validation is not None:
            cells += [
                say_picks.score_at(validation, at + 1),
                say_picks.times_picked(explanation, name),
            ]
        table.add_row(*map(_text, [*cells, joined(picks.stands_for[at])]))
    notes = [say_picks.adds_meaning(explanation)]
    if validation is not None:
        notes += ["Picked again counts the folds that chose the column too."]
        notes += [say_picks.metric_meaning(validation), findings.sample_sentence(explanation)]
    return Group(*parts, Text(), table, *_footnotes(*notes))


def inspect_text(source: Provenance) -> RenderableType:
    """Give each column's role, what will be done with it, and why."""
    size = f"{counted(source.n_rows, 'row')}, {counted(source.n_columns, 'column')}"
    table = _table("Column", "Role", "What will be done", "Why")
    shown, rest = findings.columns_to_list(source, MAX_INSPECTED)
    for note in shown:
        cells = _text(note.name, "bold"), _text(note.role), _text(source.plan(note))
        table.add_row(*cells, _text(note.reason, "dim"))
    notes = [_text(note) for note in [rest, *source.notes] if note]
    heading = _text(f"{source.name}: {size}", "bold")
    return Group(heading, Text(), table, *[Text()][: len(notes)], *notes)


def rendered(renderable: RenderableType, console: Console | None = None) -> str:
    """Give any of the above as a string; without a console, in 100 columns and no colours."""
    console = console or Console(width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(renderable)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _opening(found: findings.Findings, source: Provenance) -> list[RenderableType]:
    title = f"{source.name}: {found.headline[0].lower()}{found.headline[1:]}"
    cautions = [_text(f"Caution: {caution}", "yellow") for caution in found.cautions]
    return [_text(title, "bold"), *map(_text, found.sentences), *cautions]


def _profiles(profiles: Iterable[Profile], noun: str) -> RenderableType:
    """Lay out all clusters' traits to the same widths, each under a heading of its own."""
    profiles = list(profiles)
    traits = [trait for profile in profiles for trait in profile.traits]
    label_width = min(max((_text(trait.label).cell_len for trait in traits), default=0), 44)
    value_width = max((len(trait.value_text) for trait in traits), default=0)
    parts: list[RenderableType] = []
    for profile in profiles:
        title = _text(f"{noun.title()} {profile.number}", f"bold {cluster_colour(profile.number)}")
        size = f"  {counted(profile.size, 'row')} ({percent(profile.share)})  "
        table = Table.grid(padding=(0, 1))
        table.add_column(width=1)
        table.add_column(width=label_width + 1, overflow="fold")
        table.add_column(width=value_width + 1, justify="right", overflow="fold")
        table.add_column(overflow="fold")
        for trait in profile.traits:
            others = _text(say_clusters.against_others(trait), "dim")
            table.add_row("", _text(trait.label), _text(trait.value_text, "bold"), others)
        name = "" if profile.name == neutral_name(profile.number) else profile.name
        parts += [
            title + _text(size, "default not bold") + _text(name, "default"),
            table,
            Text(),
        ]
    return Group(*parts[:-1])


def _described(description: Description, noun: str) -> list[RenderableType]:
    parts: list[RenderableType] = [Text(), _text(f"What else sets the {noun}s apart", "bold")]
    found = say_described.findings(description)
    for h, sentences in found.items():
        title = _text(f"{noun.title()} {h}", f"bold {cluster_colour(h)}")
        parts.append(title + _text(f"  {description.names[h]}", "default not bold"))
        parts += [Padding(_text(sentence), (0, 0, 0, 2)) for sentence in sentences]
    parts += [] if found else [_text(say_described.NOTHING_FOUND)]
    figures, rest = say_described.shown_figures(description, MOST_DESCRIBED)
    if not figures or len(description.names) > MOST_SIDE_BY_SIDE:
        return parts
    table = _table("Average or share", *(f">{h}" for h in range(len(description.names))), ">All")
    for figure in figures:
        cells = map(_marked, figure.texts, figure.marks)
        table.add_row(_text(figure.label), *map(_text, cells), _text(figure.overall_text, "dim"))
    return [*parts, Text(), table, *_footnotes(say_described.MARKS_MEANING, rest)]


def _marked(text: str, mark: int) -> str:
    return f"{say_described.ARROWS[mark]} {text}".lstrip()


def _table(*headings: str) -> Table:
    """Start a table. A heading that begins with ">" is for a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(
            heading.lstrip(">"), justify="right" if heading[:1] == ">" else "left", overflow="fold"
        )
    return table


def _footnotes(*sentences: str) -> list[Text]:
    note = " ".join(filter(None, sentences))
    return [Text(), _text(note, "dim")] if note else []


def _text(value: object, style: str = "") -> Text:
    return Text(printable(value), style)
