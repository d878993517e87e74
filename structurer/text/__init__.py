"""Files to documents, documents to chunks, chunks to words and counts."""
