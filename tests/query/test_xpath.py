import json
import re
import subprocess
import sys

import elementpath
import pytest

import structurer
from structurer.api.query import open_engine, xpath, xpath_per_document
from structurer.query.xpath import corrections, plain


def as_xml(text):
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", " ", text)


def values(engine, expression):
    return [item.value for item in xpath(engine.corpus, expression, engine=engine)]


@pytest.mark.parametrize(
    "nodes",
    [
        "(/) | /corpus | /corpus/@* | /corpus/text()[position() < 4] | /corpus/text()[last()]",
        "doc[position() < 4]/descendant-or-self::node()",
        "doc[position() < 4]//@*",
        "doc[last()]//s[last()]/text()",
        "//node() | //@*",
    ],
)
def test_the_engines_give_the_same_items(awkward, embedded, basex, nodes):
    ours, theirs = xpath(awkward, nodes, engine=embedded), xpath(awkward, nodes, engine=basex)
    assert [ours.dialect, theirs.dialect] == ["XPath 3.1", "XPath 3.1 on BaseX"]
    assert ours.items()
    assert ours.items() == list(ours) == theirs.items() == list(theirs)
    assert ours.ids == ours.document_ids == theirs.ids


def test_a_path_selects_its_node_and_chunks_are_its_rows(awkward, embedded):
    for item in xpath(awkward, "doc[4]//* | doc[4]//s/text()", engine=embedded):
        assert xpath(awkward, item.path, engine=embedded).items() == [item]
        bounds = awkward.chunks.bounds[item.chunks]
        (document,) = awkward.store.documents(awkward.chunks.document_of_chunk[item.chunks][:1])
        assert (item.id, item.value) == (document.id, as_xml(document.text[bounds[0, 0] : bounds[-1, 1]]))


def test_the_engine_holds_each_text_exactly(engine):
    texts = [as_xml(document.text) for document in engine.corpus.store.documents()]
    assert values(engine, "//doc/string()") == texts
    assert values(engine, "//doc/data() ! string()") == texts
    assert values(engine, "string(doc[1]/@city)") == ['Nice\t"06"\n']


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("count(doc[1]) + 1", [2]),
        ("1 div 4", [0.25]),
        ("number('x')", ["NaN"]),
        ("count(//s[contains(., 'B&B')])", [1]),
        ("has-words(doc[1]/@city, 'NICE 06')", [True]),
        ("has-words('Cœur', 'cour')", [False]),
        ("has-words(doc[position() < 3], 'vue b')", [True]),
        ("has-words(doc[1], doc[1]/@city)", [False]),
        ("'has-words(' || 1", ["has-words(1"]),
        ("for $x in (1, 2) return if ($x instance of xs:integer+ and $x mod 2) then $x else 'b'", [1, "b"]),
        ("map { 'a': [1, 'x'], 'b': () }", [{"a": [1, "x"], "b": None}]),
        ("map { 'a': 1 }?a", [1]),
        ("doc[1]/@my_rating => string() (: //no :)", ["4.5"]),
    ],
)
def test_values(engine, expression, expected):
    assert values(engine, expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("//doc[@id = ]", "\n  //doc[@id = ]\n              ^"),
        ("//doc[", "\n  //doc[\n        ^"),
        ("//docs/s", "There is no tag 'docs'. Did you mean 'doc'?"),
        ("for $d in //doc return $d/@cty", "There is no attribute 'cty'. Did you mean 'city'?"),
        ("//s[has-words(., '!')]", "holds no word"),
        ("has-words(.)", "has-words"),
        ("contain(., 'a')", "Did you mean 'contains'?"),
        ("count(1, 2)", "does not take 2 arguments"),
        ("$x", "no variable $x"),
        ("'a", "a quote that never ends"),
        ("function($x) { //doc }(1)", "no context item"),
        ("1 idiv 0", "zero"),
        ("//doc[contains(.//s, 'small')]", ".//s[contains(., "),
        ("//doc[contains(.//s, 'small')]", "(.//s)[1]"),
        ("//doc[@city < 3]", "number(@"),
        ("//doc[substring(@id, 1, 4) = 2024]", "number("),
        ("matches('a', '(')", "egular expression"),
        (" ", "empty"),
        ("'\0'", "U+0000"),
        ("(" * 3000 + "1, 2" + ")" * 3000, "nested too deeply"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_errors(engine, expression, message):
    with pytest.raises(structurer.StructurerError, match=re.escape(message)):
        values(engine, expression)


@pytest.mark.parametrize(
    "expression",
    [
        "unparsed-text('URL')",
        "fn:unparsed-text-lines('URL')",
        "unparsed-text-available('URL')",
        "Q{http://www.w3.org/2005/xpath-functions}unparsed-text('URL')",
        "'URL' => unparsed-text()",
        "unparsed-text#1('URL')",
        "function-lookup(xs:QName('fn:unparsed-text'), 1)('URL')",
        "json-doc('URL')",
        "doc('URL')",
        "collection('URL')",
        """parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM "URL">]><a>&e;</a>')""",
        "environment-variable('SECRET')",
        "available-environment-variables()",
    ],
)
def test_embedded_xpath_reads_the_corpus_alone(embedded, tmp_path, expression):
    """Each of the two guards is tested by itself: the check of names, and the parser that lacks the functions."""
    (tmp_path / "secret").write_text("1234")
    expression = expression.replace("URL", (tmp_path / "secret").as_uri())
    with pytest.raises(structurer.StructurerError, match=r"\(\) is not offered: XPath reads the corpus alone"):
        values(embedded, expression)
    with pytest.raises(elementpath.ElementPathError, match=r"XPST0017|XPST0003"):
        corrections.parsed(expression, embedded.corpus.tree)


def test_elementpath_is_unchanged_for_its_other_users():
    script = """
import elementpath, elementpath.xpath31 as x
def state():
    classes = [x.XPath31Parser, *x.XPath31Parser.symbol_table.values(), elementpath.xpath_nodes.EtreeElementNode]
    tables = [x.XPath31Parser.symbol_table, x.XPath31Parser.function_signatures, vars(elementpath.xpath_nodes)]
    return [dict(table) for table in (*tables, *map(vars, classes))]
before = state()
import structurer.query.xpath.plain
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "expression",
    [
        "//s[has-words(., 'lagon')]",
        "//doc[.//s[matches(., '^L')]]/@id",
        "/corpus/doc/*[2]",
        "//s[2]/..",
        "//s[deep-equal(., ../s[2])]",
    ],
)
def test_per_document_gives_what_the_whole_tree_does(awkward, embedded, expression):
    whole = xpath(awkward, expression, engine=embedded)
    assert len(whole) > 1
    assert list(xpath_per_document(awkward, expression)) == whole.items()


@pytest.mark.parametrize("expression", ["count(.//s)", "count(//s)", "count(../*//s) + count(following::s)"])
def test_per_document_sees_each_document_alone(awkward, expression):
    counts = xpath_per_document(awkward, expression)
    assert [item.value for item in counts] == awkward.chunks.chunk_counts.tolist()
    assert counts.ids[:2] == ["odd\x01id", "empty"]


def test_only_what_needs_a_tree_too_large_is_refused(awkward, embedded, monkeypatch):
    monkeypatch.setattr(plain, "memory_limit", lambda: 1e6)
    with pytest.raises(structurer.StructurerError, match=r"documents as one tree.*`engine`"):
        values(embedded, "fold-left(//doc, 0, function($sum, $doc) { $sum + count($doc//s) })")
    assert values(embedded, "sum(//doc/count(.//s)), deep-equal(doc[3], doc[4])") == [len(awkward.chunks), False]


@pytest.mark.parametrize(
    "expression", ["9" * 5000, "9223372036854775807 + 1", "1" + "0" * 40 + ".5 mod 0.0000000007"], ids=len
)
def test_a_number_too_large(embedded, expression):
    with pytest.raises(structurer.StructurerError, match="too large"):
        values(embedded, expression)


def test_results_as_tables(engine):
    nodes = xpath(engine.corpus.folder.path, "doc[3] ! (@id, .//s[1])", engine=engine)
    assert nodes.ids == ["t2"]
    for frame in (nodes.to_pandas(), nodes.to_polars()):
        assert list(frame.columns) == ["kind", "id", "path", "value"]
        assert list(frame["value"]) == [item.value for item in nodes]
    maps = xpath(engine.corpus, "doc[position() < 3] ! map { 'id': @id, 'n': count(@*) }", engine=engine)
    assert maps.to_polars().rows() == [("odd id", 3), ("empty", 1)]
    assert list(xpath(engine.corpus, "()", engine=engine).to_pandas()) == ["kind", "id", "path", "value"]


def test_an_engine_serves_its_own_corpus_only(awkward, leaflets):
    with open_engine(leaflets) as other, pytest.raises(structurer.StructurerError, match="another corpus"):
        xpath(awkward, "1", engine=other)


def test_the_command(awkward, run):
    folder = awkward.folder.path
    done = run("xpath", folder, "doc[1]/@city")
    assert done.stdout == 'odd id\t/corpus/doc[1]/@city\tNice "06" \n'
    assert "XPath 3.1" in done.stderr
    assert run("xpath", folder, "//doc ! 1", "--count").stdout == f"{len(awkward)}\n"
    streamed = json.loads(run("xpath", folder, "string(@id)", "--per-document", "--limit", 2, "--json").stdout)
    assert [item["value"] for item in streamed["items"]] == ["odd id", "empty"]
    assert run("xpath", folder, "doc[3]//s", "--ids").stdout == "t2\n"
