"""One meaning on every engine: the planner against plain evaluation and against BaseX."""

import random
import subprocess
import sys

import numpy as np
import pytest

import structurer
from structurer.api.leaflets import synthetic_leaflets
from structurer.corpus.xml import inline_names
from structurer.query.xpath import loops, sequences, steps
from structurer.query.xpath.evaluate import result_of
from structurer.query.xpath.nodes import CORPUS_KEY, Detail
from structurer.query.xpath.plain import Plain
from structurer.query.xpath.sequences import Items, Node
from structurer.query.xpath.syntax import ITEM, parse
from structurer.query.xpath.tables import DerivedTable, ParsedTable, node_table
from tests.query.expressions import Expressions

WRITTEN = [
    "//doc[@day > '2024-01-01']/@id",
    "//doc[@price > @beds]",
    "//doc[@price < 100]",
    "reverse(//doc)/@id",
    "sort(//s/@p)[1]",
    "//doc/@id/following::s[1]",
    "'abcde' ! substring(., 2.5, 1)",
    r"matches('€', '\w'), normalize-space(codepoints-to-string((160, 97)))",
    "//s[contains-token(@clusters, '1')], //s[. => contains('pool')]",
    "count(//node()), count(//@*), count(//s/..), count(//..), string-length(string(/))",
    "1 div 0e0, 0 div 0e0, string(1e6), string(1.5e20), string(1e-7), string(2.50), 5 mod -2, -5.5 mod 2",
    "0.1 + 0.2 = 0.3, format-number(avg(//@p), '0.00')",
    "round(2.5), round(-2.5), round(1234, -2), round-half-to-even(2.5), floor(-1.5), abs(-2.5)",
    "sum(()), avg(()), sum((1, 2.5)), sum((1, 2e0)), max((1, 2.5, 2e0)), min(('b', 'a')), max((true(), false()))",
    "//doc[@day][xs:date(@day) > xs:date('2024-01-01')]/@id, max(//@day ! xs:date(.))",
    "map:merge(for $c in distinct-values(//@city) return map:entry($c, count(//doc[@city = $c])))",
    "map { 'a': doc[3] }?a/@id, [1, (2, 3), []]?2, array { 1, 2 }?*, [doc[3]/@id](1), map { 1: 2 }(1), map {}",
    "for-each(1 to 3, function($x) { $x * 2 }), filter(1 to 5, function($x) { $x > 3 }), for-each(doc[3], name#1)",
    "for-each(('a', 'b'), concat(?, 'x')), sort(//doc, (), function($d as element()) { -count($d//s) })[1]/@id",
    "(doc[3], 1, 'a', doc[3]/@id), (doc[3], 1)[1]/@id, //doc[@beds + 0]/@id",
    "//doc[(if (@price) then number(@price) else 0) > 50]/@id, sum(//doc ! (if (@price) then number(@price) else 0))",
    r"analyze-string('a & 12', '(\d)(\d)|&')//(fn:match, fn:group, @nr) ! string()",
    "doc[3]//s/path(), doc[3]/root() is /, innermost(doc[3]//*), exactly-one(doc[3])/@id",
    "//doc[last()]/preceding::doc[last()]/@id, doc[2]/following::*[3],"
    " count(//s/following::s), count(//s/preceding::*)",
    "//doc[not(@city = preceding-sibling::doc/@city)]/@city, //doc ! count(preceding-sibling::doc)",
    "//element(s)[1]/attribute(p), //*:doc[1]/@*:id, //comment(), ../self::document-node(), //(s[1] | doc[2])",
    r"tokenize('a,,c', ','), tokenize('abab', '(b)'), replace('ab', '(a)(b)', '$2\$'), replace('a.b', '.', '$', 'q')",
    r"matches('ab', '[^\s]b'), matches('-', '[\W]'), matches('aa', '(a)\1'), matches('a b', 'a b', 'x')",
    "substring('12345', 0, 3), substring('12345', -42, 1 div 0e0), substring('12345', 0 div 0e0), substring((), 1)",
    "distinct-values((1, 1.0, 1e0, 'a', 'a', 2)), sort((3, 1.5, 2e0)), (: a (: b :) :) 'it''s' || \"(: x :)\"",
    "//doc[has-words(., ('pool', 'beach'))]/@id, has-words(/, 'pool beach'), //text()[has-words(., 'pool')]",
    "let $a := 1, $b := $a + 1 return let $a := 5 return ($a, $b), some $a in (1, 2), $b in (2, 3) satisfies $a = $b",
    "let $f := function($a, $b) { $a - $b }, $a := 1, $b := 5 return ($f($b, $a), $f($a, $b), apply($f, [1, 2]))",
    "let $k := 1, $f := function() { $k } return let $k := 2 return ($f(), $k)",
    "distinct-values((true(), 1, 'a', doc[3]/@beds, string(doc[3]/@beds)))",
    "for $f in (for $i in 1 to 3 return function() { $i }) return $f()",
    "for $d in doc[position() < 6] return count(//doc[@beds = $d/@beds]), position(), last()",
]


@pytest.fixture(scope="module")
def priced(leaflets, tmp_path_factory):
    """Short texts, with columns in which some cells are empty."""
    chance = random.Random(0)
    documents = [
        structurer.Document("odd", "  B&B <b>\r\nvue\0.\n", {"city": 'Nice\t"06"\n'}),
        structurer.Document("empty", ""),
    ]
    for leaflet in synthetic_leaflets(14):
        columns = {
            "price": chance.choice([None, "", 9, 45.5, 100, 250]),
            "beds": chance.randrange(1, 4),
            "city": chance.choice(["Nice", "Pau", "é", " "]),
            "day": f"202{chance.randrange(3, 6)}-0{chance.randrange(1, 9)}-01",
        }
        documents.append(structurer.Document(leaflet.document.id, leaflet.document.text[:400], columns))
    folder = tmp_path_factory.mktemp("priced")
    structurer.apply(leaflets, documents, folder)
    return structurer.open_corpus(folder)


@pytest.fixture(scope="module")
def marked(leaflets, tmp_path_factory):
    """From XML, with headings, and with inline elements that nest, are empty and cross the edges of chunks."""
    records = [
        f'<item id="r{n}" price="{n * 40}" beds="2" city="Pau" day="2024-0{n + 1}-01"><head>The pool</head>'
        f'<p>We met <persName p="0.5">Ann <hi>Lee</hi></persName> by the po<hi>ol</hi>.<lb/> '
        f"<hi>The sea is near. It is</hi> warm.</p><p>{leaflet.document.text[:150]}</p></item>"
        for n, leaflet in enumerate(synthetic_leaflets(5))
    ]
    folder = tmp_path_factory.mktemp("marked")
    (folder / "items.xml").write_text(f"<items>{''.join(records)}</items>", "utf-8")
    columns = {name: f"@{name}" for name in ("price", "beds", "city", "day")}
    documents = structurer.read_documents([folder / "items.xml"], record="//item", columns=columns)
    structurer.apply(leaflets, documents, folder / "corpus")
    return structurer.open_corpus(folder / "corpus")


def generated(corpus, seeds):
    return [Expressions(corpus, seed, inline_names(corpus)).any(1 + seed % 3) for seed in seeds]


def plainly(corpus):
    """Evaluates the whole expression as it was written, on one tree, with no planner."""
    table = ParsedTable(corpus, np.arange(len(corpus)))
    plain, calls = Plain(table, ""), [{ITEM: [Node(CORPUS_KEY)]}]
    return lambda expression: result_of(table, Items.of_lists(plain.evaluate(parse(expression), calls, is_final=True)))


def assert_agree(corpus, expressions, other):
    """A new engine for each, so that each runs on the least table that it is thought to need."""
    filled = 0
    for expression in expressions:
        items = structurer.xpath(corpus, expression).items()
        assert items == other(expression).items(), expression
        filled += bool(items)
    assert filled > 0.6 * len(expressions)


@pytest.mark.slow
def test_the_planner_agrees_with_plain_evaluation(priced):
    assert_agree(priced, [*WRITTEN, *generated(priced, range(300))], plainly(priced))


@pytest.mark.slow
def test_the_engines_agree(priced, jar):
    with structurer.open_engine(priced, "basex") as basex:
        assert_agree(priced, [*WRITTEN, *generated(priced, range(500))], basex.xpath)


@pytest.mark.slow
def test_inline_elements_and_headings(marked, jar):
    found = structurer.xpath(marked, "//persName[hi]/@p, //s[@heading]")
    assert [item.value for item in found] == ["0.5"] * 5 + ["The pool"] * 5
    assert structurer.xpath(marked, found.items()[0].path).items() == found.items(1)
    expressions = ["//node() | //@*", "//hi/@part", "//*[has-words(., 'pool')]", *generated(marked, range(60))]
    assert_agree(marked, expressions, plainly(marked))
    with structurer.open_engine(marked, "basex") as basex:
        assert_agree(marked, expressions, basex.xpath)


@pytest.mark.slow
def test_tiny_slices_change_nothing(priced, monkeypatch):
    monkeypatch.setattr(loops, "FIRST_SLICE", 3)
    monkeypatch.setattr(steps, "_CONTEXTS_AT_ONCE", 20)
    for module in (sequences, steps):
        monkeypatch.setattr(module, "MOST_ITEMS", 30)
    assert_agree(priced, [*WRITTEN, *generated(priced, range(300, 400))], plainly(priced))


@pytest.mark.parametrize("corpus", ["awkward", "priced"])
def test_the_derived_table_is_that_of_the_xml(corpus, request):
    corpus = request.getfixturevalue(corpus)
    derived, parsed = node_table(corpus, Detail.TEXTS), ParsedTable(corpus, np.arange(len(corpus)))
    assert isinstance(derived, DerivedTable)
    keys = np.arange(len(parsed.codes)) * CORPUS_KEY
    assert derived.items(keys) == parsed.items(keys)
    assert derived.ends.tolist() == parsed.ends.tolist()


def test_an_empty_cell_is_no_attribute(priced):
    prices = {document.id: document.columns.get("price") for document in priced.store.documents()}
    assert "" in prices.values()
    cheap = [id_ for id_, price in prices.items() if price and price < 100]
    assert structurer.xpath(priced, "//doc[@price < 100]").ids == cheap


@pytest.mark.parametrize(
    "expression",
    ["count(//s/..)", "//s/following::s[1]", "//s/preceding::s", "//s ! count(preceding::s)", "//s[. = //s[1]]",
     "//s[@p = preceding::s/@p]",
     "for $id in //@id return //doc[@id = $id]", "//s[following::s[@p < 0.7]]", "//s[@p > avg(//@p)]"],
)  # fmt: skip
def test_no_step_lists_pairs_of_nodes(leaflets, monkeypatch, expression):
    sizes, made = [], Items.__init__

    def recorded(items, kind, turns, *others, **named):
        sizes.append(len(turns))
        made(items, kind, turns, *others, **named)

    monkeypatch.setattr(Items, "__init__", recorded)
    assert len(structurer.xpath(leaflets, expression))
    assert max(sizes) <= 2 * len(leaflets.chunks)


@pytest.mark.slow
def test_a_script_with_no_main_guard_gets_all_cores(priced, tmp_path):
    expression = "let $n := 2 return //s ! (serialize(..), tokenize(.)[$n], xs:date('2024-01-01'), position(), @p)"
    (tmp_path / "script.py").write_text(f"""
import sys, structurer
from structurer.query.xpath import loops
print("started")
alone = structurer.xpath(sys.argv[1], {expression!r}).items()
assert "loky" not in sys.modules
loops.FIRST_SLICE, loops.TURN_BITS, loops.SECONDS_WORTH_WORKERS = 8, 3, 0
assert structurer.xpath(sys.argv[1], {expression!r}).items() == alone
assert "loky" in sys.modules
""")
    done = subprocess.run([sys.executable, tmp_path / "script.py", priced.folder.path], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n", "")


def test_a_common_xpath_loads_no_xml_library(priced):
    script = "import sys, structurer as s; s.xpath(sys.argv[1], '//doc[@price < 99]//s[matches(., \"a\")]').items()"
    script += "; assert not {'lxml', 'elementpath', 'numba', 'scipy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script, priced.folder.path], check=True)
