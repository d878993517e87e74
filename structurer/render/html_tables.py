"""Tables as HTML, for the workbench and the report."""

from collections.abc import Iterable

from lxml import etree

from structurer.render.markup import Element, add
from structurer.render.sheets import Sheet


def tables(sheets: Iterable[Sheet], remarks: Iterable[str] = ()) -> Element:
    namespaces: Element = {None: "http://www.w3.org/1999/xhtml"}
    root = etree.Element(f"{{{namespaces[None]}}}div", {"class": "sheets"}, namespaces)
    for sheet in sheets:
        table = add(add(root, "div", class_="sheet", tabindex=0), "table")
        add(table, "caption", sheet.title)
        kinds = ["number" if is_number else "text" for is_number in sheet.numeric]
        head, body = add(add(table, "thead"), "tr"), add(table, "tbody")
        for name, kind in zip(sheet.header, kinds, strict=True):
            add(head, "th", name, scope="col", class_=kind)
        for cells in sheet.texts:
            row = add(body, "tr")
            for cell, kind in zip(cells, kinds, strict=True):
                add(row, "td", cell, class_=kind)
    for remark in remarks:
        add(root, "p", remark, class_="note")
    return root
