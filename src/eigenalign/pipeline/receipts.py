"""Which key a result with a fixed path was built from.

A cached file has its key in its name, so it cannot go stale. A table or a report has a fixed
name. Its job leaves a receipt instead, and the result is current while the receipt matches.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from eigenalign.data.store import checksum, save_text


def issue(receipt: str, key: str, outputs: Sequence[str]) -> None:
    """Record that `key` made these files."""
    save_text(receipt, _text(key, outputs))


def matches(receipt: str, key: str, outputs: Sequence[str]) -> bool:
    """Whether `key` made these files, and they are still as it made them."""
    try:
        return Path(receipt).read_bytes() == _text(key, outputs).encode()
    except FileNotFoundError:
        return False


def _text(key: str, outputs: Sequence[str]) -> str:
    return json.dumps({"key": key, "files": {file: checksum(file) for file in outputs}})
