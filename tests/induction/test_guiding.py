import json

import pytest

import structurer
from structurer import StructurerError
from structurer.api.leaflets import synthetic_leaflets
from structurer.evaluation.true_fields import TrueFields
from structurer.tags.guide import Guide, GuideTag, read_guide

DOCUMENTS = [leaflet.document for leaflet in synthetic_leaflets(200)]
NESTED = """\
# What a leaflet says
place:
  environment: beach, views, located
  equipment: room*, sauna, "The hotel has a bar and a lift."  # and so on
rates
  basic: flights, airport taxes
  options: optional, supplement, zzyzx
"""


@pytest.fixture
def guided(tmp_path, notes):
    def build(text, **options):
        (tmp_path / "guide.txt").write_text(text, encoding="utf-8")
        corpus = structurer.build(
            DOCUMENTS, tmp_path / "out", guide=tmp_path / "guide.txt", reporter=notes, **{"rungs": 6, **options}
        )
        return corpus, notes.text

    return build


def paths(corpus):
    return [corpus.tree.path(leaf) for leaf in corpus.tree.leaves]


def plain_accuracy(corpus):
    truth = TrueFields.of(corpus)
    confusion = truth.confusion(corpus.leaves, len(corpus.tree.leaves))
    named = [(row, truth.names.index(t.name)) for row, t in enumerate(corpus.tree.leaves) if t.name in truth.names]
    return sum(confusion[cell] for cell in named) / confusion.sum()


@pytest.mark.parametrize("method", ["context", "paper"])
def test_tags_carry_the_guides_names_and_nesting(guided, method):
    corpus, notes = guided(NESTED, method=method)
    assert paths(corpus) == ["place/environment", "place/equipment", "rates/basic", "rates/options"]
    assert plain_accuracy(corpus) > (0.9 if method == "context" else 0.75)
    assert notes == "The seed 'zzyzx' of options never occurs in the texts that were fitted.\n"


def test_examples_alone_are_enough(guided):
    corpus, _ = guided(
        'environment: "It lies a short walk from the beach.", "Views over the hills."\n'
        'equipment: "All rooms have a balcony."\n'
        'basic: "The price includes flights.", "Departures every week."\n'
        'options: "Optional boat trip on request."\n'
    )
    assert plain_accuracy(corpus) > 0.85


@pytest.mark.parametrize(("room", "options"), [("...\n", {}), ("", {"tags": 4})])
def test_a_guide_may_leave_room(guided, room, options):
    corpus, _ = guided(f"environment: beach, views\nequipment: rooms, sauna\n{room}", **options)
    stands_for = TrueFields.of(corpus).tags_of_field
    assert paths(corpus)[:2] == ["environment", "equipment"]
    assert len(paths(corpus)) == options.get("tags", len(paths(corpus)))
    assert stands_for["basic"]
    assert stands_for["options"]
    assert "environment" in stands_for["environment"]


def test_judgements_serve_as_examples(guided, tmp_path):
    structurer.build(DOCUMENTS, tmp_path / "out", rungs=3)
    answers = [
        {"id": document.id, "start": start, "end": end, "label": label, "judge": "the generator"}
        for document in DOCUMENTS[:6]
        for start, end, label in [*document.true_fields, (0, 1, "misc")]
    ]
    (tmp_path / "out" / "judgements").mkdir()
    (tmp_path / "out" / "judgements" / "tags.jsonl").write_text("".join(json.dumps(a) + "\n" for a in answers))
    corpus, notes = guided("environment\nequipment\nbasic\noptions\n")
    assert plain_accuracy(corpus) > 0.9
    assert f"{len(answers) - 6} judgements serve as examples" in notes
    assert "not used: misc (6)" in notes


def test_guided_tags_can_be_edited_applied_and_built_again(guided, tmp_path):
    corpus, _ = guided(NESTED)
    structurer.rename_tag(corpus.folder.path, "basic", "package")
    edited = structurer.split_tag(corpus.folder.path, "equipment")
    applied = structurer.apply(edited, DOCUMENTS, tmp_path / "applied").corpus
    assert list(applied.tagged()) == list(edited.tagged())
    assert paths(guided(NESTED)[0]) == paths(edited)
    assert "costs/options" in paths(guided(NESTED.replace("rates", "costs"))[0])
    assert len(structurer.recut_tags(corpus.folder.path, 3).tree.leaves) >= 3


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a: zzyzx\nb", {}, "Nothing in the guide matches.*zzyzx"),
        ("a: beach", {}, "lists one tag"),
        (NESTED, {"tags": 3}, "`tags` cannot be 3"),
        ("# nothing", {}, "lists no tag"),
        ("a: x\nrates&program: y", {}, "line 2.*'rates-program'"),
        ("a: x\na: y", {}, "line 2.*already on line 1"),
        ("a: x\n  b: y", {}, "line 2.*only a leaf has seeds"),
        ("a\n    b\n  c", {}, "line 3.*lines up with no tag"),
        ("a\n  b: x\n  ...", {}, "line 3.*at the top only"),
        ('a: "open', {}, "line 1.*not closed"),
    ],
)
def test_a_guide_that_cannot_work_is_refused(guided, tmp_path, text, options, message):
    with pytest.raises(StructurerError, match=message):
        guided(text, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_guide_reads_the_same_however_it_is_saved_or_typed(tmp_path, encoding):
    text = "séjour :\r\n\t- équipements : [piscine; salle de sport], « Chambre #4, à l’étage. »\r\n\r\n…\r\n"
    (tmp_path / "guide.txt").write_bytes(text.encode(encoding))
    leaf = GuideTag("équipements", ("piscine", "salle de sport"), ("Chambre #4, à l’étage.",))
    assert read_guide(tmp_path / "guide.txt") == Guide((GuideTag("séjour", children=(leaf,)),), leaves_room=True)


@pytest.mark.parametrize(
    ("text", "seeds", "examples"),
    [
        ('---\na:\n  - bus\n  - "Note: a long ride."', ("bus",), ("Note: a long ride.",)),
        ("a: 'The bar, it's open.', ‘A b, c.’, 「駅に、近い」", (), ("The bar, it's open.", "A b, c.", "駅に、近い")),
        ("a：bus；tram، taxi\tcab / car", ("bus", "tram", "taxi", "cab", "car"), ()),
        ("a: #wifi, 1,000 euros, l'eau # remark", ("#wifi", "1,000 euros", "l'eau"), ()),
        ('a: "He said "hi" to me" "A second one too"', (), ('He said "hi" to me', "A second one too")),
        ('a: ["bus", "hot tub", ""], »Zug«', ("bus", "hot tub", "Zug"), ()),
        ("a: cafe\u0301", ("café",), ()),
    ],
)
def test_hints_as_people_type_them(tmp_path, text, seeds, examples):
    (tmp_path / "guide.txt").write_text(text, encoding="utf-8")
    assert read_guide(tmp_path / "guide.txt") == Guide((GuideTag("a", seeds, examples),))
