import pytest
from lxml import etree

import structurer
from structurer.api.describe import Description, TagDescription
from structurer.render.markup import serialised
from structurer.render.overview import Flow, FlowColumn, FlowEdge, FlowNode
from structurer.render.pictures import flow_picture, main_edges, tree_picture
from structurer.render.report import flow_svg, tree_svg, write_report

EDGES = [FlowEdge(1, 1, 500), FlowEdge(2, 2, 300), FlowEdge(1, 3, 120), FlowEdge(2, 3, 80)]
NODES = [FlowNode(1, 500, 1, [500, 0]), FlowNode(2, 300, 1, [0, 300]), FlowNode(3, 200, 0.6, [120, 80])]
RUNGS = [
    FlowColumn("P1", [FlowNode(1, 1000, 1, [620, 380])], []),
    FlowColumn(
        "P2",
        [FlowNode(1, 620, 1, [620, 0]), FlowNode(2, 380, 1, [0, 380])],
        [FlowEdge(1, 1, 620), FlowEdge(1, 2, 380)],
    ),
    FlowColumn("P3", NODES, EDGES),
]


@pytest.mark.parametrize(("share", "kept"), [(0.1, 1), (0.5, 1), (0.75, 2), (0.81, 3), (1, 4)])
def test_the_main_edges_are_the_fewest_that_carry_the_share(share, kept):
    assert main_edges(EDGES, share) == EDGES[:kept]


@pytest.mark.parametrize("cut", ["P2", None])
def test_the_flow_graph_marks_counts_stability_and_the_cut(cut):
    svg = flow_picture(Flow(RUNGS, cut, ["a", "b"]))
    texts = svg.xpath("//*[local-name() = 'text']/text()")
    assert {"620", "380", "500", "300", "120"} <= set(texts)
    assert "80" not in texts
    assert svg.xpath("//*[@class = 'cluster']/*[1]/text()") == ["P3.3: 200 chunks, 60% from one cluster. a 60%, b 40%"]
    assert ("cut" in texts, "stable" in texts) == (cut is not None, False)


def test_words_stay_text_in_a_picture():
    words = ["</text><script>&", "\x00\ud800\uffff"]
    tag = TagDescription(1, "a", "a", "", 1, 1.0, words, [], [], [], 0.0, [])
    svg = etree.fromstring(serialised(tree_picture(Description(1, 1, "paper", 2, [], [tag], []))))
    assert f"{words[0]},    " in list(svg.itertext())


def test_the_command_writes_the_same_pictures_in_the_report_and_in_files(run, leaflets, tmp_path):
    report, flow, tree = (tmp_path / name for name in ("r.html", "f.svg", "t.svg"))
    run(
        "report",
        leaflets.folder.path,
        "--out",
        report,
        "--flow",
        flow,
        "--tree",
        tree,
        "--share",
        0.9,
        "--topics",
        "leaflets",
    )
    page = report.read_text("utf-8")
    for file, expected in ((flow, flow_svg(leaflets, 0.9)), (tree, tree_svg(leaflets))):
        assert file.read_text("utf-8").strip() == expected
        assert expected in page
    assert "Test 1: each tag" in page
    assert "nDCG@10" in page


def test_a_report_says_why_a_test_was_not_run_but_not_where_the_corpus_is(leaflets, tmp_path):
    structurer.Structurer.load(leaflets.folder.path).save(tmp_path / "empty")
    write_report(structurer.open_corpus(tmp_path / "empty"), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count("Not run.") == 2
    assert str(tmp_path) not in page


@pytest.mark.parametrize(("options", "cause"), [(["--share", 75], "at most 1"), (["--topics", "x"], "no topics file")])
def test_a_failed_report_leaves_the_old_file(run, leaflets, tmp_path, options, cause):
    (report := tmp_path / "r.html").write_text("old")
    assert cause in run("report", leaflets.folder.path, "--out", report, *options, check=False).stderr
    assert report.read_text() == "old"
