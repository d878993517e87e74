"""`structurer show` and `tags`"""

from typing import Annotated

from typer import Argument, Option, Typer

import structurer
from structurer.cli.output import TerminalReporter, note, print_json
from structurer.cli.parameters import AsJson, CorpusFolder
from structurer.render.description import rung_table, tag_tree
from structurer.render.terminal import console

show_app = Typer()
tags_app = Typer(help="List and edit the tags. Search and exports follow at once.")
_Tag = Annotated[str, Argument(metavar="TAG", help="A tag's name or path.")]


@show_app.command()
def show(
    folder: CorpusFolder,
    words: Annotated[int, Option(min=0, metavar="N", help="Discriminant words for each tag.")] = 8,
    examples: Annotated[int, Option(min=0, metavar="N", help="Typical chunks for each tag.")] = 2,
    as_json: AsJson = False,
) -> None:
    """Print the tree of tags, with sizes, words and typical chunks, and the ladder's rungs."""
    description = structurer.describe(folder, words=words, examples=examples)
    if as_json:
        print_json(description)
        return
    console().print(tag_tree(description), "", rung_table(description))
    for remark in description.notes:
        note(remark)


@tags_app.command("list")
def list_tags(folder: CorpusFolder, as_json: AsJson = False) -> None:
    """Print the tree of tag names."""
    _print_tags(structurer.open_corpus(folder), as_json)


@tags_app.command()
def rename(
    folder: CorpusFolder, tag: _Tag, name: Annotated[str, Argument(metavar="NAME")], as_json: AsJson = False
) -> None:
    """Give a tag another name."""
    _print_tags(structurer.rename_tag(folder, tag, name), as_json)


@tags_app.command()
def merge(
    folder: CorpusFolder,
    tags: Annotated[list[str], Argument(metavar="TAG...", help="Two tags or more, or one parent.")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="By default the first tag's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make one leaf of several tags, in the first one's place."""
    _print_tags(structurer.merge_tags(folder, tags, name), as_json)


@tags_app.command()
def split(
    folder: CorpusFolder,
    tag: _Tag,
    into: Annotated[int | None, Option(metavar="N", help="The number of parts; 2 by default.")] = None,
    names: Annotated[
        list[str] | None, Option("--name", metavar="NAME", help="Name the parts, the largest first.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another seed may divide it another way.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Cluster a leaf's chunks again. It becomes the parent of the parts."""
    corpus = structurer.split_tag(folder, tag, into, names=names or (), seed=seed, reporter=TerminalReporter())
    _print_tags(corpus, as_json)


@tags_app.command()
def move(
    folder: CorpusFolder,
    tags: Annotated[list[str], Argument(metavar="TAG...", help="The tags to move.")],
    parent: Annotated[str, Argument(metavar="PARENT", help="A parent, a new name or path, or / for the top.")],
    as_json: AsJson = False,
) -> None:
    """Put tags under another parent, or a new one."""
    _print_tags(structurer.move_tags(folder, tags, parent), as_json)


@tags_app.command()
def move_heading(
    folder: CorpusFolder,
    heading: Annotated[str, Argument(metavar="HEADING", help="A heading that `show` lists.")],
    tag: Annotated[str, Argument(metavar="TAG", help="A leaf, or the name of a new one.")],
    as_json: AsJson = False,
) -> None:
    """Give the sections under a heading to another tag."""
    _print_tags(structurer.move_heading(folder, heading, tag), as_json)


@tags_app.command()
def recut(
    folder: CorpusFolder,
    leaves: Annotated[int, Argument(metavar="N", help="The number of leaf tags.")],
    as_json: AsJson = False,
) -> None:
    """Cut the stored ladder at another rung, without fitting again."""
    _print_tags(structurer.recut_tags(folder, leaves, reporter=TerminalReporter()), as_json)


@tags_app.command()
def undo(folder: CorpusFolder, as_json: AsJson = False) -> None:
    """Take back the last edit, made by a command or by hand."""
    _print_tags(structurer.undo_edit(folder, reporter=TerminalReporter()), as_json)


def _print_tags(corpus: "structurer.Corpus", as_json: bool) -> None:
    tree = corpus.tree
    if as_json:
        print_json([{"id": t.id, "name": t.name, "path": tree.path(t), "leaf": not t.children} for t in tree.tags])
    else:
        print(tree)
