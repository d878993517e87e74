"""Where sentences, list items and paragraphs begin."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from structurer.text.words import fold

CAPITAL = "A-ZÀ-ÖØ-Þ"
CAPITALISED = rf"[{CAPITAL}][\w\u0300-\u036f]++"
_CAPITALISED_WORD = re.compile(rf"(?=[{CAPITAL}])\b{CAPITALISED}")
_FIRST_WORD = re.compile(rf"\W*+({CAPITALISED})")
_LEAST_OPENINGS = 4
_LEAST_SHARE = 0.4


def learn_openers(chunks: Iterable[str]) -> dict[str, float]:
    """Folded words whose capital often starts a chunk, each with the share of its capitals that do.

    Names, titles and German nouns have most of their capitals inside a sentence, so they are left out.
    """
    distinct = set(chunks)
    openings = _folded(first[1] for chunk in distinct if (first := _FIRST_WORD.match(chunk)))
    capitals = _folded(_CAPITALISED_WORD.findall(" ".join(distinct)))
    shares = {word: count / (capitals[word] + 1) for word, count in openings.items() if count >= _LEAST_OPENINGS}
    return {word: round(shares[word], 2) for word in sorted(shares) if shares[word] >= _LEAST_SHARE and word.isalpha()}


def _folded(spellings: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for spelling, count in Counter(spellings).items():
        counts[fold(spelling)] += count
    return counts


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# A name or a number follows these, so a capital after them starts no sentence.
_TITLES = _words("dr mr mrs ms mme mmes mlle prof st ste mt vs cf e.g i.e fig figs eq approx incl rev gen")
# These end a sentence only when a capital follows.
_ABBREVIATIONS = _words(
    "al appt appts apt apts av ave avg bd bldg blvd ca ch co corp dept env esp etc ex excl ft hr hrs hwy inc "
    "jr lb lbs ltd max mi min mins mn nb oz pers pp rd ref resp sdb sq sr tel tél univ vol yr yrs "
    "jan feb apr aug sep sept oct nov dec"
)
# Capitalised only at the start of a sentence, so they show a stop that the writer left out.
_OPENERS = _words(
    "The This These There They That It Its We Our You Your He She My If When Please However Also No All "
    "Although Do Don Feel Enjoy Nous Vous Notre Votre Nos Vos Il Elle Ils Ce Cette Ces Dans Si Tu Pour"
)
# No sentence ends on these.
_CONNECTIVES = _words(
    "a an the of in on at to for from by with and or as is are was be near above called like that than "
    "le la les un une de du des à au aux en et ou par pour sur avec dans est"
)
# Nor on these, which are often followed by a noun that the writer stresses with a capital.
_LEADERS = _CONNECTIVES | _words(
    "my our your his her its their this these those no not very has have if when where while which who because "
    "since but so into through about between after before notre votre nos vos ton ta tes son sa ses ce cette ces"
)
_SURE_OPENER = 0.7
"""The share of its capitals that must open a chunk, for a learnt opener to be no part of a name before it."""

_CLOSERS = r"""(?:["'”’)\]]|[ \u00a0\u202f]?»)*+"""
_TITLE_ENDINGS = "|".join(sorted({title[-3:] for title in _TITLES if title[-3:].isalpha() and len(title) > 2}))
# Most stops are of this kind, and need no closer look.
_PLAIN_STOP = rf"[.!?](?= [A-Z])(?<=[a-z]{{3}}.)(?<!(?:{_TITLE_ENDINGS}).)"
_CANDIDATE = re.compile(
    # The lookahead lets the scan skip quickly over what can start no candidate.
    rf"(?=[.!?…。！？؟।\r\n\f\u2028\u2029•▪●◦■►➢✓✔·*\-{CAPITAL}])(?:"
    rf"(?P<sure>{_PLAIN_STOP}|[。！？؟।]++[」』”’）]*+)"
    rf"|(?P<stop>[.!?…]++){_CLOSERS}"
    r"|(?P<line>[\r\n\f\u2028\u2029]\s*+)"
    r"|(?P<bullet>[•▪●◦■►➢✓✔]|(?<=\s)·|(?<= )(?:-|\*++ ?)(?=[A-ZÀ-Ý][a-zà-ÿ]))"
    rf"|(?<=[a-zà-ÿ0-9)] )(?P<opener>{'|'.join(sorted(_OPENERS))})(?=[ '’][a-zà-ÿ])"
    rf"|(?<=[\w\u0300-\u036f)\]] )(?P<capital>{CAPITALISED})(?=[\w/'’-]*+ [a-zà-ÿ]))"
)
_NEXT_WORD = re.compile(r"""(\s*+)["'“‘«(\[]*+(\w{0,30})""")
_LIST_MARK = re.compile(r"[-–—*+#>]|\(?\w{1,2}[.)]\s")
_NUMBER = re.compile(r"\d+|\w{1,3}\)")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")
_ADDRESS = re.compile(r"://|^www\b|@")
_LINE_BREAK = re.compile(r"\r\n|[\r\n\u2028]")
_WRAP_WIDTHS = range(55, 101)


def sentence_cuts(text: str, openers: Mapping[str, float]) -> Iterator[int]:
    """Offsets at which a new chunk may start, in order. White space on either side is not trimmed."""
    last_cut = line_start = 0
    for candidate in _CANDIDATE.finditer(text):
        start, end = candidate.span()
        match candidate.lastgroup:
            case "stop":
                cut = end if _stop_ends_sentence(text, candidate, last_cut) else 0
            case "line":
                cut = end if _break_ends_chunk(text, candidate, line_start) else 0
                line_start = end
            case "opener":
                before = _token_before(text, start)
                cut = start if before.lower() not in _CONNECTIVES else 0
            case "capital":
                share = openers.get(fold(candidate.group()))
                cut = start if share and _ends_before_opener(_token_before(text, start), share) else 0
            case "bullet":
                cut = start
            case _:
                cut = end
        if cut:
            last_cut = cut
            yield cut


def _token_before(text: str, offset: int) -> str:
    tokens = text[max(0, offset - 60) : offset].rsplit(None, 1)
    return tokens[-1].lstrip("([\"'“«") if tokens else ""


def _ends_before_opener(token: str, share: float) -> bool:
    if token.lower() in _LEADERS or _NUMBER.fullmatch(token):
        return False
    return share >= _SURE_OPENER or not token[:1].isupper()


def _stop_ends_sentence(text: str, stop: re.Match[str], last_cut: int) -> bool:
    following = _NEXT_WORD.match(text, stop.end())
    assert following is not None
    space, after = following.groups()
    before = _token_before(text, stop.start())
    if not space:
        capitalised = after.istitle() and (len(after) > 1 or text[following.end() :][:1] in (" ", "'", "’"))
        if not capitalised or _ADDRESS.search(before):
            return False
    if stop.group() != ".":
        # An ellipsis or a quoted question often stands inside a sentence.
        return not after[:1].islower() or stop.group()[-1] in "!?"
    if after in _OPENERS and before.lower() not in ("e.g", "i.e", "vs"):
        return True
    if before.isdigit():
        numbers_an_item = len(before) <= 2 and text[last_cut : stop.start()].strip() == before
        return not numbers_an_item
    if before.lower() in _TITLES or (len(before) == 1 and before.isupper()):
        return False
    if before.lower() == "no" and after[:1].isdigit():
        return False
    is_letter = len(before) == 1 and before.isalpha()
    if is_letter or before.lower() in _ABBREVIATIONS or _DOTTED.fullmatch(before):
        return after[:1].isupper() and not before.isupper()
    return True


def _break_ends_chunk(text: str, gap: re.Match[str], line_start: int) -> bool:
    """Tell a new paragraph or list line from a line that was only wrapped."""
    if len(_LINE_BREAK.findall(gap.group())) != 1 or _LIST_MARK.match(text, gap.end()):
        return True
    before = _token_before(text, gap.start())
    if before.endswith(":"):
        return True
    if text[gap.end() : gap.end() + 1].islower() or before.endswith(",") or before in _CONNECTIVES:
        return False
    return gap.start() - line_start not in _WRAP_WIDTHS
