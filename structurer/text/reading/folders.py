"""Folders and single files, where each file is one document."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from structurer.errors import StructurerError
from structurer.text.document import Document
from structurer.text.reading.ids import Ids
from structurer.text.reading.limits import MAX_TEXT_CHARACTERS, too_long
from structurer.text.reading.prose_files import PROSE_READERS
from structurer.text.reading.source import Options, failures_named, listed
from structurer.text.reading.values import printable

CORPUS_MARK = "structurer.json"


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    with failures_named(printable(str(folder)), "a folder"):
        if (real := folder.resolve()) in above:  # A link back up the tree.
            return
        for path in sorted(folder.iterdir(), key=lambda path: path.name):
            if path.name.startswith((".", "~$")):
                continue
            if not path.is_dir():
                yield path
            elif not (path / CORPUS_MARK).exists():
                yield from _walk(path, above | {real})


def folder_documents(folder: Path, options: Options, ids: Ids) -> Iterator[Document]:
    name = printable(str(folder))
    if (folder / CORPUS_MARK).exists():
        raise StructurerError(f"{name}: this is a corpus folder, not a folder of texts.")
    files, skipped = [], []
    for path in _walk(folder):
        if path.suffix.lower() in PROSE_READERS and path.is_file():
            files.append(path)
        else:
            skipped.append(path.relative_to(folder).as_posix())
    rule = f"A folder is read for {', '.join(PROSE_READERS)}; name tables and JSON files one by one."
    if not files:
        raise StructurerError(f"{name}: no file to read{' among ' * bool(skipped)}{listed(skipped, 5)}. {rule}")
    if skipped:
        options.note(f"{name}: skipped {listed(skipped, 5)}. {rule}")
    yield from file_documents(files, folder, options, ids)


def file_documents(files: Sequence[Path], root: Path, options: Options, ids: Ids) -> Iterator[Document]:
    stems = [path.relative_to(root).with_suffix("").as_posix() for path in files]
    uses = Counter(stems)
    remarks: list[str] = []
    remarked: defaultdict[str, list[str]] = defaultdict(list)
    collecting = replace(options, note=remarks.append)
    ids.begin(lambda number: printable(str(files[number])))
    for number, (path, stem) in enumerate(zip(files, stems, strict=True)):
        name = printable(str(path))
        with failures_named(name, "a file"), path.open("rb") as stream:
            text = PROSE_READERS[path.suffix.lower()](name, stream, collecting)
        while remarks:
            remarked[remarks.pop().removeprefix(name)].append(name)
        if len(text) > MAX_TEXT_CHARACTERS:
            raise too_long(name, "the text", MAX_TEXT_CHARACTERS)
        yield Document(ids.invent(printable(stem if uses[stem] == 1 else stem + path.suffix), number), text)
    for remark, names in remarked.items():  # One note for a thousand scans.
        more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
        options.note(", ".join(names[:5]) + more + remark)
