"""Short checksums for file names. They use zlib, because hashlib is slow to import."""

import zlib

from memtool.format.memory import Memory


def name_for(*parts: object) -> str:
    """Return a file name that stands for these values."""
    data = ascii(parts).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def wording_of(memory: Memory) -> str:
    """Return a checksum that changes when the memory's title or text does."""
    return f"{zlib.crc32(memory.full_text.encode()):08x}"
