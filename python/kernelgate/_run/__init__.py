"""A run of the engine from Python: its options, its worker process and its results."""
