import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import structurer
from structurer import StructurerError
from structurer.api.demo import tag_of_field
from structurer.api.edit import merge_tags, rename_tag
from structurer.api.evaluate import evaluate_search, evaluate_tags, shipped_topics
from structurer.api.judge import SearchJudging, TagJudging
from structurer.api.reshape import split_tag
from structurer.evaluation.judgements import judged_passages, search_judgements, tag_judgements
from structurer.evaluation.tag_test import quotas
from structurer.render.evaluation import tags_report


def leaf_at(corpus, id_, start):
    [(_, chunks)] = corpus.tagged(np.array([corpus.store.numbers([id_])[id_]]))
    return next(chunk.path[-1] for chunk in chunks if chunk.start == start)


def judge_all(corpus, label_of, judge="first", size=20):
    """`label_of` gets the system's leaf and the number of the question."""
    judging, leaves = TagJudging(corpus, judge, size=size), []
    while question := judging.next():
        leaves.append(leaf_at(corpus, question.id, question.start))
        judging.record(question.id, question.start, question.end, label_of(leaves[-1], question.done))
    return leaves


def test_quotas_round_by_largest_remainder():
    assert quotas(np.array([55, 0, 26, 19]), 10).tolist() == [5, 0, 3, 2]


def test_the_sample_is_proportional_and_mixed(own_leaflets):
    leaves = judge_all(own_leaflets, lambda leaf, _: leaf, size=102)
    shares = np.bincount(own_leaflets.leaves) / len(own_leaflets.leaves)
    assert len(leaves) == 102
    for leaf, share in zip(own_leaflets.tree.leaves, shares, strict=True):
        assert abs(leaves.count(leaf.name) - 102 * share) < 1
    assert len(set(leaves[:20])) > 2
    result = evaluate_tags(own_leaflets)
    assert (result.judged_by, result.accuracy, result.nmi) == ("first (102 judged)", 1, pytest.approx(1))
    assert evaluate_tags(own_leaflets, true_fields=True).unit == "words"


def test_headings_are_not_asked_about(tmp_path, documents):
    def headed(document):
        return " ".join(
            f"{label.title()}:\n{document.text[start:end]}\n\n" for start, end, label in document.true_fields
        )

    corpus = structurer.build([structurer.Document(d.id, headed(d)) for d in documents[:100]], tmp_path)
    assert corpus.chunks.is_heading.mean() > 0.2
    judging, passages = TagJudging(corpus, "first", size=30), []
    while question := judging.next():
        passages.append(question.text[question.start : question.end])
        judging.record(question.id, question.start, question.end, None)
    assert (len(passages), [passage for passage in passages if passage.endswith(":")]) == (30, [])


def test_a_confusion_of_siblings_leaves_their_parent_right(own_leaflets):
    parent = next(tag for tag in own_leaflets.tree.tags if len(tag.leaves) > 1)
    one, other = (leaf.name for leaf in parent.leaves[:2])
    counts = Counter(judge_all(own_leaflets, lambda leaf, _: one if leaf == other else leaf))
    rows = {score.name.rpartition("/")[2]: score for score in evaluate_tags(own_leaflets).tags}
    assert (rows[one].precision, rows[one].recall) == (1, counts[one] / (counts[one] + counts[other]))
    assert (rows[other].precision, rows[other].recall) == (0, None)
    assert (rows[parent.name].precision, rows[parent.name].recall) == (1, 1)
    assert evaluate_tags(merge_tags(own_leaflets, [one, other], "both")).accuracy == 1


def test_answers_that_name_a_tag_since_split_are_asked_again(own_leaflets):
    name = tag_of_field(own_leaflets, "basic")
    asked = judge_all(own_leaflets, lambda leaf, _: leaf).count(name)
    corpus = split_tag(own_leaflets, name)

    def figures():
        rows = {score.name.rpartition("/")[2]: score.f1 for score in evaluate_tags(corpus).tags}
        return [rows[tag.name] for tag in corpus.find_tag(name).walk()]

    assert figures() == [1, None, None]
    with pytest.raises(StructurerError, match="is a parent"):
        TagJudging(corpus, "first").record("synthetic-0001", 0, 1, name)
    assert len(judge_all(corpus, lambda leaf, _: leaf)) == asked
    assert figures()[0] == max(filter(None, figures()[1:])) == 1


def f1_of_leaves(corpus):
    scores = {score.name.rpartition("/")[2]: score.f1 for score in evaluate_tags(corpus).tags}
    return {leaf.name: scores[leaf.name] for leaf in corpus.tree.leaves}


def test_answers_given_during_a_merge_are_asked_again_once_it_is_undone(folder):
    asked = judge_all(merge_tags(folder, ["a", "c"]), lambda leaf, _: leaf).count("a")
    corpus = structurer.undo_edit(folder)
    assert f1_of_leaves(corpus) == {"a": None, "b": 1, "c": None, "d": 1}
    assert (evaluate_tags(corpus).accuracy, evaluate_tags(corpus).labels[0]) == (1, "a or c")
    assert {passage.label for passage in judged_passages(folder)} == {"b", "d"}
    assert len(judge_all(corpus, lambda leaf, _: leaf)) == asked
    assert f1_of_leaves(corpus) == dict.fromkeys("abcd", 1)


def test_a_leaf_that_the_judge_could_not_choose_is_not_counted_wrong(folder):
    judge_all(merge_tags(folder, ["a", "c"]), lambda leaf, _: leaf)
    # With no record of the merge, c is as new as a leaf that a rebuild finds.
    file = tag_judgements(folder)
    file.save([replace(answer, merged=()) for answer in file.read()])
    corpus = structurer.undo_edit(folder)
    assert f1_of_leaves(corpus)["c"] is None
    assert {*judge_all(corpus, lambda leaf, _: leaf)} == {"c"}
    assert f1_of_leaves(corpus)["c"] == 1


def test_a_name_that_an_undone_split_proposed_stays_the_judges_own_label(folder):
    name = split_tag(folder, "a").find_tag("a").leaves[0].name
    corpus = structurer.undo_edit(folder)
    judge_all(corpus, lambda leaf, _: name if leaf == "b" else leaf)
    for _ in range(2):
        assert evaluate_tags(folder).labels == ["a", "c", "d", name]
        split_tag(folder, "a")
        structurer.undo_edit(folder)


def test_an_answer_follows_a_tag_that_is_renamed_while_its_question_is_on_show(folder):
    question = TagJudging(folder, "first").next()
    rename_tag(folder, "a", "fares")
    assert TagJudging(folder, "first").record(question.id, question.start, question.end, "a").label == "fares"


def test_a_second_answer_replaces_the_first_and_undo_brings_the_question_back(folder):
    judging = TagJudging(folder, "Cat")
    question = judging.next()
    for judge, label in (("Cat", "a"), (" cAT", "b")):
        TagJudging(folder, judge).record(question.id, question.start, question.end, label)
    assert [(answer.judge, answer.label) for answer in judging.file.read()] == [("Cat", "b")]
    assert evaluate_tags(folder, judge="cat").judged_by == "Cat (1 judged)"
    assert judging.undo().summary.startswith(f"b for {question.id}")
    assert (judging.next(), judging.undo()) == (question, None)


def test_undo_among_all_topics_asks_the_question_that_it_took_back(own_leaflets):
    one = SearchJudging(own_leaflets, "leaflets", "cat", only=["golf"])
    question = one.next()
    for relevant in (True, False):
        one.record(question.topic, question.id, relevant)
    every = SearchJudging(own_leaflets, "leaflets", "CAT")
    assert every.next().topic != "golf"
    assert every.undo().summary == f"{question.id} is not relevant to golf"
    assert (every.next().topic, every.next().id, every.file.read()) == ("golf", question.id, [])


def test_two_judges_give_the_same_figures_in_either_order(folder):
    corpus, file = structurer.open_corpus(folder), tag_judgements(folder)
    first = judge_all(corpus, lambda leaf, _: leaf, "first")
    judge_all(corpus, lambda leaf, number: None if number % 2 else leaf, "second")
    result = evaluate_tags(corpus)
    file.path.write_text("".join(reversed(file.path.read_text().splitlines(keepends=True))))
    assert evaluate_tags(corpus) == result
    assert [(each.judge, each.figures["accuracy"]) for each in result.judges] == [("first", 1), ("second", 0.5)]
    assert 0.5 < result.accuracy < 1
    [pair] = result.agreement
    second = ["none" if number % 2 else leaf for number, leaf in enumerate(first)]
    assert (pair.both_judged, pair.same, pair.kappa) == (20, 0.5, pytest.approx(cohen_kappa_score(first, second)))
    assert [sheet.title for sheet in tags_report(result).sheets][-2:] == ["Each judge alone", "Agreement"]


def test_own_labels_and_none(own_leaflets):
    judge_all(own_leaflets, lambda leaf, n: None if n == 0 else f"My {leaf}" if n < 10 else f"my  {leaf.upper()}")
    result = evaluate_tags(own_leaflets)
    assert (result.accuracy, len(result.labels), result.labels[-1]) == (19 / 20, 5, "(none)")
    assert len(TagJudging(own_leaflets, "second").next().choices) == 8
    assert len(judged_passages(own_leaflets.folder.path)) == 19


def test_the_majority_of_judges_counts(own_leaflets):
    for judge in ("first", "second", "third"):
        judge_all(own_leaflets, lambda leaf, _, judge=judge: None if judge == "third" else leaf, judge, size=4)
    result = evaluate_tags(own_leaflets)
    assert (result.accuracy, evaluate_tags(own_leaflets, judge="third").accuracy) == (1, 0)
    assert "judges differ: 4" in result.notes[0]


def test_judgements_outlive_a_rename_and_a_rebuild_but_not_their_text(own_leaflets):
    folder, tag = own_leaflets.folder.path, tag_of_field(own_leaflets, "basic")
    judge_all(own_leaflets, lambda leaf, _: leaf)
    assert evaluate_tags(rename_tag(own_leaflets, tag, "fares")).accuracy == 1
    assert "fares" in {passage.label for passage in judged_passages(folder)}
    changed = judged_passages(folder)[0].id
    documents = [replace(d, text="New. " + d.text) if d.id == changed else d for d in own_leaflets.store.documents()]
    result = evaluate_tags(structurer.build(documents[::-1], folder, tags=4, rungs=4, seed=1))
    assert result.accuracy > 0.9
    assert (result.judged_by, result.notes[0][-2:]) == ("first (19 judged)", "1.")
    assert len(judged_passages(folder, {d.id: d.text for d in documents}.get)) == 19


def test_judged_passages_need_no_corpus(tmp_path):
    assert judged_passages(tmp_path) == []
    (tmp_path / "judgements").mkdir()
    tag_judgements(tmp_path).path.write_text('{"id": "a", "start": 0, "end": 4, "label": "x", "judge": "j"}')
    assert judged_passages(tmp_path) == [("a", 0, 4, "x")]


def test_a_torn_last_line_loses_nothing_else_and_other_damage_is_named(own_leaflets):
    judge_all(own_leaflets, lambda leaf, _: leaf, size=3)
    file = tag_judgements(own_leaflets.folder.path)
    whole = file.path.read_text()
    file.path.write_text(whole[:-30])
    assert len(file.read()) == 2
    judge_all(own_leaflets, lambda leaf, _: leaf, size=3)
    assert len([*map(json.loads, file.path.read_text().splitlines())]) == 3
    for damage in ('{"id": "a\n', '{"id": 7}\n', "[]\n", whole.replace('"start": ', '"start": true, "x": ', 1)):
        file.path.write_text(damage + whole)
        with pytest.raises(StructurerError, match="line 1, is not a judgement"):
            TagJudging(own_leaflets, "first").undo()
        assert file.path.read_text() == damage + whole


@pytest.mark.parametrize(
    "answer", [("nobody", 0, 1, "x"), ("synthetic-0001", 5, 9999, "x"), ("synthetic-0001", 0, 1, " ")]
)
def test_a_bad_answer_is_not_saved(own_leaflets, answer):
    judging = TagJudging(own_leaflets, "first")
    with pytest.raises(StructurerError):
        judging.record(*answer)
    assert judging.file.read() == []


def test_two_judges_at_once_while_the_folder_is_locked(own_leaflets):
    command = [sys.executable, "-m", "structurer", "judge", "tags", own_leaflets.folder.path, "--size", "40", "--judge"]
    with own_leaflets.folder.writing():
        judges = [subprocess.Popen([*command, name], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) for name in "ab"]
        for process in judges:
            process.stdin.write(b"1" * 40)
            process.stdin.close()
        assert [process.wait(60) for process in judges] == [0, 0]
    assert Counter(answer.judge for answer in tag_judgements(own_leaflets.folder.path).read()) == {"a": 40, "b": 40}


def test_a_pool_is_judged_blind_and_answers_replace_the_qrels(own_leaflets, tmp_path):
    judging, ids = SearchJudging(own_leaflets, "leaflets", "first", only=["golf"]), []
    assert SearchJudging(own_leaflets, "leaflets", "first", unjudged=True).next() is None
    while question := judging.next():
        assert "golf" in [question.text[start:end].lower() for start, end in question.highlights]
        ids.append(json.loads(json.dumps(asdict(question)))["id"])
        judging.record(question.topic, question.id, True)
    hits = structurer.search(own_leaflets, "golf").ids
    assert sorted(ids) == sorted(hits)
    assert ids not in (hits, sorted(hits))

    def golf(topics="leaflets", **options):
        result = evaluate_search(own_leaflets, topics, **options)
        return next(topic for topic in result.topics if topic.id == "golf").keyword_only.precision

    assert golf() == golf(judge="first") == 1
    assert golf(qrels=shipped_topics()["leaflets"].with_suffix(".qrels")) < 0.6
    (tmp_path / "other.ini").write_text("[golf]\nneed = Mini golf\nkeywords = golf\nfield = equipment")
    assert golf(tmp_path / "other.ini") is None


class Terminal:
    """The real command, on a pseudo-terminal."""

    def __init__(self, *arguments):
        self.ours, self.theirs = pty.openpty()
        command = [sys.executable, "-m", "structurer", "judge", *map(str, arguments), "--judge", "first"]
        self.process = subprocess.Popen(command, stdin=self.theirs, stdout=self.theirs, stderr=self.theirs)

    def press(self, keys, until="quit"):
        os.write(self.ours, keys.encode())
        shown = b""
        while until.encode() not in shown:
            assert select.select([self.ours], [], [], 30)[0], shown
            shown += os.read(self.ours, 65536)
        return shown.decode()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)


def test_one_key_each_with_undo_a_kill_and_resuming(own_leaflets):
    folder, leaves = own_leaflets.folder.path, own_leaflets.tree.leaves
    with Terminal("tags", folder, "--size", 4) as terminal:
        assert "1 of 4" in terminal.press("")
        second = terminal.press("2")
        assert "3 of 4" in terminal.press("\x1b[1;5A?\n0")
        assert terminal.press("u").endswith(second[second.index("2 of 4") :].rstrip() + "\r\n")
        terminal.press("+", until="Label: ")
        assert "détail" in terminal.press("détaix\x7fl\n")
    assert [answer.label for answer in tag_judgements(folder).read()] == [leaves[1].name, "détail"]
    with Terminal("tags", folder, "--size", 4) as terminal:
        assert "3 of 4" in terminal.press("")
        assert "Nothing is left" in terminal.press("50", until="evaluate tags")
        assert terminal.process.wait(30) == 0
        assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO
    assert [answer.label for answer in tag_judgements(folder).read()][2:] == ["détail", None]


@pytest.mark.parametrize("stop", ["q", "\x04", ""])
def test_hits_are_judged_at_a_terminal_with_no_tag_in_sight(own_leaflets, stop):
    folder = own_leaflets.folder.path
    with Terminal("search", folder, "lagoon", "--topics", "leaflets") as terminal:
        shown = terminal.press("")
        assert "»lagoon«" in shown
        assert f"<{tag_of_field(own_leaflets, 'environment')}>" not in shown
        terminal.press("wYnyu", until="taken back")
        if not stop:
            terminal.process.send_signal(signal.SIGINT)
        assert " judged; the same command resumes" in terminal.press(stop, until="evaluate search")
        assert terminal.process.wait(30) == 0
    assert [answer.relevant for answer in search_judgements(folder).read()] == [True, False]
