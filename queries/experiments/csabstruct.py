"""Turn CSAbstruct's published files into a Structurer input, and its annotators' labels into qrels.

    python csabstruct.py UPSTREAM_FOLDER OUT_FOLDER

UPSTREAM_FOLDER is data/CSAbstruct of github.com/allenai/sequential_sentence_classification (Apache-2.0).
OUT_FOLDER gets csabstruct.jsonl, and a csabstruct.qrels that equals the one beside this script.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from structurer.evaluation.topics import qrels_lines, read_topics
from structurer.text.words import words_of

SPLITS = ("train", "dev", "test")


def abstracts(upstream: Path) -> Iterator[dict]:
    """An id is the file and the line, as the published `abstract_id` is not unique."""
    for split in SPLITS:
        with (upstream / f"{split}.jsonl").open(encoding="utf-8") as lines:
            for number, record in enumerate(map(json.loads, lines), start=1):
                spans, start = [], 0
                for sentence, label in zip(record["sentences"], record["labels"], strict=True):
                    spans.append([start, start + len(sentence), label])
                    start += len(sentence) + 1
                yield {"id": f"{split}-{number:04}", "text": " ".join(record["sentences"]), "spans": spans}


def qrels(records: list[dict]) -> Iterator[str]:
    """Every abstract that holds a topic's keyword is judged: relevant if a sentence of the topic's field does."""
    labelled = {
        record["id"]: [(label, set(words_of(record["text"][start:end]))) for start, end, label in record["spans"]]
        for record in records
    }
    for topic in read_topics(Path(__file__).with_suffix(".ini")):
        labels = {id_: [label for label, words in own if topic.keywords in words] for id_, own in labelled.items()}
        yield from qrels_lines(topic.id, {id_: topic.true_field in own for id_, own in labels.items() if own})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("upstream", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    try:
        records = list(abstracts(arguments.upstream))
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, lines in (("csabstruct.jsonl", map(json.dumps, records)), ("csabstruct.qrels", qrels(records))):
        (arguments.out / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    main()
