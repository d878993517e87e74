"""Builds of synthetic job ads, in which "Nice to have" holds the very words of "Requirements"."""

import random
import re

import pytest

import structurer
from structurer import Document, Guide, GuideTag
from structurer.corpus.model_file import load_model
from structurer.evaluation.true_fields import TrueFields
from structurer.tags.partitions import HEADINGS
from structurer.text.document import Span

SKILLS = "Experience with|Knowledge of|A degree in|Fluency in", "SQL|statistics|German|accounting|physics|law|Python"
PHRASES = {
    "intro": ("We are a firm that makes|Our founders love|Since 1990 we have sold", "bikes|boats|shoes|lamps|tiles"),
    "duties": (
        "You will plan|You will review|You will lead|You will write",
        "budgets|meetings|reports|audits",
    ),
    "required": SKILLS,
    "wished": SKILLS,
    "benefits": ("Enjoy free|Get paid|Receive generous", "lunches|holidays|insurance|training|gym visits|pension"),
}
SYNONYMS = {
    "duties": ["Responsibilities", "Responsibilities", "What you'll do"],
    "required": ["Requirements", "Requirements", "Qualifications"],
    "wished": ["Nice to have", "Nice to have", "Bonus points"],
    "benefits": ["Benefits", "Benefits", "What we offer"],
}
NAMES = {"duties": "responsibilities", "required": "requirements", "wished": "nice-to-have", "benefits": "benefits"}
ENDINGS = [
    f"{first} {second}"
    for first in ("in", "for", "near", "with")
    for second in ["Rome", "Oslo", "Lima", "Bern", "Kyiv"]
]


def ads(count=120, headed_share=1.0, section="{heading}\n{text}\n\n", synonyms=SYNONYMS):
    chance = random.Random(0)
    for number in range(count):
        text, spans, is_headed = "", [], chance.random() < headed_share
        for field, (starts, objects) in PHRASES.items():
            if field == "wished" and chance.random() < 0.4:
                continue
            choices = starts.split("|"), objects.split("|"), ENDINGS
            own = " ".join(" ".join(map(chance.choice, choices)) + "." for _ in range(chance.randint(2, 4)))
            if is_headed and field in synonyms:
                own = section.format(heading=chance.choice(synonyms[field]), text=own)
            else:
                own += "\n\n" if is_headed else " "
            spans.append(Span(len(text), len(text) + len(own), field))
            text += own
        yield Document(f"ad{number}", text, true_fields=tuple(spans))


@pytest.fixture
def build(tmp_path):
    return lambda documents, **options: structurer.build(documents, tmp_path / "out", **{"rungs": 5, **options})


@pytest.fixture(scope="module")
def headed(tmp_path_factory):
    return structurer.build(ads(), tmp_path_factory.mktemp("ads"), rungs=5)


def recall(corpus, field, tag):
    truth = TrueFields.of(corpus)
    words = truth.confusion(corpus.leaves, len(corpus.tree.leaves))[:, truth.names.index(field)]
    return words[corpus.tree.leaf_numbers(corpus.tree.find(tag))].sum() / words.sum()


def headings_by_leaf(corpus):
    known = corpus.card.partitions.headings
    return {
        leaf.name: {known[number - 1] for partition, number in leaf.clusters if partition == HEADINGS}
        for leaf in corpus.tree.leaves
    }


def tagged(corpus, text, out):
    """The leaf of each chunk of a new text."""
    applied = structurer.apply(corpus, [text], out).corpus
    bounds, leaves = applied.chunks.bounds.tolist(), applied.tree.leaves
    return {text[start:end]: leaves[leaf].name for (start, end), leaf in zip(bounds, applied.leaves, strict=True)}


def test_synonyms_join_and_headings_that_stand_side_by_side_do_not(headed):
    found = headings_by_leaf(headed)
    assert {name: found[name] for name in NAMES.values()} == {NAMES[field]: set(SYNONYMS[field]) for field in NAMES}
    assert [recall(headed, field, name) for field, name in NAMES.items()] == [1, 1, 1, 1]


def test_a_field_that_no_heading_names_is_induced(headed):
    first, *others = headed.tree.roots
    assert all(not headings_by_leaf(headed)[leaf.name] for leaf in first.leaves)
    assert recall(headed, "intro", first.name) > 0.95
    assert sum(len(tag.leaves) for tag in others) == 4


def test_a_preamble_gets_the_field_that_other_texts_give_a_heading(build):
    named = list(ads(40, synonyms={**SYNONYMS, "intro": ["About us"]}))
    corpus = build([*named, *list(ads(200))[40:]])
    assert recall(corpus, "intro", "about-us") > 0.95


def test_texts_that_are_only_headings_are_refused(build):
    texts = [f"# Rooms\n# Meals\n# Inn {name}\n# Rooms at {name}" for name in ENDINGS]
    with pytest.raises(structurer.StructurerError, match="only headings"):
        build(texts)


def test_texts_with_no_headings_get_the_same_tags(build):
    corpus = build(ads(200, headed_share=0.25))
    assert recall(corpus, "duties", "responsibilities") > 0.95
    assert recall(corpus, "benefits", "benefits") > 0.95
    assert recall(corpus, "required", "requirements") > 0.7


def test_new_texts_follow_known_headings_and_unknown_ones_go_by_their_text_and_words(headed, tmp_path):
    text = (
        "BONUS POINTS:\nFluency in law.\n\nPERKS:\nEnjoy free lunches. Hats. Get paid holidays.\n\n"
        "ALSO NICE TO HAVE:\nA degree in physics.\n\nQUALIFICATIONS:\nYou will plan budgets."
    )
    leaves = tagged(headed, text, tmp_path)
    assert leaves["Fluency in law."] == leaves["A degree in physics."] == "nice-to-have"
    assert leaves["PERKS:"] == leaves["Hats."] == "benefits"
    assert leaves["You will plan budgets."] == "requirements"


def test_each_chunk_is_in_a_field_or_under_a_heading(headed):
    columns = list(headed.card.partitions.sizes)
    in_field, under_heading = (headed.chunks.clusters[:, columns.index(name)] > 0 for name in "FH")
    assert (in_field != under_heading).all()
    assert headed.chunks.is_heading.sum() == sum(len(ad.true_fields) - 1 for ad in ads())


def test_inner_headings_nest(build):
    def nested(ad):
        text = re.sub("(?m)^(Responsibilities|What you'll do|Benefits|What we offer)$", r"# \1", ad.text)
        text = re.sub("(?m)^(Requirements|Qualifications)$", r"# Your profile\n## \1", text)
        return re.sub("(?m)^(Nice to have|Bonus points)$", r"## \1", text)

    tree = build(map(nested, ads())).tree
    assert [leaf.name for leaf in tree.find("your-profile").children] == ["requirements", "nice-to-have"]


@pytest.mark.parametrize("options", [{"headings": "off"}, {"method": "paper"}])
def test_headings_can_be_left_unused(build, options):
    corpus = build(ads(60), **options)
    assert not corpus.card.partitions.headings
    assert not corpus.chunks.is_heading.any()


@pytest.mark.parametrize("tags", [2, 4, 8])
def test_the_number_of_tags_is_as_asked(build, tags):
    corpus = build(ads(), tags=tags)
    assert len(corpus.tree.leaves) == len(set(corpus.leaves.tolist())) == tags
    assert corpus.card.partitions.headings


def test_a_guide_claims_headings_by_list_name_or_seed(build):
    tags = (
        GuideTag("work", headings=("what you'll do",)),
        GuideTag("skills", headings=("Requirements", "Nice to have")),
        GuideTag("extras", seeds=("bonus points",)),
        GuideTag("benefits"),
    )
    corpus = build(ads(), guide=Guide(tags, leaves_room=True))
    found = headings_by_leaf(corpus)
    assert found["work"] == set(SYNONYMS["duties"])
    assert found["skills"] >= {"Requirements", "Qualifications", "Nice to have"}
    assert found["extras"] == {"Bonus points"}
    assert recall(corpus, "benefits", "benefits") == 1
    assert recall(corpus, "intro", corpus.tree.leaves[4].name) > 0.3


def test_a_guide_gives_whole_sections_by_seeds_and_can_divide_one(build):
    seeds = {"firm": ("founders", "firm"), "work": ("plan", "review"), "skills": ("degree", "fluency")}
    seeds |= {"perks": ("lunches", "holidays", "generous", "enjoy"), "health": ("insurance", "gym")}
    corpus = build(ads(), guide=Guide(tuple(GuideTag(name, own) for name, own in seeds.items())))
    assert [leaf.name for leaf in corpus.tree.leaves] == list(seeds)
    assert recall(corpus, "duties", "work") == recall(corpus, "wished", "skills") == 1
    assert recall(corpus, "intro", "firm") > 0.9
    assert 0.15 < recall(corpus, "benefits", "health") < 0.6


def test_a_listed_heading_counts_even_as_a_lone_label(build):
    documents = ads(section="{heading}: {text} ", synonyms={"benefits": ["Perks"]})
    corpus = build(documents, guide=Guide((GuideTag("pay", headings=("Perks",)),), leaves_room=True))
    assert recall(corpus, "benefits", "pay") == 1
    assert recall(corpus, "duties", "pay") < 0.05


def test_a_heading_that_the_texts_lack_is_reported(build, notes):
    build(ads(60), guide=Guide((GuideTag("pay", headings=("Salary",)), GuideTag("benefits"))), reporter=notes)
    assert "The heading 'Salary' of pay was not found" in notes.text


def test_removing_its_texts_forgets_a_heading(build, tmp_path):
    documents = list(ads())
    private = [
        Document(f"p{n}", f"{ad.text}Ask Quillfeather\nGet paid for it {n}.") for n, ad in enumerate(documents[:4])
    ]
    corpus = build(documents + private)
    assert "Ask Quillfeather" in corpus.card.partitions.headings
    left = structurer.remove(corpus, [document.id for document in private])
    assert "Requirements" in load_model(left.generation).partitions.headings
    files = [path for path in left.folder.path.rglob("*") if path.is_file()]
    assert not [path.name for path in files if b"quillfeather" in path.read_bytes().lower()]


@pytest.mark.parametrize("layout", ["{labels}\n\n{text}", "{labels}\n{text}", "{text}\n\n{labels}"])
def test_a_block_of_labels_with_few_values_gives_a_tag_each_and_leaves_the_prose_its_own(build, layout):
    chance, values = random.Random(0), {"Town": ["Leeds", "York"], "Pay": ["40k", "55k"], "Type": ["Part time", "Temp"]}
    texts = [
        layout.format(labels="\n".join(f"{key}: {chance.choice(own)}" for key, own in values.items()), text=ad.text)
        for ad in ads(headed_share=0)
    ]
    corpus = build(texts)
    for row in corpus.to_dicts(wide=True):
        assert all(row[key.lower()] in own for key, own in values.items())
    assert len(corpus.tree.leaves) >= len(values) + 3
