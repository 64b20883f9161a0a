"""Start Snakemake on the packaged workflow, and set up a folder for it."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from eigenalign.errors import InputError
from eigenalign.pipeline.locations import WORKFLOW


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """The command that runs the workflow with Snakemake's own `arguments`."""
    return [
        _interpreter(),
        "-m",
        "snakemake",
        "--snakefile",
        str(WORKFLOW / "Snakefile"),
        *arguments,
    ]


def run(arguments: Sequence[str]) -> NoReturn:
    """Become Snakemake, so that signals and the exit status are its own."""
    command = snakemake_command(arguments)
    os.execv(command[0], command)


def init(folder: Path) -> list[Path]:
    """Copy the commented config and the profiles into `folder`, and return what is new there."""
    profiles = [file for file in sorted((WORKFLOW / "profiles").rglob("*")) if file.is_file()]
    if (folder / "config.yaml").exists():
        raise InputError(f"{folder / 'config.yaml'} exists. Move it away, or name another folder.")
    written = []
    for source in [WORKFLOW / "config.yaml", *profiles]:
        copy = folder / source.relative_to(WORKFLOW)
        if source.parent.name != "default" and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            written.append(Path(shutil.copy(source, copy)))
    return written


def _interpreter() -> str:
    """This Python, by a path without spaces: Snakemake does not quote it when it starts a job."""
    if " " not in sys.executable:
        return sys.executable
    name = hashlib.sha256(os.fsencode(sys.prefix)).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "eigenalign")
    link = (Path(tempfile.mkdtemp()) if " " in str(home) else home) / name
    link.parent.mkdir(parents=True, exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(sys.prefix)
    return str(link / Path(sys.executable).relative_to(sys.prefix))
