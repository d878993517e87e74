"""Where sentences, list items and paragraphs begin."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from structurer.text.words import fold

CAPITAL = "A-ZÀ-ÖØ-Þ"
CAPITALISED = rf"[{CAPITAL}][\w\u0300-\u036f]++"
_CAPITALISED_WORD = re.compile(rf"[{CAPITAL}](?<!\w.)[\w\u0300-\u036f]++")
_FIRST_WORD = re.compile(rf"\W*+({CAPITALISED})")
_LEAST_OPENINGS = 4
_LEAST_SHARE = 0.4


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# A name or a number follows these, so a capital after them starts no sentence.
_TITLES = _words(
    "dr drs mr mrs ms messrs mme mmes mlle prof st ste mt vs cf e.g i.e fig figs eq approx incl rev gen "
    "capt sgt lt cpl pvt cmdr maj gov"
)
# These are titles only as written here, and with no number before them: "MM. Roux", but "12 mm." and "2 bd."
_EXACT_TITLES = _words("MM Col Sen Hon Adm bd av")
_STREETS = r"(?:Ave?|St|Rd|Blvd)\b(?!\.? [A-Z][a-z]++ [A-Z])"
_DOTTED_NAME_ENDINGS = _words("js net io com org py ai")
# These end a sentence only when a capital follows.
_ABBREVIATIONS = _words(
    "al appt appts apt apts av ave avg bd bldg blvd ca ch co corp dept env esp etc ex excl ft hr hrs hwy inc "
    "jr lb lbs ltd max mi min mins mn nb oz pers pp rd ref resp sdb sq sr tel tél univ vol yr yrs "
    "jan feb apr aug sep sept oct nov dec mon tue tues thu thur thurs fri"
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

_EMOJI = r"[\U0001f300-\U0001faff\u2639\u263a\u2764\ufe0f\u200d]"
# Quotes, brackets, note marks, the end of an emphasis, and emoji belong to the sentence before them.
_CLOSERS = rf"""(?:["'”’)\]]|[ \u00a0\u202f]?»|\[\d{{1,3}}\]|[*_]{{1,3}}+(?!\w)| ?{_EMOJI}++(?!\w))*+"""
_TITLE_ENDINGS = "|".join(sorted({title[-3:] for title in _TITLES if title[-3:].isalpha() and len(title) > 2}))
# Most stops are of this kind, and need no closer look.
_PLAIN_STOP = rf"(?= [A-Z])(?<=[a-z]{{3}}[.!?])(?<!(?:{_TITLE_ENDINGS}).)(?! {_STREETS})"
_BULLETS = "•▪●◦■►➢✓✔"
_BREAKS = r"\r\n\f\u2028\u2029"
# The scan is quick only if the pattern starts with a plain class, so each kind looks back at its first character.
_CANDIDATE = re.compile(
    rf"[.!?…。！？؟।{_BREAKS}{_BULLETS}·*\-1-9{CAPITAL}](?:"
    rf"(?<=[\w\u0300-\u036f)\]] [{CAPITAL}])(?P<capital>[\w\u0300-\u036f]++)(?=[\w/'’-]*+[ '’][a-zà-ÿ])"
    r"|(?<=[.!?],[A-Z])(?P<label>)(?=[A-Z /&]{2,60}:)"
    rf"|(?<![{CAPITAL}])(?:"
    rf"(?P<sure>{_PLAIN_STOP}|(?<=[。！？؟।])[。！？؟।]*+[」』”’）]*+)"
    rf"|(?<=[.!?…])(?P<stop>(?<=\.)(?: \.){{2,}}+|[.!?…]*+){_CLOSERS}"
    rf"|(?<=[{_BREAKS}])(?P<line>\s*+)"
    r"|(?<!\S.)(?<=\d)(?P<number>\d?)(?=[.)] +[A-ZÀ-Ý])"
    rf"|(?P<bullet>(?<=[{_BULLETS}])|(?<=\s·)|(?:(?<= -)|(?<= \*)\**+ ?)(?=[A-ZÀ-Ý][a-zà-ÿ]))))"
)
_OPENER_IN_TEXT = re.compile(r"[a-zà-ÿ0-9)] \w+[ '’][a-zà-ÿ]")
_NEXT_WORD = re.compile(r"""(\s*+)["'“‘«(\[]*+(\w{0,30})""")
_LIST_MARK = re.compile(r"[-–—*+#>]|\(?\w{1,2}[.)]\s")
_NUMBER = re.compile(r"\d+|\w{1,3}\)")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.)+[^\W\d]")
_ADDRESS = re.compile(r"://|^www\b|@")
_LINE_BREAK = re.compile(r"\r\n|[\r\n\u2028]")
_STREET_AFTER = re.compile(rf" {_STREETS}")
_INNER_LINE = re.compile(r"^(.*\S)[ \t]*\r?\n(?=[ \t]*[^\W\d])", re.MULTILINE)
_WRAP_WIDTHS = range(30, 161)
_FULL_LINE = 0.8
"""A wrapped line is at least this share of the width."""
_LEAST_WRAPPED_LINES = 8


def sentence_cuts(
    text: str, first: int, last: int, openers: Mapping[str, float], wrap_width: int | None
) -> Iterator[int]:
    """Offsets in `text[first:last]` at which a new chunk may start, in order. White space is not trimmed."""
    last_cut, item = first, 0
    line_start = text.rfind("\n", max(0, first - _WRAP_WIDTHS.stop), first) + 1
    for candidate in _CANDIDATE.finditer(text, first, last):
        start, end = candidate.span()
        match candidate.lastgroup:
            case "sure":
                cut = end
            case "capital":
                word = candidate.group()
                if word in _OPENERS and _OPENER_IN_TEXT.match(text, start - 2):
                    cut = start if _token_before(text, start).lower() not in _CONNECTIVES else 0
                else:
                    share = openers.get(fold(word)) if openers else None
                    cut = start if share and _ends_before_opener(_token_before(text, start), share) else 0
            case "stop":
                cut = end if end < last and _stop_ends_sentence(text, candidate, last_cut) else 0
            case "line":
                cut = end if _break_ends_chunk(text, candidate, line_start, last_cut, wrap_width) else 0
                line_start = end
            case "number":
                # A list in one line counts up from a 1 that follows a colon or starts a chunk.
                opens = candidate.group() == "1" and text[max(last_cut, start - 9) : start].strip()[-1:] in ("", ":")
                goes_on = item > 0 and int(candidate.group()) == item + 1
                cut, item = (start, int(candidate.group())) if opens or goes_on else (0, item)
            case _:
                cut = start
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
        if not capitalised or _ADDRESS.search(before) or after.lower() in _DOTTED_NAME_ENDINGS:
            return False
    if stop.group() != ".":
        # An ellipsis or a quoted question often stands inside a sentence.
        return not after[:1].islower() or stop.group()[-1] in "!?"
    if after in _OPENERS and before.lower() not in ("e.g", "i.e", "vs"):
        return True
    if before.isdigit():
        numbers_an_item = len(before) <= 2 and text[last_cut : stop.start()].strip() == before
        return not numbers_an_item
    if before == "St" or before in _EXACT_TITLES:
        earlier = text[max(last_cut, stop.start() - 60) : stop.start() - len(before)].split()
        if before != "St":
            return bool(earlier) and earlier[-1][0].isdigit() and after[:1].isupper()
        # "Main St." is a street, and "at St. Paul" a saint.
        is_street = len(earlier) > 1 and earlier[-1].istitle() and earlier[-1].isalpha()
        return is_street and after[:1].isupper() and text[following.end() :][:2].islower()
    if before.lower() in _TITLES or (len(before) == 1 and before.isupper()):
        return False
    if before.istitle() and len(before) <= 4 and (after[:1].islower() or _STREET_AFTER.match(text, stop.end())):
        return False
    if before.lower() == "no" and after[:1].isdigit():
        return False
    is_letter = len(before) == 1 and before.isalpha()
    if is_letter or before.lower() in _ABBREVIATIONS or _DOTTED.fullmatch(before):
        return after[:1].isupper() and not before.isupper()
    return True


def _break_ends_chunk(text: str, gap: re.Match[str], line_start: int, last_cut: int, wrap_width: int | None) -> bool:
    """Tell a new paragraph or list line from a line that was only wrapped."""
    if len(_LINE_BREAK.findall(gap.group())) != 1 or _LIST_MARK.match(text, gap.end()):
        return True
    before, length = _token_before(text, gap.start()), gap.start() - line_start
    if before.endswith(":") or length >= _WRAP_WIDTHS.stop:
        return True
    goes_on_in_lower_case = text[gap.end() : gap.end() + 1].islower()
    if wrap_width and length <= wrap_width / _FULL_LINE:
        next_word = _NEXT_WORD.match(text, gap.end())
        assert next_word is not None
        if length + len(next_word.group()) >= _FULL_LINE * wrap_width:
            return False
    # With no width to go by, only a sentence that is plainly unfinished goes on.
    if before.endswith(",") or before in _CONNECTIVES:
        return length < _WRAP_WIDTHS.start and not goes_on_in_lower_case
    is_sentence = text[last_cut : last_cut + 9].lstrip()[:1].isupper()
    return not (is_sentence and goes_on_in_lower_case and length in _WRAP_WIDTHS)


def learn_wrap_width(texts: Iterable[str]) -> int | None:
    """The width at which the texts' lines were wrapped: most long lines end just short of it, and with no stop."""
    lines = {line for text in texts if "\n" in text for line in _INNER_LINE.findall(text)}
    lengths = sorted(len(line) for line in lines if line[-1] not in ".!?:。")
    if len(lengths) < _LEAST_WRAPPED_LINES:
        return None
    width = lengths[int(0.9 * len(lengths))]
    long = [length for length in lengths if length > width / 2]
    full = sum(_FULL_LINE * width <= length <= 1.1 * width for length in long)
    return width if width in _WRAP_WIDTHS and full >= max(_LEAST_WRAPPED_LINES, 0.75 * len(long)) else None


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
