"""The two tests: sampling, pooling and measures."""
