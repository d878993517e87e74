"""The tables of the two tests, and the questions that judges answer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple

import typer

from structurer.api.judge import SearchQuestion, TagQuestion
from structurer.evaluation.search_test import JUDGED, MEASURES, RANKED_MEASURES, RankedTable, SearchEvaluation
from structurer.evaluation.tag_test import TagEvaluation, TagScore
from structurer.render.sheets import Cell, PValue, Report, Sheet
from structurer.render.terminal import printable

_SIGNIFICANT = 0.05
_AROUND = 200
_SHORT_TEXT = 800


def tags_report(result: TagEvaluation, indent: bool = False) -> Report:
    """With `indent`, tags show as a tree and not as paths."""

    def row(score: TagScore, name: str) -> list[Cell]:
        return [name, ", ".join(score.stands_for), score.tagged, score.precision, score.recall, score.f1]

    def tag_name(path: str) -> str:
        return "  " * path.count("/") + path.rpartition("/")[2] if indent else path

    figures = [result.unit, "precision", "recall", "F1"]
    rows = [row(score, tag_name(score.name)) for score in result.tags]
    sheets = [Sheet("Test 1: each tag", ["tag", "stands for", *figures], rows)]
    if any(len(score.stands_for) != 1 for score in result.label_scores):
        rows = [row(score, score.name) for score in result.label_scores]
        sheets.append(Sheet("Each true label, with its leaves together", ["label", "leaves", *figures], rows))
    rows = [[leaf, *counts] for leaf, counts in zip(result.leaves, result.confusion, strict=True)]
    sheets.append(Sheet(f"Confusion, in {result.unit}", ["tag", *(f"true {label}" for label in result.labels)], rows))
    overall: list[Cell] = [sum(map(sum, result.confusion)), result.nmi, result.accuracy]
    sheets.append(Sheet("Overall", [result.unit, "NMI", "accuracy"], [overall]))
    return Report([*sheets, *_judges(result)], result.judged_by, result.notes)


def _judges(result: TagEvaluation | SearchEvaluation) -> Iterator[Sheet]:
    if result.judges:
        rows: list[list[Cell]] = [[each.judge, each.judged, *each.figures.values()] for each in result.judges]
        yield Sheet("Each judge alone", ["judge", "judged", *result.judges[0].figures], rows)
    if result.agreement:
        pairs = [astuple(pair) for pair in result.agreement]
        yield Sheet("Agreement", ["judge", "other judge", "both judged", "same answer", "Cohen's kappa"], pairs)


def search_report(result: SearchEvaluation, limit: int | None = None) -> Report:
    """`limit` cuts the list of topics, and never the means."""
    names = ["precision", "pooled recall" if result.pooled else "recall", "F1"]
    shown = result.topics[:limit]
    rows: list[list[Cell]] = [
        [topic.id, run.query, run.returned, run.unjudged, run.precision, run.recall, run.f1]
        for topic in shown
        for run in (topic.keyword_only, topic.in_tag)
        if run
    ]
    title = "Test 2: each topic"
    if len(shown) < len(result.topics):
        title = f"Test 2: the first {len(shown):,} of {len(result.topics):,} topics"
    means: list[list[Cell]] = []
    for name, measure in zip(names, MEASURES, strict=True):
        mean = result.means[measure]
        p_value = None if mean.p_value is None else PValue(mean.p_value)
        means.append([name, mean.keyword_only, mean.in_tag, mean.gain, mean.low, mean.high, p_value])
    sheets = [
        Sheet(title, ["topic", "query", "returned", "unjudged", *names], rows),
        Sheet(
            f"Means over {result.averaged:,} topic{'s' * (result.averaged != 1)}, with a paired t-test of the gain",
            ["measure", "keyword-only", "in-tag", "gain", "95% from", "95% to", "p"],
            means,
        ),
    ]
    sheets += [_ranked(result.ranked), *_judges(result)]
    return Report([sheet for sheet in sheets if sheet.rows], result.judged_by, result.notes)


def _ranked(table: RankedTable) -> Sheet:
    """One table holds every pair's test: each mean is followed by the rows that it beats."""
    numbers = {name: str(number) for number, name in enumerate(table.means, start=1)}
    beaten: dict[tuple[str, str], list[str]] = defaultdict(list)
    against_first: dict[str, Cell] = {}
    for each in table.comparisons:
        if each.p_value is not None and each.p_value < _SIGNIFICANT:
            winner, loser = (each.run, each.against) if each.gain > 0 else (each.against, each.run)
            beaten[winner, each.measure].append(numbers[loser])
        if each.p_value is not None and each.measure == RANKED_MEASURES[0] and numbers[each.against] == "1":
            against_first[each.run] = PValue(each.p_value)
    header, rows = ["run"], []
    for measure in RANKED_MEASURES:
        header += [measure, f"{measure} beats"]
    for name, means in table.means.items():
        row: list[Cell] = [f"{numbers[name]}. {name}"]
        for measure in RANKED_MEASURES:
            row += [means[measure], " ".join(sorted(beaten[name, measure], key=int))]
        rows.append([*row, against_first.get(name), means[JUDGED]])
    title = (
        f"Ranked, over {table.averaged:,} topic{'s' * (table.averaged != 1)}; "
        f"a run beats the rows listed at p < {_SIGNIFICANT}, by a paired t-test"
    )
    return Sheet(title, [*header, "p, AP against 1", JUDGED], rows)


def tag_question(question: TagQuestion) -> str:
    passage = _marked(question.text, [(question.start, question.end)], whole=False)
    return f"\n{_heading(question, question.id)}\n{passage}"


def search_question(question: SearchQuestion, whole: bool = False) -> str:
    """Unless `whole`, a long text is cut to what stands around its keywords."""
    whole = whole or len(question.text) <= _SHORT_TEXT or not question.highlights
    heading = _heading(question, f"{question.topic}, {question.id}")
    need = typer.style(f"Need: {printable(question.need)}", bold=True)
    return f"\n{heading}\n{_marked(question.text, question.highlights, whole)}\n{need}"


def menu(actions: dict[str, str]) -> str:
    return "   ".join(f"{typer.style(key, fg='cyan', bold=True)} {printable(what)}" for key, what in actions.items())


def _heading(question: TagQuestion | SearchQuestion, about: str) -> str:
    return typer.style(f"{question.done + 1:,} of {question.total:,}: {printable(about)}", dim=True)


def _marked(text: str, spans: list[tuple[int, int]], whole: bool) -> str:
    """Marks as well as colour show the spans, for terminals that have none."""
    text, reach = printable(text), len(text) if whole else _AROUND
    parts: list[str] = []
    position = 0
    for start, end in spans:
        kept_after = reach if parts else 0
        gap = text[position:start]
        parts.append(gap if len(gap) <= kept_after + reach else f"{gap[:kept_after]}…{gap[-reach:]}")
        parts.append(typer.style(f"»{text[start:end]}«", fg="yellow", bold=True))
        position = end
    return "".join([*parts, text[position : position + reach], "…" * (position + reach < len(text))])
