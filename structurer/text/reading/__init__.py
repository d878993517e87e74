"""Files, folders and rows to documents. docs/input.md is the manual."""

from structurer.text.reading.inputs import documents_from_rows, read_documents

__all__ = ["documents_from_rows", "read_documents"]
