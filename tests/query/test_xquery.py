import json
import re
from collections import Counter

import pytest

import structurer
from structurer.api.query import xquery
from structurer.query.stored import StoredQuery, Variable, stored_queries, stored_query
from structurer.text.words import words_of


def rows(basex, name, **variables):
    return [item.value for item in xquery(basex.corpus, name, variables, engine=basex)]


def test_every_stored_query_is_documented():
    assert len(stored_queries()) >= 6
    for query in stored_queries():
        assert query.summary
        assert all(variable.description for variable in query.variables)


def test_variables_are_read_past_comments_and_strings():
    source = """(: declare variable $no external; :) declare variable $inner := 1;
    (:~ A mark. :) declare variable $mark as xs:string external := ';'; declare variable $n external; 1"""
    assert StoredQuery("q", source).variables == [Variable("mark", "A mark.", "';'"), Variable("n", "", None)]


@pytest.mark.parametrize("name", ["../queries/tag-order", "tag-order.xq", "words", ""])
def test_a_name_is_never_a_path(name):
    with pytest.raises(structurer.StructurerError, match="no stored query"):
        stored_query(name)


def test_keyword_in_tag(basex, oracle):
    tag = basex.corpus.tree.leaves[0].name
    found = xquery(basex.corpus, "keyword-in-tag", {"words": "strasse", "tag": tag.upper()}, engine=basex)
    assert set(found.document_ids) == oracle.search([("Straße", False)], tag) != set()


def test_a_stored_query_needs_no_help_from_structurer(basex, oracle):
    found = xquery(basex.corpus, "keyword-anywhere", {"words": "coeur"}, engine=basex).document_ids
    assert (
        basex.xquery(stored_query("keyword-anywhere").source, {"words": "coeur", "indexed": []}).document_ids == found
    )


def test_concordance(basex, oracle):
    lines = rows(basex, "concordance", words="coeur", width="5")
    assert len(lines) == sum(words_of(s.text).count("coeur") for s in oracle.root.iter("s")) > 0
    texts = {doc.get("id"): "".join("".join(doc.itertext()).split()) for doc in oracle.root}
    for line in lines:
        assert "".join((line["left"] + line["match"] + line["right"]).split()) in texts[line["id"]]
        assert words_of(line["match"]) == ["coeur"]
        assert max(len(line["left"]), len(line["right"])) <= 5


def test_tag_statistics(basex, oracle):
    tree = basex.corpus.tree
    found = {row["tag"]: (row["elements"], row["chunks"]) for row in rows(basex, "tag-statistics")}
    assert found == {
        tree.path(tag): (len(oracle.root.findall(f".//{tag.name}")), len(oracle.root.findall(f".//{tag.name}//s")))
        for tag in tree.tags
    }


def test_word_spread(basex, oracle):
    chunks = ((leaf.tag, s) for leaf in oracle.root.iter() for s in leaf.findall("s"))
    expected = Counter(tag for tag, s in chunks if "lagon" in words_of(s.text))
    assert {row["tag"]: row["chunks"] for row in rows(basex, "word-spread", words="Lagon")} == expected


def test_tag_order(basex):
    firsts = (dict.fromkeys(chunk.path[-1] for chunk in chunks) for _, chunks in basex.corpus.tagged() if chunks)
    expected = sorted(Counter(map(" > ".join, firsts)).items(), key=lambda pair: (-pair[1], pair[0]))[:3]
    assert [(row["order"], row["documents"]) for row in rows(basex, "tag-order", top=3)] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file(basex, tmp_path, encoding):
    source = 'xquery version "3.1";\r\ndeclare variable $n as xs:integer external;\r\n'
    source += '<été n="{$n + 1}">déjà</été>, /*/doc[2]'
    (tmp_path / "own.xq").write_bytes(source.encode(encoding))
    made, node = xquery(basex.corpus, tmp_path / "own.xq", {"n": "2"}, engine=basex)
    assert (made.kind, made.value, node.id) == ("xml", '<été n="3">déjà</été>', "empty")


@pytest.mark.parametrize(
    ("query", "variables", "message"),
    [
        ("tag-ordre", {}, "Did you mean 'tag-order'?"),
        ("missing.xq", {}, "No such file"),
        ("my/missing", {}, "No such file"),
        ("tag-order", {"tops": 1}, "Did you mean 'top'?"),
        ("tag-order", {"top": "many"}, "many"),
        ("concordance", {}, "needs `variables` words="),
        ("concordance", {"words": "a", "tag": "nowhere"}, "There is no tag 'nowhere'"),
        (StoredQuery("q", "1 +\n  $missing"), {}, "at line 2"),
        (StoredQuery("q", "delete node //s"), {}, "updating"),
    ],
)
def test_errors_leave_the_engine_usable(basex, query, variables, message):
    with pytest.raises(structurer.StructurerError, match=re.escape(message)):
        rows(basex, query, **variables)
    assert rows(basex, StoredQuery("q", "count(//s)")) == [len(basex.corpus.chunks)]


CSV = """declare option output:method "csv"; declare option output:csv 'header=yes';
<csv>{ for $n in (1, 2) return <record><n>{ $n }</n><text>a, "b"</text></record> }</csv>"""


def test_output_options_and_line_breaks_are_kept(basex, run, monkeypatch):
    address = basex.connection.address
    monkeypatch.setenv("STRUCTURER_BASEX", f"basex://admin:{address.password}@127.0.0.1:{address.port}")
    folder, table = basex.corpus.folder.path, 'n,text\n1,"a, ""b"""\n2,"a, ""b"""\n'
    assert run("xquery", folder, CSV).stdout == table
    assert json.loads(run("xquery", folder, CSV, "--json").stdout)["serialised"].strip() == table.strip()
    assert run("xquery", folder, "'a&#9;b&#10;c&#x9b;', <a>1&#10;2</a>").stdout == "a\tb\nc \n<a>1\n2</a>\n"
    assert "`variables`" not in run("xquery", folder, "concordance", check=False).stderr


@pytest.mark.parametrize("query", ["count(//doc)", "//doc", "/corpus/doc", "corpus/doc/@id", "//doc ! 1 (: a.xq :)"])
def test_a_query_given_as_text(basex, query):
    found = xquery(basex.corpus.folder.path, query, engine=basex)
    assert len(basex.corpus) in (len(found), found.items(1)[0].value)
    assert len(found.to_pandas()) == len(found.to_polars()) == len(found)


def test_contains_text_runs_on_basex_alone(basex):
    expression = "//doc[.//text() contains text 'vue' ftor 'xyz'][has-words(@city, 'nice')]"
    assert basex.xpath(expression).ids == ["odd\x01id"]
    with pytest.raises(structurer.StructurerError, match="BaseX"):
        structurer.xpath(basex.corpus, expression)


def test_the_command(basex, run):
    """A second server, on the folder that the first still has open."""
    folder = basex.corpus.folder.path
    assert "--var tag=" in run("xquery", folder).stdout
    done = run("xquery", folder, "tag-order", "--var", "top=2", "--json")
    assert [item["value"] for item in json.loads(done.stdout)["items"]] == rows(basex, "tag-order", top=2)
    assert "Loading" not in done.stderr
