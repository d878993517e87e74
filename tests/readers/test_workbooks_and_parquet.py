import sys
import zipfile
from datetime import date
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from structurer.text.document import Document


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_cells_as_shown(read):
    book = workbook(Data=[["Hotels"], [], ["ID", "Text", "day"], [7, "a_x000D_\nb", date(2024, 2, 1), 1.5], [8]])
    book["Data"]["A4"].number_format = "000"
    book.save("a.xlsx")
    assert read("a.xlsx") == [
        Document("007", "a\r\nb", {"day": "2024-02-01", "column_4": 1.5}),
        Document("8", "", {"day": ""}),
    ]


def test_no_sheet_is_lost_in_silence(texts, notes):
    book = workbook(Cover=[["Report"]], May=[["text"], ["a"]], June=[["text"], ["b"]], Old=[["text"], ["c"]])
    book["Old"].sheet_state = "hidden"
    book.save("a.xlsx")
    assert texts("a.xlsx") == ["a", "b"]
    assert "skipped the sheet(s) 'Cover', 'Old'" in notes[0]


def test_formulas_and_a_wrong_declared_range(texts):
    workbook(Data=[["text"], ["=) lovely"], ["plain"], ["=1+1"]]).save("a.xlsx")
    with zipfile.ZipFile("a.xlsx") as old, zipfile.ZipFile("b.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name).replace(b"A1:A4", b"A1:A2")
            new.writestr(name, part.replace(b"1+1</f><v>", b"1+1</f><v>2"))
    assert texts("b.xlsx") == ["=) lovely", "plain", "2"]


def test_parquet(read):
    times = pa.array([1_500_000_001, None], pa.timestamp("ns"))
    table = {"id": [1.0, 2.0], "text": ["Pool", None], "at": times, "price": [Decimal("1.50"), None]}
    pq.write_table(pa.table(table), "a.parquet")
    assert read("a.parquet") == [
        Document("1", "Pool", {"at": "1970-01-01T00:00:01.500000", "price": "1.50"}),
        Document("2", "", {"at": None, "price": None}),
    ]


@pytest.mark.parametrize(("name", "start"), [("a.xlsx", b"PK\x03\x04"), ("a.parquet", b"PAR1")])
def test_damaged_file(refusal, name, start):
    assert refusal(name, start + b"cut short").startswith(f"{name}: cannot be read as")


def test_missing_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert 'pip install ".[parquet]"' in refusal("a.parquet", b"PAR1")
