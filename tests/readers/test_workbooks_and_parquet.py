import sys
import zipfile
import zoneinfo
from datetime import date, timedelta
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


def rewrite(name, new_name, old, new):
    with zipfile.ZipFile(name) as source, zipfile.ZipFile(new_name, "w") as target:
        for part in source.namelist():
            target.writestr(part, source.read(part).replace(old, new))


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
    rewrite("a.xlsx", "b.xlsx", b"A1:A4", b"A1:A2")
    rewrite("b.xlsx", "c.xlsx", b"1+1</f><v>", b"1+1</f><v>2")
    assert texts("c.xlsx") == ["=) lovely", "plain", "2"]


def test_a_style_that_the_workbook_lacks(texts):
    workbook(Data=[["id", "text"], [1, "Pool"]]).save("a.xlsx")
    rewrite("a.xlsx", "b.xlsx", b'<c r="A2"', b'<c r="A2" s="9"')
    assert texts("b.xlsx") == ["Pool"]


def test_strict_workbook(refusal):
    workbook(Data=[["text"], ["Pool"]]).save("a.xlsx")
    rewrite("a.xlsx", "b.xlsx", b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml")
    assert "save it as an ordinary workbook" in refusal("b.xlsx")


def test_durations(read):
    workbook(Data=[["text", "stay"], ["Pool", timedelta(hours=30)]]).save("a.xlsx")
    assert read("a.xlsx")[0].columns == {"stay": "1 day, 6:00:00"}


def test_zoned_timestamps_need_no_zone_files(read):
    times = pa.array([1_719_828_000_000], pa.timestamp("ms", "Europe/Paris"))
    pq.write_table(pa.table({"text": ["Pool"], "at": times}), "a.parquet")
    zoneinfo.reset_tzpath([])  # As on Windows.
    zoneinfo.ZoneInfo.clear_cache()
    try:
        assert read("a.parquet")[0].columns == {"at": "2024-07-01T12:00:00+02:00"}
    finally:
        zoneinfo.reset_tzpath()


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
