"""Random XPaths that are well typed, so that nearly all have a value for the engines to agree on."""

import random

AXES = ["", "", "", "descendant::", "descendant-or-self::", "self::", "parent::", "ancestor::", "ancestor-or-self::"]
AXES += ["following-sibling::", "preceding-sibling::"]
RELATIONS = ["=", "!=", "<", "<=", ">", ">="]
WORDS = ["the", "pool", "a", "sea", "e", "", "Nice", "lagoon", ". ", "é", "2", "B&B", "room"]
PATTERNS = [
    *("pools?|SEA", "the x?ho{1}tel", r"\d+ metres", "vue ", "[a|z]nd"),
    r"\w+ \w+\.$",
    r"^[A-Z]\p{Ll}+",
    r"\d+",
    r"\s",
    "[a-z-[aeiou]]{3}",
    "(po|la)(o|g)",
    r"\W\W",
    "e.",
    r"[\s,]+",
]


class Expressions:
    """Each method writes an expression of one type, to be evaluated with a node as the context item."""

    def __init__(self, corpus, seed, inlines=()):
        self.chance = random.Random(seed)
        self.tags = [*(tag.name for tag in corpus.tree.tags), *inlines]

    def pick(self, depth, simple, *others):
        """A form with each {type} in it filled in."""
        form = self.chance.choice(simple if depth <= 0 else [*simple, *others])
        return form.format_map(Filler(self, depth - 1))

    def any(self, depth=3):
        return self.pick(
            depth + 1,
            ["{start}", "{start}/{path}", "{start}[{truth}]", "{start}[{truth}]/{path}", "({start}/{path})[{place}]"],
            *("{start}/{value}", "{start} ! {value}", "{start}/{path} ! {value}", "{start} ! {values}"),
            *("({start}[{truth}]/{path})[{place}]", "exists({start}[{truth}])", "head({start}[{truth}] ! {values})"),
            *("subsequence({start}[{truth}]//s, 3, 5)", "doc[{truth}][{place}]"),
            *("count({start}/{path})", "sum({start} ! {integer})", "distinct-values({start} ! {string})"),
            *("reverse({start})/{path}", "sort({start} ! {string})", "{start} ! map {{ 'a': {value}, 'b': {path} }}"),
            *("sort({start}, (), function($n) {{ $n ! ({integer}, {string}) }})", "{start} ! [{value}, {values}]"),
            "for $v in distinct-values(//doc/@city) return count(//doc[@city = $v][{truth}]/{path})",
            "for $v in (1 to 3) return //doc[$v = @beds][{place}]/@id",
            "fold-left({start}, 0, function($sum, $n) {{ $sum + $n ! {integer} }})",
            "let $f := function($n) {{ $n ! {value} }} return {start} ! $f(.)",
        )

    def start(self, depth):
        forms = ["//doc", "//{tag}", "//s", "doc[{place}]", "doc[{place}]//s", "//{tag}[{place}]", "/corpus/doc/*"]
        return self.pick(depth, forms, "doc[{place}]//node()", "doc[{place}]//@*", "//doc[{truth}]", "//({tag} | doc)")

    def tag(self, _):
        return self.chance.choice(self.tags)

    def test(self, _):
        return self.pick(0, ["{tag}", "{tag}", "s", "s", "*", "node()", "text()"])

    def place(self, _):
        forms = ["1", "2", "3", "last()", "last() - 1", "position() < 3", "position() mod 3 = 1", "position() = (2, 4)"]
        return self.chance.choice(forms)

    def step(self, depth):
        axis = self.chance.choice(AXES)
        # The text of the whole corpus, for every node, would only be slow.
        test = self.chance.choice(["doc", *self.tags, "s"]) if axis.startswith(("anc", "par")) else self.test(0)
        if axis.endswith("sibling::"):
            return f"{axis}{test}[{self.pick(0, ['1', '2', 'last()', 'position() < 3'])}]"
        return (
            axis
            + test
            + self.pick(depth, ["", "", "[{place}]"], "[{truth}]", "[{truth}][{place}]", "[{place}][{truth}]")
        )

    def path(self, depth):
        return self.pick(
            depth,
            ["{step}", "{step}", ".//{test}", ".//s[{place}]", "{attribute}", "self::node()"],
            *("{step}/{step}", "{step}//{test}", "({path} | {path})", "({path} except {path})", "({path})[{place}]"),
            *("({path} intersect {path})", "{step}/{attribute}", "following::{test}[1]", "preceding::{test}[2]"),
        )

    def attribute(self, _):
        return self.pick(0, ["{figure}", "{label}", "@*", "@heading"])

    def figure(self, _):
        return self.chance.choice(["@p", "@entropy", "@price", "@beds", "ancestor-or-self::doc/@price"])

    def label(self, _):
        return self.chance.choice(["@id", "@city", "@day", "@clusters", "ancestor-or-self::doc/@city"])

    def relation(self, _):
        return self.chance.choice(RELATIONS)

    def word(self, _):
        return f"'{self.chance.choice(WORDS)}'"

    def pattern(self, _):
        return f"'{self.chance.choice(PATTERNS)}'"

    def text(self, depth):
        """At most one string or node."""
        return self.pick(depth, [".", "{label}", "({path})[1]"], "{string}", "{string}")

    def string(self, depth):
        return self.pick(
            depth,
            ["{word}", "string({text})", "name()", "normalize-space({text})"],
            *("lower-case({text})", "upper-case({text})", "concat({value}, {text})", "({text} || {word})"),
            *("substring({text}, {double})", "substring({text}, {integer} mod 9, {double})", "string({integer})"),
            *("substring-before({text}, {word})", "substring-after({text}, {word})", "translate({text}, 'abe', 'B')"),
            *("replace({text}, {pattern}, '<$0>')", "string-join({values}, '|')", "local-name(({path})[last()])"),
            *("(if ({truth}) then {string} else {string})", "({text} => substring(2, 3))", "encode-for-uri({text})"),
        )

    def integer(self, depth):
        return self.pick(
            depth,
            ["0", "2", "7", "count({path})", "string-length({text})"],
            *("({integer} + {integer})", "({integer} - {integer})", "({integer} * {integer})", "({integer} mod 3)"),
            *("(abs({integer}) idiv 2)", "abs({integer})", "count({values})", "max((0, {integer}))", "(-{integer})"),
            *("count(preceding::{test})", "count(following-sibling::{test}[{truth}])", "sum({path} ! {integer})"),
        )

    def double(self, depth):
        return self.pick(
            depth,
            ["2.5e0", "number({figure})", "number({label})"],
            *("({double} + {integer})", "({double} * {double})", "({double} div {double})", "({double} mod 2)"),
            *("round({double})", "floor({double})", "ceiling({double})", "(0e0 + sum(.//s/@p))", "(1.5 * {double})"),
        )

    def number(self, depth):
        """At most one."""
        return self.pick(
            depth,
            ["{integer}", "{double}", "0.5", "100"],
            *("({integer} div 4)", "round({integer} div 8, 1)", "avg(.//@entropy)", "max(.//s/@p)", "({figure} * 2)"),
            *("min({path} ! {integer})", "xs:decimal({figure})", "year-from-date(xs:date(@day))"),
        )

    def truth(self, depth):
        return self.pick(
            depth,
            [
                *("exists({path})", "{figure} {relation} {number}", "{label} {relation} {word}", "not({path})"),
                *("contains({text}, {word})", "has-words({path}, 'pool')", "@day {relation} '2024-06-01'"),
            ],
            *("({truth} and {truth})", "({truth} or {truth})", "not({truth})", "{number} {relation} {number}"),
            *("{path} {relation} {path}", "{figure} {relation} {figure}", ".//@p {relation} (0.5, 0.99, 1)"),
            *("starts-with({text}, {word})", "ends-with({text}, {text})", "matches({text}, {pattern})"),
            *("contains(lower-case({text}), {word})", "starts-with(upper-case(.), upper-case({word}))"),
            *("matches({text}, {pattern}, 'i')", "contains-token({label}, '1')", "{string} lt {string}"),
            *("(some $x in {path} satisfies $x ! ({truth}))", "(every $x in .//s satisfies contains($x, {word}))"),
            *("{integer} eq {integer}", "boolean(({path})[1] << .)", "boolean({string})", "empty({values})"),
            *("{label} = preceding-sibling::*/@*", "following::s/@p = {number}", "{path} = preceding::{tag}/s"),
            *("{label} = //doc[3]/@*", "{figure} > avg(//doc/@price)", "{label} castable as xs:date"),
            *("deep-equal(({path})[1], .)", "has-words(., 'the sea')", "({path})[1] instance of element()"),
        )

    def value(self, depth):
        return self.pick(depth + 1, ["{string}", "({number})", "({truth})"])

    def values(self, depth):
        return self.pick(
            depth,
            ["({string}, {string})", "data({path})", "tokenize({text})"],
            *("tokenize({text}, {pattern})", "reverse({values})", "tail({values})", "subsequence({values}, 2, 2)"),
            *("distinct-values({values})", "sort({values})", "(for $x in {path} return name($x))", "head({values})"),
            *("({values})[{place}]", "remove({values}, 2)", "((1 to {integer} mod 4) ! string(. * position()))"),
        )


class Filler:
    def __init__(self, expressions, depth):
        self.expressions, self.depth = expressions, depth

    def __getitem__(self, name):
        return getattr(self.expressions, name)(self.depth)
