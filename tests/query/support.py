"""What the tests of the engines share."""

import os
import time
import unicodedata
from contextlib import suppress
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
]
GAPS = [" ", " ", " ", ". ", ".\r\n\r\n", "-", "'", ", ", " & <", "\x00", "\u00a0", "_", '"']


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
    """The matching rule, slowly, over the exported XML. It shares no code with the search."""

    def __init__(self, corpus):
        structurer.export(corpus, xml := BytesIO())
        self.root = ElementTree.fromstring(xml.getvalue())
        self._words = {}

    def search(self, terms, tag=None, exact=False):
        """Each term is its text, and whether it ends with a prefix."""
        wanted = [(self.words(text, exact), prefix) for text, prefix in terms]
        return {
            doc.get("id")
            for doc in self.root
            for unit in doc.iter(tag or "doc")
            if all(any(_stands_in(self.words(s.text, exact), *term) for s in unit.iter("s")) for term in wanted)
        }

    def words(self, text, exact=False):
        if (text, exact) not in self._words:
            self._words[text, exact] = [_folded(word, exact) for word in _split(text)]
        return self._words[text, exact]


def _split(text):
    words, is_open = [], False
    for character in text:
        kind = unicodedata.category(character)
        if unicodedata.name(character, "").startswith(("CJK UNIFIED", "HIRAGANA LETTER", "KATAKANA LETTER")):
            words.append(character)
            is_open = False
        elif kind[0] == "L" or kind in ("Nd", "Nl") or (is_open and (kind[0] == "M" or character == "\u00ad")):
            words.append((words.pop() if is_open else "") + character)
            is_open = True
        else:
            is_open = False
    return words


def _folded(word, exact):
    word = unicodedata.normalize("NFKD", word).casefold()
    word = word.replace("\u00ad", "")
    if not exact:
        accents = ("COMBINING", "ARABIC KASRA")
        word = "".join(c for c in word if not unicodedata.name(c).startswith(accents)).replace("œ", "oe")
    return unicodedata.normalize("NFC", word)


def _stands_in(words, term, prefix):
    windows = (words[start : start + len(term)] for start in range(len(words) - len(term) + 1))
    return any(w == term or (prefix and w[:-1] == term[:-1] and w[-1].startswith(term[-1])) for w in windows)
