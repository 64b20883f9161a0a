"""A hash of the code that a job runs: its script and all of eigenalign that the script imports."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from eigenalign.pipeline.locations import PACKAGE, WORKFLOW

# The package imports itself in this form only, which a test checks against the syntax tree.
_IMPORT = re.compile(r"^ *from eigenalign\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(script: str, module: str | None = None) -> str:
    """The hash for scripts/`script`.py, with a `module` that the script loads by name."""
    digest = hashlib.sha256()
    for content in sorted(file.read_bytes() for file in sources(script, module)):
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()


def sources(script: str, module: str | None = None) -> set[Path]:
    """The files behind `fingerprint`."""
    waiting = [WORKFLOW / "scripts" / f"{script}.py", *([_file(module)] if module else [])]
    found: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += imports(file)
    return found


@cache
def imports(file: Path) -> list[Path]:
    """The package's files that `file` imports, and its template if it has one."""

    def candidates() -> Iterator[Path]:
        for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
            yield _file(module)
            yield from (_file(f"{module}.{name}") for name in re.findall(r"\w+", names))
        if file.suffix == ".py":
            yield file.with_suffix(".html")

    return [candidate for candidate in candidates() if candidate.is_file()]


def _file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
