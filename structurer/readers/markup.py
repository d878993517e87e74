"""HTML and Markdown to the text that a reader sees. Markdown is first turned into HTML, which it may hold too."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import pairwise
from random import Random
from typing import Any

from structurer.errors import StructurerError, option
from structurer.readers.page import Page, Passage, join, visible_offsets
from structurer.readers.source import BadValue, Markup, Options
from structurer.text.document import BlockKind, Document, Span


def names(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_ITEMS = names("li tr dd")
_PARAGRAPHS = names(
    "p div ul ol dl dt table caption blockquote section article main header footer aside nav address figure "
    "figcaption details summary form fieldset legend center hr"
)
_BOLD = names("b strong u dt th summary")
_UNSEEN = names("title script style template noscript iframe svg select datalist textarea rt rp audio video canvas")
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)
_PLAIN_STYLE = re.compile(r"font-weight\s*:\s*(?:normal|400)", re.IGNORECASE)
# These are tags even where nothing closes them. <EMAIL>, <TIME> and List<String> are text.
_SURE_TAGS = names("html head body p br hr wbr img div span ul ol li dl dt dd table tbody tr td th b i u strong em")

_MAIN = "//main[not(@hidden)] | //*[@role = 'main']"
_SITE_FURNITURE = (
    "//nav | //*[@role = 'navigation' or @role = 'banner' or @role = 'contentinfo']"
    " | //footer[not(ancestor::article or ancestor::section or ancestor::main or ancestor::blockquote)]"
)

_TOKEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(?:!doctype|!\[endif|!\[if|\?xml)[^<>]*+>|&(?:#?\w+;|nbsp|amp\b)"
    r"""|</?(?P<name>[a-z][\w:-]*+)(?P<attributes>[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>])*+)?>|[<&]""",
    re.IGNORECASE | re.DOTALL,
)
_END_TAG = re.compile(r"</([a-zA-Z][\w:-]*+)\s*+>")
_FIRST_ATTRIBUTE = re.compile(r"\s++[\w:-]++=")
_LINE_TAG = re.compile(r"<(?:br|p|div|li|tr|h[1-6])[\s/>]", re.IGNORECASE)
# The parser drops what follows these; browsers show it.
_END_OF_PAGE = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_BOUND = re.compile(r"structurer:(\d{1,10})")

_MARKDOWN_TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "List": "ul",
    "Item": "li",
    "Strong": "strong",
    "Image": "template",  # A picture's description is not shown.
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "TableCell": "td",
}
_MARKDOWN_BREAKS = {"SoftBreak": "<br>", "HardBreak": "<br>", "Rule": "<hr>"}
_EMPHASES = ("Emphasis", "Strong", "Strikethrough")
_LONG_NUMBER = re.compile(rb"\d{3,}[.)] ")
"""A year or a sum that opens a line, which Markdown takes for the number of an item."""

# Signs of markup. A lone # or * proves nothing: people type those in plain text too.
_HTML_TAG = re.compile(
    r"<(?:br|p|li|hr|div|h[1-6])\s*/?>|</(?:p|li|[ou]l|div|span|[abiu]|em|strong|font|h[1-6]|t[dr]|pre|code)>",
    re.IGNORECASE,
)
_ENTITY = re.compile(
    r"&(?:amp|nbsp|quot|apos|[lg]t|[lr][sd]quo|[nm]dash|\w(?:acute|grave|uml|circ)|#\d+|#x[\da-f]+);",
    re.IGNORECASE,
)
_MARKDOWN_LAYOUT = re.compile(
    r"\n(?:#{2,6} [^\n]{1,100}\n|# [^\n]{1,100}\n\r?\n|```[\w+-]*+\r?\n|\*\*[^\s*][^*\n]{0,60}\*\*(?!\*))"
)
_MARKDOWN_INLINE = re.compile(r"\]\((?:https?:|/|#)|\*\*(?<![*\w]\*\*)[^\s*][^*\n]{0,200}+(?<! )\*\*(?!\*)")
# The least share of a column's texts that must show each sign. Reading as HTML harms plain texts least.
_HTML_SHARE, _LAYOUT_SHARE, _INLINE_SHARE = 0.03, 0.1, 0.25
_WINDOW_DOCUMENTS, _WINDOW_CHARACTERS = 20_000, 20_000_000
_TEXTS_JUDGED, _FEWEST_LATE_DOCUMENTS = 2_000, 100

Read = tuple[Passage, tuple[Span, ...]]
"""What a reader sees, and the true fields as they lie in that."""


class Markups:
    """Recognises the markup of each text column as a whole, and reads its texts accordingly."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._found: dict[str, Markup] = {}
        self.built_with = Markup.AUTO
        """The markup of a corpus that these texts will join. A few texts say less than that did."""

    @property
    def summary(self) -> Markup:
        """What later texts of the same kind should be read as."""
        if self._options.markup != Markup.AUTO:
            return self._options.markup
        kinds = set(self._found.values())
        if kinds == {Markup.MARKDOWN}:
            return Markup.MARKDOWN
        return Markup.HTML if Markup.HTML in kinds and Markup.MARKDOWN not in kinds else Markup.AUTO

    def read(self, documents: Iterable[Document], name: str, columns: Sequence[str]) -> Iterator[Document]:
        """`documents` are as typed. Where several columns were joined, the true fields say where each lies."""
        kinds = dict.fromkeys(columns, Markup.NONE)
        for number, window in enumerate(_windows(documents)):
            # Markup may start late in a long file, but a few rows at its end prove nothing.
            if number == 0 or len(window) >= _FEWEST_LATE_DOCUMENTS:
                typed = [document for document in window if not (document.blocks or document.inlines)]
                for column in [column for column, kind in kinds.items() if kind == Markup.NONE]:
                    kinds[column] = self._choose(name, column, list(_cells(typed, column, columns)))
            if set(kinds.values()) == {Markup.NONE}:
                yield from window
                continue
            for document in window:
                try:
                    yield document if document.blocks or document.inlines else _as_seen(document, kinds)
                except BadValue as error:
                    raise StructurerError(f"{name}, document {document.id!r}: {error}") from None

    def _choose(self, name: str, column: str, texts: Sequence[str]) -> Markup:
        if self._options.markup != Markup.AUTO:
            return self._options.markup
        inherited, earlier = self.built_with != Markup.AUTO, self._found.get(column, Markup.NONE)
        kind = self.built_with if inherited else recognise(texts)
        if kind == Markup.NONE or not texts:
            kind = earlier  # The column goes on from an earlier file.
        self._found[column] = kind
        if kind != earlier:
            self._options.note(
                f"{name}: reading {column!r} as {'HTML' if kind == Markup.HTML else 'Markdown'}"
                f"{', as the build did' if inherited else ''}. To keep it as typed, set {option('markup')} to none."
            )
        return kind


def recognise(texts: Sequence[str]) -> Markup:
    texts = [text for text in texts if text]
    if len(texts) > _TEXTS_JUDGED:
        texts = Random(0).sample(texts, _TEXTS_JUDGED)
    count = len(texts)
    html = sum(1 for text in texts if has_html_tags(text) or ("&" in text and _ENTITY.search(text)))
    marked = [text for text in texts if "#" in text or "*" in text or "`" in text or "]" in text]
    layout = sum(1 for text in marked if _MARKDOWN_LAYOUT.search("\n" + text))
    inline = sum(1 for text in marked if _MARKDOWN_INLINE.search(text))
    if (layout > _LAYOUT_SHARE * count or inline > _INLINE_SHARE * count) and max(layout, inline) >= html:
        return Markup.MARKDOWN
    return Markup.HTML if html > _HTML_SHARE * count else Markup.NONE


def has_html_tags(text: str) -> bool:
    return "<" in text and bool(_HTML_TAG.search(text))


def _windows(documents: Iterable[Document]) -> Iterator[list[Document]]:
    window, size = [], 0
    for document in documents:
        window.append(document)
        size += len(document.text)
        if size >= _WINDOW_CHARACTERS or len(window) >= _WINDOW_DOCUMENTS:
            yield window
            window, size = [], 0
    if window:
        yield window


def _cells(documents: Sequence[Document], column: str, columns: Sequence[str]) -> Iterator[str]:
    for document in documents:
        if len(columns) == 1:
            yield document.text
        else:
            yield from (document.text[start:end] for start, end, label in document.true_fields if label == column)


def _as_seen(document: Document, kinds: dict[str, Markup]) -> Document:
    if len(kinds) == 1:
        [kind] = kinds.values()
        passage, fields = _read_as(kind, document.text, document.true_fields)
    else:
        cells = {label: document.text[start:end] for start, end, label in document.true_fields}
        passage, fields = join({label: _read_as(kinds[label], text, ())[0] for label, text in cells.items()})
    return replace(document, text=passage.text, true_fields=fields, blocks=passage.blocks)


def _read_as(kind: Markup, text: str, fields: tuple[Span, ...]) -> Read:
    if kind == Markup.NONE:
        return Passage(text), fields
    return read_html(text, fields) if kind == Markup.HTML else read_markdown(text, fields)


def read_html_page(html: str) -> Passage:
    """A whole web page, less its menus and footer."""
    root, page = _parse(html), Page()
    for element in root.xpath(_SITE_FURNITURE):
        element.set("hidden", "")
    mains = root.xpath(_MAIN)
    for element in [main for main in mains if not any(above in mains for above in main.iterancestors())] or [root]:
        page.open_block(BlockKind.PARAGRAPH)
        _write(page, element, as_typed=False)
        page.close_block()
    return page.passage()


def write_html(page: Page, html: str) -> None:
    _write(page, _parse(html), as_typed=False)


def read_html(text: str, fields: Sequence[Span] = ()) -> Read:
    """A text with HTML in it. What only looks like a tag stays, and so does a text with no markup."""
    if "<" not in text and "&" not in text:
        return Passage(text), tuple(fields)
    passage, moved = _read(text, fields)
    # Some services escape a text's HTML as a whole.
    if text.lstrip().startswith("&lt;") and "<" not in text and has_html_tags(passage.text):
        return _read(passage.text, moved)
    return passage, moved


def read_markdown(text: str, fields: Sequence[Span] = ()) -> Read:
    source = text.encode(errors="replace").decode()  # Half a surrogate pair becomes one question mark.
    pieces = list(_markdown_pieces(source))
    starts, html_starts = [start for start, _, _ in pieces], [0]
    for _, _, html in pieces:
        html_starts.append(html_starts[-1] + len(html))

    def in_html(offset: int) -> int:
        byte = len(source[:offset].encode())
        number = bisect_right(starts, byte) - 1
        if number < 0:
            return 0
        start, content, html = pieces[number]
        before = content.encode()[: byte - start].decode(errors="ignore")
        return html_starts[number] + len(before if html == content else escape(before, quote=False))

    moved = [Span(in_html(start), in_html(end), label) for start, end, label in fields]
    return _read("".join(html for _, _, html in pieces), moved)


def _markdown_pieces(text: str) -> Iterator[tuple[int, str, str]]:
    """The byte where each piece starts, its content, and its HTML. Starts never decrease."""
    import pyromark

    extensions = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
    events: Any = pyromark.events_with_range(text, options=extensions | pyromark.Options.ENABLE_TASKLISTS)
    source, number = text.encode(), ""
    for event, place in events:
        if isinstance(event, str):
            yield place["start"], "", _MARKDOWN_BREAKS[event]
            continue
        [(kind, value)] = event.items()
        if number and value != "Paragraph":
            yield place["start"], "", number
            number = ""
        if kind in ("Text", "Code"):
            yield place["start"], value, escape(value, quote=False)
        elif kind in ("Html", "InlineHtml"):
            yield place["start"], value, value
        elif value in _EMPHASES and (mark := _mark_meant_as_text(source, place["start"], place["end"])):
            yield place["start"] if kind == "Start" else place["end"] - len(mark), mark, mark
        elif kind == "Start" and (tag := _markdown_tag(value)):
            yield place["start"], "", f"<{tag}>"
            if tag == "li" and (long_number := _LONG_NUMBER.match(source, place["start"])):
                number = long_number[0].decode()
            if tag == "pre" and " " in (after_fence := _after_fence(value)):
                # More than a language's name, so the code itself.
                yield place["start"] + len("```"), after_fence, escape(after_fence, quote=False) + "\n"
        elif kind == "End" and (tag := _markdown_tag(value)):
            yield place["end"], "", f"</{tag}>"


def _mark_meant_as_text(source: bytes, start: int, end: int) -> str:
    """The mark round an emphasis that is really arithmetic or a range: 2*3*4, x**2 + y**2, 3~~4~~5."""
    before, after = source[start - 1 : start], source[end : end + 1]
    mark = source[start : start + 1 + (source[start] == source[start + 1])].decode()
    # Bold text often follows a word that lost its line break.
    is_text = (before.isalnum() or before == b")") and (len(mark) == 1 or after.isalnum())
    return mark if is_text else ""


def _after_fence(code_block: Any) -> str:
    kind = code_block["CodeBlock"]
    return str(kind["Fenced"]) if isinstance(kind, dict) else ""


def _markdown_tag(element: Any) -> str | None:
    if isinstance(element, str):
        return _MARKDOWN_TAGS.get(element)
    [(name, details)] = element.items()
    if name == "Heading":
        return str(details if isinstance(details, str) else details["level"]).lower()
    return _MARKDOWN_TAGS.get(name)


def _read(html: str, fields: Sequence[Span]) -> Read:
    closed = {name.lower() for name in _END_TAG.findall(html)}
    as_typed = not _LINE_TAG.search(html)  # With no tag to end a line, the text's own line breaks are meant.

    def guarded(part: str) -> str:
        return _TOKEN.sub(lambda token: token[0] if _is_markup(token, closed) else escape(token[0], quote=False), part)

    tokens = [token.span() for token in _TOKEN.finditer(html) if _is_markup(token, closed)] if fields else []
    if not tokens and not any(_is_markup(token, closed) for token in _TOKEN.finditer(html)):
        return Passage(html), tuple(fields)
    page = Page()
    _write(page, _parse(guarded(html)), as_typed)
    passage = page.passage()
    if not fields:
        return passage, ()

    # A second reading, with a comment at each bound, so that true fields can never change the text.
    def outside_tokens(offset: int) -> int:
        number = bisect_left(tokens, (offset, 0)) - 1
        return max(offset, tokens[number][1]) if number >= 0 else offset

    fields = [Span(outside_tokens(start), outside_tokens(end), label) for start, end, label in fields]
    bounds = sorted({0, len(html), *(offset for field in fields for offset in field[:2])})
    marked = "".join(f"{guarded(html[start:end])}<!--structurer:{end}-->" for start, end in pairwise(bounds))
    page = Page()
    sizes = _write(page, _parse(marked), as_typed)
    offsets = visible_offsets(page.passage().text)
    counts = {0: 0}
    for previous, bound in pairwise(bounds):
        counts[bound] = bisect_left(offsets, sizes[bound]) if bound in sizes else counts[previous]
    offsets = visible_offsets(passage.text)
    seen = [(counts[start], min(counts[end], len(offsets)), label) for start, end, label in fields]
    return passage, tuple(
        Span(offsets[first], offsets[last - 1] + 1, label) for first, last, label in seen if first < last
    )


def _is_markup(token: re.Match[str], closed: set[str]) -> bool:
    if token["name"] is None:
        return len(token[0]) > 1
    name, attributes = token["name"].lower(), token["attributes"] or ""
    if name in closed:
        return True
    if attributes.strip("/ \t\r\n"):
        # An unclosed <script> would hide all that follows.
        return name not in _UNSEEN and bool(_FIRST_ATTRIBUTE.match(attributes))
    return name in _SURE_TAGS or name in _HEADINGS


def _parse(html: str) -> Any:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)  # Or a long text is dropped in silence.
    # With the body opened here, the parser cannot take text for part of the head.
    source = "<html><body>" + _END_OF_PAGE.sub("", html).replace("\0", " ").replace("&shy;", "")
    root = etree.fromstring(source.encode(errors="replace"), parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise BadValue(f"the HTML breaks off in its line {fatal[0].line} ({fatal[0].message}).")
    return root


def _write(page: Page, root: Any, as_typed: bool) -> dict[int, int]:
    """Write an element. Gives the page's size at each of our own comments."""
    from lxml import etree

    sizes: dict[int, int] = {}
    styles = [(False, as_typed, False)]  # For each open element: bold, as typed, and whether it is a block.
    walk: Any = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        text = None if element is root else element.tail
        if event == "start":
            tag, style = element.tag, element.get("style")
            if tag in _UNSEEN or element.get("hidden") is not None or (style and _UNSEEN_STYLE.search(style)):
                styles.append((False, False, False))
                sizes.update(dict.fromkeys(_bounds(element.iter(etree.Comment)), page.size))
                walk.skip_subtree()
                continue
            bold, typed, _ = styles[-1]
            if not (style and _PLAIN_STYLE.search(style)):
                bold = bold or tag in _BOLD or bool(style and _BOLD_STYLE.search(style))
            styles.append((bold, typed or tag == "pre", _open(page, tag)))
            text = page.raised(element.text or " ") if tag == "sup" else element.text
        elif event == "end":
            if styles.pop()[2]:
                page.close_block()
        else:
            sizes.update(dict.fromkeys(_bounds([element]), page.size))
        if text:
            page.write(text, bold=styles[-1][0], as_typed=styles[-1][1])
    return sizes


def _bounds(comments: Iterable[Any]) -> list[int]:
    return [int(mark[1]) for comment in comments if (mark := _BOUND.fullmatch(comment.text or ""))]


def _open(page: Page, tag: str) -> bool:
    """Lay out a start tag. Says whether it opened a block."""
    if tag in _PARAGRAPHS:
        page.open_block(BlockKind.PARAGRAPH)
    elif tag in _ITEMS:
        page.open_item()
    elif tag in _HEADINGS:
        page.open_block(BlockKind.HEADING, _HEADINGS[tag])
    elif tag == "pre":
        page.open_block(BlockKind.CODE)
    else:
        if tag == "br":
            page.break_line()
        elif tag in ("td", "th"):
            page.break_cell()
        elif tag in ("img", "button", "input", "option"):
            page.write(" ")
        return False
    return True
