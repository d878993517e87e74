import json
import subprocess
import sys

import numpy as np
import pytest
from lxml import etree

import structurer
from structurer import StructurerError, merge_tags, move_tags, open_corpus, recut_tags, rename_tag, split_tag, undo_edit

EDITS = {
    "rename": lambda folder: rename_tag(folder, "a", "new"),
    "merge": lambda folder: merge_tags(folder, ["a", "d"]),
    "move": lambda folder: move_tags(folder, ["a", "d"], "new"),
    "split": lambda folder: split_tag(folder, "b", 3),
    "recut": lambda folder: recut_tags(folder, 2),
}


def chunks_in(corpus, name):
    return set(np.flatnonzero(np.isin(corpus.leaves, corpus.tree.leaf_numbers(corpus.find_tag(name)))).tolist())


def by_hand(folder, *pairs):
    text = (folder / "tags.txt").read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "tags.txt").write_text(text)


def write_tree(folder, body):
    (folder / "tags.txt").write_text(f"model = {open_corpus(folder).card.id}\n{body}")


def test_search_and_xml_follow_a_rename(folder, exported):
    before = open_corpus(folder)
    after = rename_tag(folder, "a", "côté")
    assert exported(after) == exported(before).replace(b"<a>", "<côté>".encode()).replace(b"</a>", "</côté>".encode())
    assert structurer.search(after, "the", tag="côté").ids == structurer.search(before, "the", tag="a").ids != []
    assert after.generation == before.generation


def test_a_merge_holds_both_and_answers_for_both(folder):
    before = open_corpus(folder)
    after = merge_tags(folder, ["d", "a"], "both")
    assert chunks_in(after, "both") == chunks_in(before, "a") | chunks_in(before, "d")
    assert after.find_tag("both").id == before.find_tag("d").id
    assert after.find_tag("a") == after.tag_by_id(before.find_tag("a").id) == after.find_tag("both")


def test_moves_make_and_drop_parents(folder):
    old_path = open_corpus(folder).tree.path(open_corpus(folder).find_tag("a"))
    move_tags(folder, ["a", "b", "c", "d"], "/")
    move_tags(folder, ["a", "d"], "x")
    corpus = move_tags(folder, ["b"], "x/y")
    assert [corpus.tree.path(tag) for tag in corpus.tree.tags] == ["c", "x", "x/a", "x/d", "x/y", "x/y/b"]
    assert corpus.find_tag(old_path).name == "a"


def test_a_split_divides_one_leaf_and_touches_no_other(folder):
    before = open_corpus(folder)
    after = split_tag(folder, "b", names=["big", "small"])
    assert chunks_in(after, "big") | chunks_in(after, "small") == chunks_in(after, "b") == chunks_in(before, "b")
    assert len(chunks_in(after, "big")) >= len(chunks_in(after, "small")) > 0
    assert all(chunks_in(after, name) == chunks_in(before, name) for name in "acd")
    assert (after.assignments(slice(None))[1] <= before.assignments(slice(None))[1]).all()


def test_a_split_finds_the_two_fields_that_were_merged(folder):
    before = open_corpus(folder)
    merge_tags(folder, ["a", "d"])
    after = split_tag(folder, "a", names=["one", "two"])
    for name in "ad":
        old = chunks_in(before, name)
        assert max(len(old & new) / len(old | new) for new in (chunks_in(after, "one"), chunks_in(after, "two"))) > 0.6


def test_a_recut_keeps_names_and_finds_them_again(folder, notes):
    before = open_corpus(folder)
    coarse = recut_tags(folder, 2, reporter=notes)
    assert len(coarse.tree.leaves) == structurer.describe(coarse).cut == 2
    assert "is now part of" in notes.text
    assert all(
        len(chunks_in(before, name) & chunks_in(coarse, name)) > len(chunks_in(before, name)) / 2 for name in "abcd"
    )
    assert len(recut_tags(folder, 6).tree.leaves) == 6
    again = recut_tags(folder, 4)
    assert {(leaf.id, leaf.name, leaf.clusters) for leaf in again.tree.leaves} == {
        (leaf.id, leaf.name, leaf.clusters) for leaf in before.tree.leaves
    }


def test_a_recut_makes_a_merged_leaf_a_parent(folder):
    merged = merge_tags(folder, ["a", "d"], "both")
    after = recut_tags(folder, 4)
    assert len(after.tree.leaves) == 4
    assert chunks_in(after, "both") == chunks_in(merged, "both")


@pytest.mark.parametrize("edit", EDITS)
def test_undo_restores_the_file_and_comments_survive(folder, exported, edit):
    by_hand(folder, "\nmodel", "# my head\nmodel")
    lines = (folder / "tags.txt").read_text().splitlines()
    marked = [f"# above {n}\n{line}  # beside {n}" if " id=" in line else line for n, line in enumerate(lines)]
    (folder / "tags.txt").write_text("\n".join([*marked, "# my tail"]))
    text, xml = (folder / "tags.txt").read_text(), exported(folder)
    edited = EDITS[edit](folder)
    assert exported(edited) != xml
    comments = [
        sorted(line[line.index("#") :] for line in each.splitlines() if "#" in line)
        for each in (text, (folder / "tags.txt").read_text())
    ]
    assert comments[0] == comments[1]
    undone = undo_edit(folder)
    assert ((folder / "tags.txt").read_text(), exported(undone)) == (text, xml)


def test_undo_goes_back_to_the_build_and_no_further(folder, built):
    for _ in "abcd":
        corpus = undo_edit(folder)
    assert corpus.tree == built.tree
    with pytest.raises(StructurerError, match="no edit to undo"):
        undo_edit(folder)


def test_ids_are_not_used_again_and_follow_an_undo(folder):
    parts = {leaf.id for leaf in split_tag(folder, "b").find_tag("b").children}
    undo_edit(folder)
    corpus = move_tags(folder, ["a"], "new")
    assert corpus.find_tag("new").id not in parts
    assert {corpus.tag_by_id(part).name for part in parts} == {"b"}


def test_hand_edits_keep_former_names_and_ids_and_can_be_undone(folder, notes):
    before = open_corpus(folder)
    a, b, c, d = before.tree.leaves
    lines = f"  first id={a.id} clusters={a.clusters[0]},{b.clusters[0]}\n  c id={c.id} clusters={c.clusters[0]}\n"
    write_tree(folder, f"mine\n{lines}d id={d.id} clusters={d.clusters[0]}")
    after = open_corpus(folder)
    assert after.find_tag("a") == after.find_tag("b") == after.tag_by_id(b.id) == after.find_tag("first")
    by_hand(
        folder,
        "mine\n",
        f"other\n  d id={d.id} clusters={d.clusters[0]}\nmine\n",
        f"\nd id={d.id} clusters={d.clusters[0]}",
        "",
    )
    assert open_corpus(folder).find_tag("mine").id == after.find_tag("mine").id
    assert undo_edit(folder, reporter=notes).tree == before.tree
    assert "mine" in (folder / "tags.old-1.txt").read_text()
    assert "tags.old-1.txt" in notes.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a&b clusters=P2.1\nc clusters=P2.2", "line 2: 'a&b' is not a valid XML name. Try 'a-b'"),
        ("doc clusters=P2.1,P2.2", "line 2: 'doc' is reserved"),
        ("a clusters=P2.1\na clusters=P2.2", "line 3: the name 'a' is already on line 2"),
        ("a clusters=P2.1\nb clusters=P2.1,P2.2", "line 3: cluster P2.1 is already on"),
        ("a clusters=P2.1", "cluster P2.2 stands in no leaf"),
        ("a clusters=P2.1,P2.3", "line 2: this corpus has no cluster 'P2.3'"),
        ("a clusters=P3.1\nb clusters=P2.1,P2.2", "line 2: P3.1 is not of rung P2"),
        ("a clusters=P2.1\n  b clusters=P2.2", "line 2: 'a' has clusters and children"),
        ("a clusters=P2.1,P2.2\nb", "line 3: 'b' is empty"),
        ("a\n    b clusters=P2.1\n  c clusters=P2.2", "line 4: 'c' lines up with no tag"),
        ("a id=x clusters=P2.1,P2.2", "line 2: an id is a whole number"),
        ("a id=1 cluster=P2.1,P2.2", "line 2: a line holds a name"),
        ("a clusters=P2.1 clusters=P2.2", "line 2: a line holds a name"),
        ("id=1 clusters=P2.1,P2.2", "line 2: a line holds a name"),
        ("".join(f"{' ' * n}t{n}\n" for n in range(2000)), "nested 120 deep"),
    ],
    ids=range(15),
)
def test_a_mistake_gets_its_line_and_cause_and_undo_mends_it(folder, body, message):
    tree = open_corpus(folder).tree
    write_tree(folder, body)
    with pytest.raises(StructurerError, match=f"(?s){message}.*tags undo"):
        open_corpus(folder)
    assert undo_edit(folder).tree == tree


def test_a_split_and_what_it_divides_cannot_both_stand(folder):
    cluster = open_corpus(folder).find_tag("b").clusters[0]
    split_tag(folder, "b")
    by_hand(folder, "clusters=S1.1", f"clusters=S1.1,{cluster}")
    with pytest.raises(StructurerError, match=f"already holds the chunks of {cluster}"):
        open_corpus(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_the_tag_file_as_editors_save_it(folder, encoding, newline):
    tree = rename_tag(folder, "a", "équipé").tree
    text = (folder / "tags.txt").read_text(encoding="utf-8").replace("  ", "\t").replace("\n", newline)
    (folder / "tags.txt").write_bytes(text.encode(encoding))
    assert open_corpus(folder).tree == tree


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda f: rename_tag(f, "a", "rates&program"), "Try 'rates-program'"),
        (lambda f: rename_tag(f, open_corpus(f).tree.leaves[0], "x"), "name or path, as text"),
        (lambda f: split_tag(f, "a", 2.0), "`parts` must be a whole number"),
        (lambda f: recut_tags(f, "3"), "`leaves` must be a whole number"),
        (lambda f: rename_tag(f, "a", ""), "not a valid XML name"),
        (lambda f: rename_tag(f, "a", "b"), "already a tag 'b'"),
        (lambda f: rename_tag(f, "nothing", "x"), "no tag 'nothing'"),
        (lambda f: merge_tags(f, ["a", "a"]), "two different tags"),
        (lambda f: merge_tags(f, ["a", "b"], "c"), "already a tag 'c'"),
        (lambda f: move_tags(f, ["a"], "b"), "'b' is a leaf"),
        (lambda f: move_tags(f, ["a"], "x/x"), "already a tag 'x'"),
        (lambda f: move_tags(f, [], "x"), "at least one"),
        (lambda f: split_tag(f, "a", 1), "between 2 and 100"),
        (lambda f: split_tag(f, "a", names=["x", "x"]), "already a tag 'x'"),
        (lambda f: recut_tags(f, 7), "from 2 to 6 tags, not 7"),
    ],
)
def test_a_refused_edit_changes_nothing(folder, edit, message):
    before = open_corpus(folder)
    with pytest.raises(StructurerError, match=message):
        edit(folder)
    assert before.is_current()


def test_a_snapshot_knows_when_it_is_stale_and_edits_start_from_the_folder(folder):
    stale = open_corpus(folder)
    assert stale.latest() is stale
    rename_tag(folder, "a", "x")
    assert not stale.is_current()
    assert stale.latest().version != stale.version
    assert [leaf.name for leaf in rename_tag(stale, "b", "y").tree.leaves] == ["x", "y", "c", "d"]


def test_renaming_loads_neither_numba_nor_scipy(folder):
    code = "import sys, structurer as s; s.rename_tag(sys.argv[1], 'a', 'x'); print({'numba','scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True).strip() == "set()"


def test_the_commands(folder, run):
    run("tags", "merge", folder, "a", "b", "--name", "ab")
    run("tags", "split", folder, "c", "--name", "c1", "--name", "c2")
    run("tags", "rename", folder, "d", "e")
    assert "Undone: rename d to e" in run("tags", "undo", folder).stderr
    run("tags", "move", folder, "ab", "c", "d", "all")
    paths = [tag["path"] for tag in json.loads(run("tags", "list", folder, "--json").stdout)]
    assert paths == ["all", "all/ab", "all/c", "all/c/c1", "all/c/c2", "all/d"]
    assert etree.fromstring(run("export", folder).stdout).xpath("count(//doc/all/c/c2/s)") > 0
    assert "cut at P4" in run("show", folder).stdout
    assert sum(tag["leaf"] for tag in json.loads(run("tags", "recut", folder, 5, "--json").stdout)) == 5
