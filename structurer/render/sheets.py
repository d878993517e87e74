"""A report of several tables: for a terminal, or as Markdown, CSV, LaTeX or HTML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from lxml import etree

from structurer.corpus.rows import csv_lines
from structurer.render.markup import Element, add
from structurer.render.terminal import console, printable, table

Cell = str | int | float | None
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
# After a row's \\, LaTeX takes [ and * for options.
_LATEX_OPTION = re.compile(r"^ (?=[\[*])", re.MULTILINE)


class TableFormat(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"
    JSON = "json"


class PValue(float):
    """Shown with its significant digits, however small."""


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(row[c], str) for row in self.rows) for c in range(len(self.header))]

    @property
    def texts(self) -> list[list[str]]:
        return [[*map(cell_text, row)] for row in self.rows]


@dataclass(frozen=True)
class Report:
    sheets: list[Sheet]
    judged_by: str
    notes: list[str]

    @property
    def remarks(self) -> list[str]:
        return [printable(remark) for remark in (f"Judged by {self.judged_by.rstrip('.')}.", *self.notes)]

    def text(self, style: TableFormat) -> str:
        if style == TableFormat.CSV:
            return "".join(csv_lines(self._one_table()))
        write = {TableFormat.MARKDOWN: self._markdown, TableFormat.LATEX: self._latex}[style]
        return "\n\n".join(write()) + "\n"

    def show(self) -> None:
        terminal = console()
        for sheet in self.sheets:
            numeric = [name for name, is_number in zip(sheet.header, sheet.numeric, strict=True) if is_number]
            terminal.print(printable(sheet.title), style="bold")
            terminal.print(table(sheet.header, sheet.texts, numeric), "")
        terminal.print(*self.remarks, sep="\n")

    def _markdown(self) -> Iterator[str]:
        def escape(text: str) -> str:
            return _MARKDOWN.sub(r"\\\g<0>", printable(text))

        for sheet in self.sheets:
            yield f"**{escape(sheet.title)}**"
            yield _tabulate(sheet, [[*map(escape, row)] for row in (sheet.header, *sheet.texts)], "pipe")
        yield from map(escape, self.remarks)

    def _latex(self) -> Iterator[str]:
        from tabulate import LATEX_ESCAPE_RULES

        escapes = str.maketrans(LATEX_ESCAPE_RULES)
        for sheet in self.sheets:
            yield rf"\noindent\textbf{{{printable(sheet.title).translate(escapes)}}}"
            rows = [[*map(printable, sheet.header)], *sheet.texts]
            yield _LATEX_OPTION.sub(" {}", _tabulate(sheet, rows, "latex_booktabs"))
        yield from (remark.translate(escapes) for remark in self.remarks)

    def _one_table(self) -> Iterator[list[Cell]]:
        """CSV holds one table, so a first column tells the sheets apart and each fills its own columns."""
        columns = [*dict.fromkeys(name for sheet in self.sheets for name in sheet.header)]
        yield ["table", *columns, "judged by", "note"]
        for sheet in self.sheets:
            for row in sheet.rows:
                yield [sheet.title, *map(dict(zip(sheet.header, row, strict=True)).get, columns), self.judged_by, None]
        for note in self.notes:
            yield ["Notes", *[None] * len(columns), self.judged_by, note]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, PValue):
        return f"{cell:.2g}" if cell >= 0.0001 else "<0.0001"
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else printable(cell)


def _tabulate(sheet: Sheet, rows: list[list[str]], style: str) -> str:
    from tabulate import tabulate

    alignment = ["right" if is_number else "left" for is_number in sheet.numeric]
    return tabulate(rows[1:], rows[0], style, disable_numparse=True, colalign=alignment if sheet.rows else None)


def tables(sheets: Iterable[Sheet], remarks: Iterable[str] = ()) -> Element:
    namespaces: Element = {None: "http://www.w3.org/1999/xhtml"}
    root = etree.Element(f"{{{namespaces[None]}}}div", {"class": "sheets"}, namespaces)
    for sheet in sheets:
        table = add(add(root, "div", class_="sheet", tabindex=0), "table")
        add(table, "caption", sheet.title)
        kinds = ["number" if is_number else "text" for is_number in sheet.numeric]
        head, body = add(add(table, "thead"), "tr"), add(table, "tbody")
        for name, kind in zip(sheet.header, kinds, strict=True):
            add(head, "th", name, scope="col", class_=kind)
        for cells in sheet.texts:
            row = add(body, "tr")
            for cell, kind in zip(cells, kinds, strict=True):
                add(row, "td", cell, class_=kind)
    for remark in remarks:
        add(root, "p", remark, class_="note")
    return root
