"""What the adapters of both frameworks need."""

import hashlib


def single_seed(seed: int, offset: int) -> int:
    """For a generator that has no offset, and reads only the low bits of its seed."""
    digest = hashlib.sha256(f"{seed} {offset}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
