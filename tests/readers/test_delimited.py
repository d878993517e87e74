import pytest

from structurer.text.document import Document, Span

FORMS = {
    "clean": 'id,text,city\n007,"Près du lagon, calme",Nice\n8,Tennis,\n',
    "semicolons": "id;text;city\r\n007;Près du lagon, calme;Nice\r\n8;Tennis;\r\n",
    "tabs": "id\ttext\tcity\r007\tPrès du lagon, calme\tNice\r8\tTennis\t",
    "separator line": "sep=;\nid;text;city\n007;Près du lagon, calme;Nice\n8;Tennis;\n",
    "titles": "Hotels, by city;;\n;;\nid;text;city\n007;Près du lagon, calme;Nice\n;;\n\n8;Tennis;\n",
    "wide title": "Export;2024;v2\nid;text;city\n007;Près du lagon, calme;Nice\n8;Tennis;\n",
    "typed": 'ID, Text , city\n007, "Près du lagon, calme", Nice\n8, Tennis, \n',
    "padded": ";id;text;city;;\n;007;Près du lagon, calme;Nice;;\n;8;Tennis;;;\n",
    "joined files": "id;text;city\n007;Près du lagon, calme;Nice\nid;text;city\n8;Tennis;\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_agree(read, form):
    assert read("a.csv", FORMS[form]) == [
        Document("007", "Près du lagon, calme", {"city": "Nice"}),
        Document("8", "Tennis", {"city": ""}),
    ]


def test_excel_unicode_text_is_a_table(texts):
    assert texts("a.txt", FORMS["tabs"].encode("utf-16")) == ["Près du lagon, calme", "Tennis"]


def test_cells_are_kept_exactly(texts, notes):
    assert texts("a.csv", 'id,text\n1,"a, b\r\nc, ""d"""\n2, 5" tall \n') == ['a, b\r\nc, "d"', ' 5" tall ']
    assert notes == []


def test_one_column(texts):
    assert texts("a.csv", 'text\nGood, cheap\n""\n\nBad, dear\n') == ["Good, cheap", "", "Bad, dear"]


def test_unnamed_and_repeated_headers(read):
    [document] = read("a.csv", ",text,note,note\n0,Pool,a,b\n")
    assert document.columns == {"column_1": "0", "note": "a", "note_2": "b"}


def test_unnamed_index_is_not_a_title(texts):
    review = "The room was quiet and very clean"
    assert texts("a.csv", f",review\n0,{review}\n1,{review}\n") == [review, review]


def test_cell_that_says_text_is_not_the_header(texts):
    body = "The room was quiet and very clean"
    assert texts("a.csv", f"kind,body\nmail,{body}\ntext,{body}\n") == [body, body]


def test_missing_texts_are_empty(texts):
    assert texts("a.csv", "id,body\n1,NaN\n2,NULL\n3,Nan\n", text_columns=["body"]) == ["", "", "Nan"]


def test_spans_in_a_cell(read):
    documents = read("a.csv", 'text,spans\nPool,"[[0, 4, ""a""]]"\nSea,\n')
    assert [document.true_fields for document in documents] == [(Span(0, 4, "a"),), ()]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,a\n2,"b\n3,c\n', "line 3: a double quote"),
        ('id,text\n1,"a\n2,"b"\n', "line 2: a double quote"),
        ("id,text\n1,a\n2,b, c\n", "line 3: 3 cell(s), but the header (line 1) has 2"),
        ("id,review\n1,A quiet room, and very clean\n2,Sea, sun, sand\n", "line 2: 3 cell(s)"),
        ("id,text,city\n1,a\nb,Nice\n", "line 2: 2 cell(s)"),
        ("id,text\n1,a\n,b\n", "line 3: the id is empty"),
        ('id,text\n1,"a\nb"\n1,c\n', "line 4: the id '1' is already used by a.csv, line 2"),
        ("1,The room was quiet and clean\n2,We liked the pool a great deal\n", "header seems to be missing"),
    ],
)
def test_broken_tables(refusal, content, message):
    assert message in refusal("a.csv", content)


def test_rows_between_two_stray_quotes(refusal, texts, notes):
    assert "lines 2 to 4: quotes make" in refusal("a.csv", 'id,text\n1,"Nice\n2,Fine\n3,A screen of 5"\n')
    assert texts("a.csv", 'id,text\n1,"Nice\nDeposit 2,400"\n') == ["Nice\nDeposit 2,400"]
    assert "lines 2 to 3" in notes[0]


@pytest.mark.parametrize("filler", [0, 30_000])
@pytest.mark.parametrize(
    "cells",
    [
        ['"Bright flat.', "Second flat.", 'A screen of 42"', "Fourth."],
        ['"Great" said all.', '"Never again"'],
        ["First.", '"Never closed', "Third."],
    ],
)
def test_stray_quotes_in_tsv_are_text(texts, cells, filler):
    cells = ["Plain."] * filler + cells
    assert texts("a.tsv", "id\ttext\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells))) == cells


def test_quotes_above_a_stray_one_are_text_too(texts):
    assert texts("a.tsv", 'id\ttext\n1\t"Wow"\n2\t"Great" said all.\n') == ['"Wow"', '"Great" said all.']


def test_quoted_tsv(texts):
    content = 'id\ttext\n1\t"Run:\n\tmake"\n2\t"A ""b"""\n3\t"Sea, sun"\n'
    assert texts("a.tsv", content) == ["Run:\n\tmake", 'A "b"', "Sea, sun"]


@pytest.mark.parametrize(
    "further",
    [
        'Id,How was it?\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"',
        "Response ID,How?",
        ",Open-Ended Response",
    ],
)
def test_survey_exports(texts, notes, further):
    assert texts("a.csv", f"ResponseId,Q1\n{further}\nR_1,Quiet.\n", text_columns="Q1") == ["Quiet."]
    assert "further header row" in notes[0]


def test_a_row_of_totals_is_no_document(texts, notes):
    assert texts("a.csv", "id,text,n\nsum,Pool,1\nb,,2\nTotal,,3\n") == ["Pool", ""]
    assert "line 4: skipped a row of totals" in notes[0]
