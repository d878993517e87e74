"""`structurer apply`, `add` and `remove`"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import structurer
from structurer.api.dask import Sharded, apply_on_cluster
from structurer.api.update import Applied, add_corpora
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, CorpusFolder, Inputs, Reading, reads_input
from structurer.corpus.drift import Drift
from structurer.corpus.shards import holds_corpora
from structurer.errors import StructurerError
from structurer.render.description import drift_table
from structurer.render.terminal import console, printable

apply_app = Typer()
add_app = Typer()
remove_app = Typer()


@apply_app.command()
@reads_input
def apply(
    folder: CorpusFolder,
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="OTHER_DIR", help="The corpus folder to make for the new texts.")],
    reading: Reading,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Tag on this Dask cluster, and write a shard for each input under --out."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tag new texts with a folder's model and names, and report drift."""
    if scheduler is None:
        documents = structurer.read_documents(inputs, **reading, note=note)
        print_applied(structurer.apply(folder, documents, out, reporter=TerminalReporter()), as_json)
    else:
        logging.disable()  # Dask logs tracebacks for failures that end in a message of ours.
        print_sharded(apply_on_cluster(folder, inputs, out, scheduler, **reading, reporter=TerminalReporter()), as_json)


@add_app.command()
@reads_input
def add(
    folder: CorpusFolder,
    inputs: Inputs,
    reading: Reading,
    replace: Annotated[bool, Option("--replace", help="Let a document replace the one that has its id.")] = False,
    as_json: AsJson = False,
) -> None:
    """Tag more documents into a folder, all or none, and report drift. Takes shards and corpus folders too."""
    if corpora := corpus_inputs(inputs, reading):
        applied = add_corpora(folder, corpora, replace=replace, reporter=TerminalReporter())
    else:
        documents = structurer.read_documents(inputs, **reading, note=note)
        applied = structurer.add(folder, documents, replace=replace, reporter=TerminalReporter())
    print_applied(applied, as_json)


@remove_app.command()
def remove(
    folder: CorpusFolder,
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids of the documents.")],
    as_json: AsJson = False,
) -> None:
    """Take documents out of a folder, all or none."""
    corpus = structurer.remove(folder, ids, reporter=TerminalReporter())
    if as_json:
        print_json({"folder": str(folder), "documents": len(corpus), "removed": len(set(ids))})
    else:
        print(f"Removed {documents_count(len(set(ids)))}; {len(corpus):,} {'is' if len(corpus) == 1 else 'are'} left.")


def corpus_inputs(inputs: list[str], reading: Reading) -> list[str]:
    """The inputs if they are corpus folders or folders of shards, or none if they are files to read."""
    corpora = [given for given in inputs if given and holds_corpora(given)]
    if corpora and (others := [given for given in inputs if given not in corpora]):
        raise StructurerError(f"{corpora[0]} holds a corpus and {others[0]} does not. Add the two kinds in two calls.")
    if corpora and reading:
        raise StructurerError(f"{corpora[0]} holds a corpus, so --text, --id and the like do not apply.")
    return corpora


def documents_count(count: int) -> str:
    return "1 document" if count == 1 else f"{count:,} documents"


def print_applied(applied: Applied, as_json: bool) -> None:
    corpus, drift = applied.corpus, applied.drift
    if as_json:
        folder = str(corpus.folder.path)
        print_json({"folder": folder, "documents": len(corpus), "replaced": applied.replaced, "drift": drift})
    else:
        replaced = f", {applied.replaced:,} in place of old ones" if applied.replaced else ""
        print(
            printable(
                f"Tagged {documents_count(drift.documents)}{replaced}; {corpus.folder.path} holds {len(corpus):,}."
            )
        )
    _print_drift(drift, as_json)


def print_sharded(sharded: Sharded, as_json: bool) -> None:
    drift, shards = sharded.drift, sharded.shards
    if as_json:
        print_json({"folder": sharded.folder, "documents": drift.documents, "shards": shards, "drift": drift})
    else:
        print(printable(f"Tagged {documents_count(drift.documents)}; {sharded.folder} holds {len(shards):,} shard(s)."))
    _print_drift(drift, as_json)


def _print_drift(drift: Drift, as_json: bool) -> None:
    if not as_json:
        console().print(drift_table(drift))
        if drift.commonest_unknown:
            print(printable(f"Commonest unknown words: {', '.join(drift.commonest_unknown)}"))
    if drift.warnings:
        advice = "Once they are in the folder, fit again with: structurer build DIR --out DIR"
        note(f"These texts differ from the fitted ones. {' '.join(drift.warnings)} {advice}")
