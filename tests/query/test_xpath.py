import json
import re

import pytest

import structurer
from structurer.api.query import open_engine, xpath, xpath_per_document
from structurer.query.xpath import evaluate
from structurer.query.xpath.expression import is_xpath_1


def values(engine, expression):
    return [item.value for item in xpath(engine.corpus, expression, engine=engine)]


@pytest.mark.parametrize(
    ("expression", "is_old"),
    [
        ("//s[@p > 0.5 and (position() mod 2)]", True),
        ("count(//s) div (2) * 3", True),
        ("//doc[has-words(., 'a, b(')]/@xml:space", True),
        ("concat('a', ',', substring('b', 1, 2))", True),
        ("//s[ends-with(., '.')]", False),
        ("round(1.25, 1)", False),
        ("fn:count(//s)", False),
        ("//doc/string(@id)", False),
        ("(1, 2)", False),
        ("count(", False),
    ],
)
def test_dialect(expression, is_old):
    assert is_xpath_1(expression) == is_old


@pytest.mark.parametrize(
    "nodes",
    [
        "/corpus | /corpus/@* | /corpus/text()[position() < 4] | /corpus/text()[last()]",
        "doc[position() < 4]/descendant-or-self::node()",
        "doc[position() < 4]//@*",
        "doc[last()]//s[last()]/text()",
    ],
)
def test_the_three_dialects_give_the_same_items(awkward, embedded, basex, nodes):
    old, new = xpath(awkward, nodes, engine=embedded), xpath(awkward, f"({nodes})[1 eq 1]", engine=embedded)
    on_basex = xpath(awkward, nodes, engine=basex)
    assert [old.dialect, new.dialect, on_basex.dialect] == ["XPath 1.0", "XPath 3.1", "XPath 3.1 on BaseX"]
    assert old.items()
    assert old.items() == new.items() == on_basex.items()
    assert old.document_ids == new.document_ids == on_basex.document_ids


def test_a_path_selects_its_node_and_chunks_are_its_rows(awkward, embedded):
    for item in xpath(awkward, "doc[4]//* | doc[4]//s/text()", engine=embedded):
        assert xpath(awkward, item.path, engine=embedded).items() == [item]
        bounds = awkward.chunks.bounds[item.chunks]
        (document,) = awkward.store.documents(awkward.chunks.document_of_chunk[item.chunks][:1])
        assert (item.id, item.value) == (document.id, document.text[bounds[0, 0] : bounds[-1, 1]].replace("\0", " "))


def test_the_engine_holds_each_text_exactly(engine):
    texts = [document.text.replace("\0", " ") for document in engine.corpus.store.documents()]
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
        ("nosuch(1)", "nosuch"),
        ("1 idiv 0", "ivision"),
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
        "document('URL')",
        "collection('URL')",
        """parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM "URL">]><a>&e;</a>')""",
        "environment-variable('SECRET')",
        "available-environment-variables()",
    ],
)
def test_embedded_xpath_reads_the_corpus_alone(embedded, tmp_path, monkeypatch, expression):
    monkeypatch.setenv("SECRET", "1234")
    (tmp_path / "secret").write_text("1234")
    with pytest.raises(structurer.StructurerError):
        values(embedded, expression.replace("URL", (tmp_path / "secret").as_uri()))


@pytest.mark.parametrize("expression", ["//s[has-words(., 'lagon')]", "//doc[.//s[matches(., '^L')]]/@id"])
def test_per_document_gives_what_the_whole_tree_does(awkward, embedded, expression):
    whole = xpath(awkward, expression, engine=embedded)
    assert len(whole) > 1
    assert list(xpath_per_document(awkward, expression)) == whole.items()


def test_a_tree_too_large_is_refused_and_per_document_still_runs(awkward, monkeypatch):
    monkeypatch.setattr(evaluate, "memory_limit", lambda: 1e6)
    with pytest.raises(structurer.StructurerError, match=r"--per-document.*--engine basex"):
        xpath(awkward, "//s")
    counts = [(item.id, item.value) for item in xpath_per_document(awkward, "count(.//s)")]
    assert counts[1] == ("empty", 0)
    assert [count for _, count in counts] == awkward.chunks.chunk_counts.tolist()


def test_an_engine_serves_its_own_corpus_only(awkward, leaflets):
    with open_engine(leaflets) as other, pytest.raises(structurer.StructurerError, match="another corpus"):
        xpath(awkward, "1", engine=other)


def test_the_command(awkward, run):
    folder = awkward.folder.path
    done = run("xpath", folder, "doc[1]/@city")
    assert done.stdout == 'odd id\t/corpus/doc[1]/@city\tNice "06" \n'
    assert "XPath 1.0" in done.stderr
    assert run("xpath", folder, "//doc ! 1", "--count").stdout == f"{len(awkward)}\n"
    streamed = json.loads(run("xpath", folder, "string(@id)", "--per-document", "--limit", 2, "--json").stdout)
    assert [item["value"] for item in streamed["items"]] == ["odd id", "empty"]
    assert run("xpath", folder, "doc[3]//s", "--ids").stdout == "t2\n"
