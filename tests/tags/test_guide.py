import pytest

from structurer import Guide, GuideTag, StructurerError
from structurer.tags.guide import read_guide


def test_a_guide_file_assigns_headings(tmp_path):
    lines = [
        'musts: degree, heading "Requirements:", Heading “Must, and can”',
        "extras:",
        '  - heading "Bonus: more"',
        "  - heading south",
    ]
    (tmp_path / "guide.txt").write_text("\n".join(lines), encoding="utf-8")
    assert read_guide(tmp_path / "guide.txt").leaves == [
        GuideTag("musts", ("degree",), headings=("Requirements:", "Must, and can")),
        GuideTag("extras", ("heading south",), headings=("Bonus: more",)),
    ]


def test_one_string_is_one_seed():
    assert GuideTag("transit", "bus") == GuideTag("transit", ["bus"]) == GuideTag("transit", ("bus",))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GuideTag("price", ("€",)), "'€', among the seeds of 'price', holds no word"),
        (lambda: GuideTag("price", examples=[None]), "None, among the examples"),
        (lambda: GuideTag("a b"), "Try 'a-b'"),
        (lambda: GuideTag("a", ("x",), children=(GuideTag("b"),)), "only a leaf"),
        (lambda: Guide(("a", "b")), "list of GuideTag"),
        (lambda: Guide(()), "1 to 100 tags"),
        (lambda: Guide((GuideTag("a"), GuideTag("b", children=(GuideTag("a"),)))), "2 tags named 'a'"),
        (lambda: Guide((GuideTag("a", headings="Pay"), GuideTag("b", headings="PAY:"))), "to both a and b"),
    ],
)
def test_a_faulty_guide_is_refused_as_it_is_made(make, message):
    with pytest.raises(StructurerError, match=message):
        make()
