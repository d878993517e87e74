import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from structurer.induction.kernels.pieces import compiled_pieces
from structurer.text.chunking import Chunker
from structurer.text.document import Block, BlockKind, Body
from structurer.text.tokens import Gap, tokenise
from structurer.text.words import WORD, fold, fold_case, spellings_in, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cœur de l’ÉTÉ", ["coeur", "de", "l", "ete"]),
        ("Straße ﬁne Łódź İzmir", ["strasse", "fine", "lodz", "izmir"]),
        (unicodedata.normalize("NFD", "hôtel élégant"), ["hotel", "elegant"]),
        ("wi-fi snake_case 45m²", ["wi", "fi", "snake", "case", "45m"]),
        ("bath\xadroom", ["bathroom"]),
        ("नाश्ता मुफ़्त", ["नाश्ता", "मुफ़्त"]),
        ("فُنْدُق جميل", ["فندق", "جميل"]),
        ("海边WiFiが", ["海", "边", "wifi", "が"]),
    ],
)
def test_words_are_whole_and_folded(text, words):
    assert words_of(text) == words


def test_folding_case_keeps_accents():
    assert fold_case("CÔTE") == fold_case("co\u0302te") == "côte"


@given(st.text())
def test_a_folded_word_is_one_token_of_the_index(text):
    for word in words_of(text):
        assert word
        assert all(character.isalnum() for character in word if character.isascii())
    assert [fold(word) for word in words_of(text, fold_case)] == words_of(text)


@given(st.lists(st.text() | st.text("ab É.\n海", max_size=30), max_size=5))
def test_the_fast_path_agrees_with_matching_each_chunk(texts):
    tokens = tokenise([*map(Body, texts)], Chunker())
    assert tokens.folded_chunks() == [" ".join(words_of(chunk)) for text in texts for chunk in Chunker().chunks(text)]
    assert len(tokens.chunk_offsets) == len(texts) + 1


def test_copies_are_counted_by_words_with_digits_folded():
    tokens = tokenise([*map(Body, ["Rent is 900. No pets.", "RENT is 75! Pets."])], Chunker())
    assert tokens.first_copies.tolist() == [0, 1, 0, 3]
    assert tokens.chunk_weights.tolist() == [0.5, 1, 0.5, 1]


def test_entropy_is_in_bits():
    assert tokenise([*map(Body, ["one two three four", "so so", "!"])], Chunker()).entropies().tolist() == [2, 0, 0]


def test_each_chunk_knows_its_gap_and_whether_it_is_code():
    marked = Body(
        "Run it.\n\nx = 1\n\nDone", (Block(0, 7), Block(9, 14, BlockKind.CODE), Block(16, 20, BlockKind.ITEM))
    )
    tokens = tokenise([Body("One. Two.\nThree.\n\nFour.\n- five"), Body(""), marked], Chunker())
    plain_gaps = [Gap.BLOCK, Gap.SPACE, Gap.LINE, Gap.BLANK_LINE, Gap.ITEM]
    assert tokens.gaps.tolist() == [*plain_gaps, Gap.BLOCK, Gap.BLOCK, Gap.ITEM]
    assert tokens.select(tokens.is_code).chunk_texts() == ["x = 1"]


def test_selected_chunks_keep_their_words_and_documents():
    tokens = tokenise([*map(Body, ["Red wi-fi. Blue.", "Green.", "Pink. C# too."])], Chunker())
    selected = tokens.select(np.array([True, False, False, False, True]))
    assert selected.folded_chunks() == ["red wi fi", "c too"]
    assert selected.chunk_offsets.tolist() == [0, 1, 1, 2]
    assert [selected.pieces[piece] for piece in selected.piece_ids] == ["Red", "wi-fi.", "C#", "too."]


def test_the_quick_pattern_finds_the_same_words_as_the_whole_rule():
    texts = [f"a{chr(code)}b {chr(code)}" for code in range(0x3100)]
    assert [*map(spellings_in, texts)] == [*map(WORD.findall, texts)]


SPACES = [chr(code) for code in range(0x110000) if chr(code).isspace()]


@given(
    st.lists(st.lists(st.sampled_from([*SPACES, *"aab.!。池\0😀\ud83d\ude00", "Ab", ". The"])).map("".join), max_size=6)
)
def test_the_kernel_splits_as_python_does(texts):
    plain, compiled = (tokenise([*map(Body, texts)], Chunker(), *split) for split in ([], [compiled_pieces]))
    assert plain.pieces == compiled.pieces
    assert np.array_equal(plain.piece_ids, compiled.piece_ids)
    assert np.array_equal(plain.piece_offsets, compiled.piece_offsets)
