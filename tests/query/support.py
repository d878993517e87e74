"""What the tests of the engines share."""

import os
import re
import time
import unicodedata
from contextlib import suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import pytest

import structurer
from structurer.query.basex.server import find_jar, find_java

# Each group is one word to the search, or a near miss that must stay apart.
WORDS = [
    *("cœur", "Cœur", "COEUR", "cour", "Straße", "STRASSE", "strase", "côte", "côté", "cote", "co\u0302te"),
    *("lagon", "lagons", "Lagon", "sea", "view", "l", "eau", "ﬁn", "fin", "ΟΔΟΣ", "οδός", "Ёж", "еж", "İzmir", "izmir"),
    *(
        "490",
        "b52",
        "NEAR",
        "and",
        "東京",
        "京都",
        "iPhone",
        "हिन्दी",
        "हिंदी",
        "كِتاب",
        "كتاب",
        "soft\u00adware",
        "software",
    ),
    *("iPhone手机", "東京490", "\u2764\ufe0flagons", "\u0301fin", "m²", "Ⅷ", "𝐛𝟓𝟐", "donaudampfschifffahrt" * 6),
    *("C#", "C++", "C+", "c", ".NET", "net", "ASP.NET", "3.5", "3-5", "35", "24/7", "A/C", "$35", "35€", "35%", "-5"),
    *("wifi", "Wi-Fi", "wi\u2011fi", "wi fi", "wi-fi-sea", "wifisea", "e-mail", "email", "sea view Sea", "cô-te"),
]
GAPS = [" ", " ", " ", ". ", ".\r\n\r\n", "-", "'", ", ", " & <", "\x00", "\u00a0", "_", '"', "\n", "\t", " \x0c"]


def require_basex():
    try:
        return find_jar(), find_java()
    except structurer.StructurerError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def processes_naming(text):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if str(text).encode() in (command := file.read_bytes()):
                found.append((int(file.parent.name), command.decode().split("\0")))
    return found


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


class Oracle:
    """The matching rule, slowly, over the exported XML. It shares no code with the search.

    A query is the text of a term, or ("all", parts, without), ("any", parts) or ("in", tag, part).
    """

    def __init__(self, corpus):
        structurer.export(corpus, xml := BytesIO())
        self.root = ElementTree.fromstring(xml.getvalue())
        self._chunks = {}
        for doc in self.root:
            self._note_chunks(doc, "")

    def _note_chunks(self, element, gap):
        if element.tag == "s":
            text = "".join(element.itertext())
            is_bare = bool(gap) and {unicodedata.category(c) for c in gap} == {"Zs"} and _split(text)[0][0] == ""
            self._chunks[element] = (
                text,
                is_bare,
                unicodedata.category(text[-1:] or " ")[0] in "LNM" or text[-1:] in "#+%$€",
            )
            return ""
        gap += element.text or ""
        for child in element:
            gap = self._note_chunks(child, gap) + (child.tail or "")
        return gap

    def search(self, terms, tag=None, exact=False):
        """Each term is its text, and whether it ends with a prefix."""
        return self.scan(("all", [text + "*" * prefix for text, prefix in terms], []), [tag] if tag else [], [], exact)

    def scan(self, query, tags=(), not_in=(), exact=False):
        query = ("any", [("in", tag, query) for tag in tags]) if tags else query
        found = set()
        for doc in self.root:
            barred = {s for tag in not_in for element in doc.iter(tag) for s in element.iter("s")}
            if self._holds(query, doc, set(doc.iter("s")) - barred, exact):
                found.add(doc.get("id"))
        return found

    def _holds(self, query, doc, chunks, exact):
        if isinstance(query, str):
            pieces = [_spellings(piece, exact) for piece in query.split() if _split(piece)[1]]
            for row in self._rows(doc, chunks, exact):
                places = range(len(row))
                for piece in pieces:
                    places = [at + len(own) for own in piece for at in _standing(own, row, places)]
                if places:
                    return True
            return False
        if query[0] == "in":
            return any(self._holds(query[2], doc, chunks & set(e.iter("s")), exact) for e in doc.iter(query[1]))
        if query[0] == "any":
            return any(self._holds(part, doc, chunks, exact) for part in query[1])
        return all(self._holds(part, doc, chunks, exact) for part in query[1]) and not any(
            self._holds(part, doc, chunks, exact) for part in query[2]
        )

    def _rows(self, doc, chunks, exact):
        """The stretches of words that a phrase may span."""
        rows, is_open = [], False
        for s in doc.iter("s"):
            if s not in chunks:
                is_open = False
                continue
            text, follows_spaces, ends_open = self._chunks[s]
            rows.append((rows.pop() if is_open and follows_spaces else []) + _words(text, exact))
            is_open = ends_open
        return rows


@cache
def _split(text):
    """The gaps and the words."""
    gaps, words, is_open = [""], [], False
    for character in text:
        kind = unicodedata.category(character)
        is_alone = unicodedata.name(character, "").startswith(("CJK UNIFIED", "HIRAGANA LETTER", "KATAKANA LETTER"))
        is_letter = kind[0] == "L" or kind in ("Nd", "Nl")
        if is_open and not is_alone and (is_letter or kind[0] == "M" or character == "\u00ad"):
            words[-1] += character
        elif is_letter:
            words.append(character)
            gaps.append("")
            is_open = not is_alone
        else:
            gaps[-1] += "\ufffd" if kind[0] in "NM" else "-" if character == "\u2011" else character
            is_open = False
    return gaps, words


@cache
def _words(text, exact):
    """Each folded, between its gaps."""
    gaps, words = _split(text)
    return [(gaps[place], _folded(word, exact), gaps[place + 1]) for place, word in enumerate(words)]


def _folded(word, exact):
    word = unicodedata.normalize("NFKD", word).casefold()
    word = word.replace("\u00ad", "")
    if not exact:
        accents = ("COMBINING", "ARABIC KASRA")
        word = "".join(c for c in word if not unicodedata.name(c).startswith(accents)).replace("œ", "oe")
    return unicodedata.normalize("NFC", word)


@cache
def _spellings(piece, exact):
    """Each is a list of words. A word is three patterns: for the gap before it, for itself and for the gap after."""
    gaps, words = _split(piece)
    is_cjk = [unicodedata.name(word[0]).startswith("CJK") for word in words]
    words = [_folded(word, exact) for word in words]
    hyphens = [n for n in range(1, len(words)) if gaps[n] == "-" and not (words[n - 1][-1] + words[n][0]).isdigit()]
    joints = [".*" if n in hyphens or gaps[n] in ("", "'") else re.escape(gaps[n]) for n in range(1, len(words))]
    variants = [(words, joints)]
    if not exact:
        closable = [n for n in hyphens if not is_cjk[n]]
        for n in closable:
            variants.append(([*words[: n - 1], words[n - 1] + words[n], *words[n + 1 :]], joints[: n - 1] + joints[n:]))
        if len(closable) == len(joints):
            variants.append((["".join(words)], []))
        for n, word in enumerate(words):
            for cut in range(1, len(word) if len(word) <= 40 else 0):
                if not word[cut - 1 : cut + 1].isdigit():
                    halved = [*words[:n], word[:cut], word[cut:], *words[n + 1 :]]
                    variants.append((halved, [*joints[:n], "-", *joints[n:]]))
    is_led = re.search(r"(?<!\.)\.$|[#@$€]$", gaps[0]) or (gaps[0][-1:] in ("-", "+") and words[0][0].isdigit())
    before = ".*" + re.escape(gaps[0][-1]) if is_led else ".*"
    marks = re.match("[#+%$€]*", gaps[-1])[0]
    after, ending = re.escape(marks) + "(?![#+%$€]).*" if marks else ".*", ".*" * gaps[-1].startswith("*")
    spellings = []
    for own, between in variants:
        patterns = zip([before] + [".*"] * len(between), [*own[:-1], own[-1] + ending], [*between, after], strict=True)
        spellings.append([[_matcher(pattern) for pattern in word] for word in patterns])
    return spellings


@cache
def _matcher(pattern):
    return pattern.__eq__ if pattern.isalnum() else re.compile(pattern, re.DOTALL).fullmatch


def _standing(spelling, row, places):
    for ahead, (before, word, after) in enumerate(spelling):
        places = [at for at in places if at + ahead < len(row) and word(row[at + ahead][1])]
        places = [at for at in places if before(row[at + ahead][0]) and after(row[at + ahead][2])]
    return places
