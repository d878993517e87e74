"""One HTML file that needs nothing else, and the pictures as SVG files."""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import BinaryIO

from structurer.api.describe import Description, TagDescription, describe
from structurer.api.evaluate import quick_search_test, quick_tag_test
from structurer.corpus.corpus import Corpus, as_corpus
from structurer.errors import StructurerError
from structurer.files import output_file
from structurer.render.evaluation import search_report, tags_report
from structurer.render.markup import content_digest, serialised
from structurer.render.overview import SHARED_FILES, chunk_map, flow, mapped_documents, outline, reading
from structurer.render.pictures import PAPER_SHARE, flow_picture, tree_picture
from structurer.render.sheets import Cell, Report, Sheet, tables
from structurer.render.terminal import printable

TOPICS_SHOWN = 20


def write_report(
    corpus: Corpus | str | Path,
    out: str | Path | BinaryIO,
    *,
    topics: str | Path | None = None,
    share: float = PAPER_SHARE,
) -> None:
    """Tree, flow graph, treemap and tables as one HTML file. It holds the texts that the treemap shows."""
    corpus = as_corpus(corpus)
    graph, description = flow_svg(corpus, share), describe(corpus)
    tree = serialised(tree_picture(description))
    numbers, summary = mapped_documents(corpus), outline(corpus)
    data = {"outline": summary, "map": chunk_map(corpus, numbers), "documents": [*map(reading, corpus.tagged(numbers))]}
    data_text = json.dumps(data, default=vars, separators=(",", ":")).replace("<", "\\u003c")
    style = (SHARED_FILES / "shared.css").read_text("utf-8")
    # A hash would not cover the modules that a script imports. No text can hold the digest of itself.
    nonce = content_digest(data_text)
    policy = f"default-src 'none'; style-src '{content_digest(style)}'; script-src 'nonce-{nonce}'"
    name = escape(printable(summary.name))
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}; base-uri 'none'; form-action 'none'">
<title>{name} · Structurer</title><style>{style}</style></head>
<body class="report"><h1>{name}</h1>
<p class="note">{len(corpus):,} documents, {len(corpus.chunks):,} chunks, {len(corpus.tree.leaves)} leaf tags.</p>
<h2>Flow graph and tree</h2><div class="figures"><figure>{graph}</figure><figure>{tree}</figure></div>
<h2>Treemap</h2><div id="treemap"></div><noscript>The treemap needs JavaScript.</noscript>
<h2>Tags</h2>{_tag_table(description)}
{"".join(_tests(corpus, topics))}
<script type="application/json" id="data">{data_text}</script>
<script type="importmap" nonce="{nonce}">{_import_map()}</script>
<script type="module" nonce="{nonce}">import "shared/report.js";</script></body></html>
"""
    with output_file(out) as file:
        file.write(page.encode())


def flow_svg(corpus: Corpus | str | Path, share: float = PAPER_SHARE) -> str:
    """The flow graph, with the largest edges that carry this share of each rung's chunks."""
    return serialised(flow_picture(flow(as_corpus(corpus)), share))


def tree_svg(corpus: Corpus | str | Path) -> str:
    """The tree, with each tag's share and words."""
    return serialised(tree_picture(describe(as_corpus(corpus))))


def report_tables(report: Report) -> str:
    return serialised(tables(report.sheets, report.remarks))


def _tests(corpus: Corpus, topics: str | Path | None) -> Iterator[str]:
    """A test that cannot be run gives its reason, unless its topics were asked for."""
    tests: dict[str, Callable[[], Report]] = {
        "Test 1: the tags": lambda: tags_report(quick_tag_test(corpus)),
        "Test 2: search inside tags": lambda: search_report(quick_search_test(corpus, topics), TOPICS_SHOWN),
    }
    for (title, test), is_required in zip(tests.items(), (False, topics is not None), strict=True):
        yield f"<h2>{title}</h2>"
        try:
            yield report_tables(test())
        except StructurerError as error:
            if is_required:
                raise
            # A report is passed around, and need not tell where the corpus is kept.
            yield serialised(tables([], [f"Not run. {error}".replace(f" {corpus.folder.path}", " DIR")]))


def _tag_table(description: Description) -> str:
    tags = [*_flattened(description.tags)]
    header = ["tag", "chunks", "share", "words", "typical chunk"]
    rows: list[list[Cell]] = [[t.path, t.chunks, t.share, ", ".join(t.words), "".join(t.typical[:1])] for t in tags]
    sheets = [Sheet("", header, rows)]
    if headed := [[tag.path, ", ".join(use.heading for use in tag.headings)] for tag in tags if tag.headings]:
        sheets.append(Sheet("Headings", ["tag", "its headings"], headed))
    doubts = [f"'{tag.name}' is doubtful: {doubt}" for tag in tags for doubt in tag.doubts]
    return serialised(tables(sheets, [*doubts, *description.notes]))


def _flattened(tags: Sequence[TagDescription]) -> Iterator[TagDescription]:
    for tag in tags:
        yield tag
        yield from _flattened(tag.children)


def _import_map() -> str:
    """The modules that the workbench shares, unchanged, each as a data: URL under the name that it is imported by."""
    sources = {path.name: base64.b64encode(path.read_bytes()).decode() for path in sorted(SHARED_FILES.glob("*.js"))}
    imports = {f"shared/{name}": f"data:text/javascript;base64,{source}" for name, source in sources.items()}
    return json.dumps({"imports": imports})
