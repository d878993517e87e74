"""The index, the scan and BaseX against the slow oracle, and against each other."""

import random
import unicodedata
from io import BytesIO

import pytest
from lxml import etree

import structurer
from structurer.api.query import open_engine, xpath
from structurer.query.basex.candidates import with_keywords
from structurer.query.search import Finder, parse_keywords
from structurer.query.stored import linked, stored_query
from structurer.query.xpath.has_words import has_words
from structurer.text.words import WORD, fold, fold_case, folded_text
from tests.query.support import WORDS, Oracle, require_basex

IMPORT = 'import module namespace words = "urn:structurer:words"; declare variable $texts external;'


class Queries:
    """Terms are cut from one document, so that most queries match something and few match everything."""

    def __init__(self, oracle, corpus):
        self.chance, self.tags = random.Random(1), [tag.name for tag in corpus.tree.tags]
        texts = ("".join(doc.itertext()).replace('"', " ").replace("*", " ") for doc in oracle.root)
        self.documents = [pieces for text in texts if (pieces := [*filter(WORD.search, text.split())])]

    def take(self, count):
        """Each as its text, its tree, and the options of the search."""
        for _ in range(count):
            tree = self.node(self.chance.choice(self.documents), self.chance.choice([0, 0, 1, 1, 2]))
            tags, not_in = (
                self.chance.sample(self.tags, self.chance.choice(sizes)) for sizes in ([0, 1, 2], [0, 0, 1])
            )
            yield self.written(tree), tree, {"tag": tags, "not_in": not_in, "exact": self.chance.random() < 0.2}

    def node(self, pieces, depth):
        chance = self.chance
        if depth == 0:
            start = chance.randrange(len(pieces))
            text = chance.choice([chance.choice(WORDS), *(" ".join(pieces[start : start + n]) for n in (1, 1, 2, 4))])
            return text[:-1] + "*" if chance.random() < 0.2 and text[-3:].isalpha() and len(text) > 3 else text
        parts = [self.node(pieces, chance.randrange(depth)) for _ in range(3)]
        return chance.choice(
            [
                ("all", parts[:2], []),
                ("all", parts[:1], parts[1:]),
                ("any", parts),
                ("in", chance.choice(self.tags), self.node(pieces, depth - 1)),
            ]
        )

    def written(self, node):
        if isinstance(node, str):
            is_bare = node[0].isalnum() and not set(node) & set(" ():") and self.chance.random() < 0.5
            return node if is_bare else f'"{node}"'
        if node[0] == "in":
            return f"{node[1]}:({self.written(node[2])})"
        parts = [self.written(part) for part in node[1]]
        if node[0] == "any":
            return f"({' OR '.join(parts)})"
        return f"({self.chance.choice([' ', ' AND ']).join(parts + [f'NOT {self.written(n)}' for n in node[2]])})"


@pytest.fixture
def queries(oracle, awkward):
    return Queries(oracle, awkward)


def as_in_xml(ids):
    return {id_.replace("\x01", " ") for id_ in ids}


@pytest.mark.slow
def test_generated_queries_equal_a_plain_scan(oracle, embedded, queries):
    check_generated(oracle, embedded, queries, 300)


@pytest.mark.slow
def test_generated_queries_equal_a_plain_scan_on_basex(oracle, basex, queries):
    check_generated(oracle, basex, queries, 40)


def check_generated(oracle, engine, queries, count):
    corpus, answered = engine.corpus, 0
    for query, tree, options in queries.take(count):
        found = structurer.search(corpus, query, **options, engine=engine).ids
        assert as_in_xml(found) == oracle.scan(tree, *options.values()), (query, options)
        assert found == structurer.search(corpus, query, **options).ids
        answered += bool(found)
    assert answered > count / 3


def test_each_hard_word(oracle, awkward):
    for word in WORDS:
        for exact in (False, True):
            expected = oracle.scan(word, exact=exact)
            assert set(structurer.search(awkward, f'"{word}"', exact=exact).ids) == expected != set(), word


@pytest.mark.slow
def test_each_hard_word_on_basex(awkward, basex):
    for word, exact in [*((word, False) for word in WORDS), ("côte", True), ("cote", True), ("cœur", True)]:
        found = structurer.search(awkward, f'"{word}"', exact=exact, engine=basex).ids
        assert found == structurer.search(awkward, f'"{word}"', exact=exact).ids != [], word


def test_the_spread_is_a_search_inside_each_tag(awkward, queries):
    tree = awkward.tree
    for query, _, options in queries.take(60):
        inside = {
            tree.path(t): len(structurer.search(awkward, query, tag=t.name, exact=options["exact"])) for t in tree.tags
        }
        assert structurer.search(awkward, query, **options).spread == inside, query


@pytest.mark.slow
def test_the_scan_agrees_with_the_index_on_every_kind_of_element(awkward, queries):
    structurer.export(awkward, xml := BytesIO())
    root = etree.fromstring(xml.getvalue())
    rows = {s: row for row, s in enumerate(root.iter("s"))}
    for query, _, options in queries.take(15):
        finder, tag = (
            Finder(awkward, parse_keywords(awkward, query)),
            awkward.find_tag([*options["tag"], queries.tags[0]][0]),
        )

        def first_rows(name, query=query):
            return [rows[next(e.iter("s"))] for e in root.iter(name) if has_words([e], [query], awkward.tree)]

        assert first_rows("s") == finder.chunks().tolist(), query
        assert first_rows(tag.name) == finder.elements(tag).tolist(), query
        found = {doc.get("id") for doc in root if has_words([doc], [query], awkward.tree)}
        assert found == as_in_xml(structurer.search(awkward, query).ids), query


def test_the_index_and_the_scan_highlight_alike(awkward, queries):
    tagged = {document.id: (document.text, [chunk[:2] for chunk in chunks]) for document, chunks in awkward.tagged()}
    terms = [(query, options["exact"]) for query, tree, options in queries.take(300) if isinstance(tree, str)]
    compared = 0
    for query, exact in terms:
        result = structurer.search(awkward, query, exact=exact)
        for id_ in result.ids[:3]:
            assert result.highlights(id_) == result.keywords.highlights(*tagged[id_]) != [], query
            compared += 1
    assert compared > 100


@pytest.mark.slow
def test_a_real_corpus(boston):
    require_basex()
    with open_engine(boston, "basex") as basex:
        tag = boston.tree.leaves[0].name
        for query, options in [
            ("café", {}),
            ("ferries free", {"stem": True}),
            ('"coin-op laundry"', {"not_in": tag}),
            ("pool NOT table", {"tag": tag}),
        ]:
            ids = structurer.search(boston, query, **options).ids
            assert structurer.search(boston, query, **options, engine=basex).ids == ids != []
    assert len(structurer.search(boston, '"coin-op laundry"')) == 43
    assert set(structurer.search(boston, "pool", tag=tag).ids) == Oracle(boston).scan("pool", [tag])


@pytest.mark.slow
def test_has_words_follows_the_rule_of_search(engine, queries):
    for query, _, options in queries.take(12):
        tag, literal = [*options["tag"], None][0], query.replace("'", "''")
        found = xpath(engine.corpus, f"//{tag or 'doc'}[has-words(., '{literal}')]", engine=engine)
        assert sorted(found.document_ids) == sorted(structurer.search(engine.corpus, query, tag=tag).ids), query


@pytest.mark.slow
def test_a_query_made_at_run_time(engine):
    found = xpath(engine.corpus, "//doc[has-words(., concat('C', '#', ' NOT wi-', 'fi'))]", engine=engine)
    assert sorted(found.document_ids) == sorted(structurer.search(engine.corpus, "C# NOT wi-fi").ids) != []
    with pytest.raises(structurer.StructurerError, match="never closed"):
        xpath(engine.corpus, "//doc[has-words(., concat('(', 'sea'))]", engine=engine)


@pytest.mark.parametrize(("exact", "folding"), [("false()", fold), ("true()", fold_case)])
@pytest.mark.slow
def test_xquery_folds_every_old_character_alike(basex, exact, folding):
    old = unicodedata.ucd_3_2_0
    characters = [chr(code) for code in range(0x20, 0xFFFD) if not 0x3500 < code < 0xD700]
    characters = [c for c in characters if old.category(c) == unicodedata.category(c) and old.category(c)[0] != "C"]
    texts = [" ".join(f"{c} a{c}b" for c in characters[start : start + 20]) for start in range(0, len(characters), 20)]
    found = basex.xquery(f"{IMPORT} $texts ! words:folded-text(., {exact})", {"texts": texts})
    assert [item.value for item in found] == [folded_text(text, folding) for text in texts]


@pytest.mark.parametrize("name", ["keyword-anywhere", "keyword-in-tag"])
def test_the_plan_uses_the_full_text_index(awkward, basex, name):
    source = stored_query(name).source
    variables = with_keywords(awkward, [], source, {"words": "cœur"}, dict)
    assert variables["indexed"]
    assert {"cœur", "Cœur", "coeur"} == set(variables["spellings"])
    plan = basex.connection.plan(linked(source), words="cœur", tag="s", spellings="cœur", indexed="true")
    assert "FtSearch" in plan
    scan = basex.connection.plan(linked(source), words="cœur", tag="s", spellings="cœur", indexed="false")
    assert "FtSearch" not in scan


@pytest.mark.slow
def test_a_stored_query_runs_with_nothing_filled_in(awkward, basex):
    """As in BaseX's own GUI."""
    source = linked(stored_query("keyword-anywhere").source)
    source = source.replace("\nlet $query", "\ncount(let $query") + ")"
    query = '"sea view" lagon*'
    assert int(basex.connection.query(source, words=query)) == len(structurer.search(awkward, query)) > 0
    with pytest.raises(Exception, match="Only Structurer can read"):
        basex.connection.query(source, words="sea OR view")


def test_the_index_serves_users_own_queries(basex):
    if not basex.connection.query("string(db:system()//version)").startswith("9."):
        pytest.skip("from BaseX 10 on, the plan does not show this use of the index")
    assert "FTIndexAccess" in basex.connection.plan("count(//text()[. contains text 'lagon'])")


def test_words_and_tags_are_never_read_as_xquery(awkward, basex):
    assert structurer.search(awkward, '"lagon\'] | error() (: {$x} &amp; \x01\x02"', engine=basex).ids == []
    assert (
        structurer.search(awkward, "\"lagon']) (: ' &\"", engine=basex).ids == structurer.search(awkward, "lagon").ids
    )
