"""The two tests: judging, topics and TREC files, and measures."""
