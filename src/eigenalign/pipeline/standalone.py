"""One study outside any config: run the workflow in a hidden folder, then publish its results.

The results are copied only once all of them exist, so a failed run leaves an earlier one whole.
"""

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import yaml

from eigenalign.data.store import save_json, writing
from eigenalign.errors import InputError
from eigenalign.pipeline.job import ERROR, PROGRESS
from eigenalign.pipeline.launch import snakemake_command
from eigenalign.pipeline.locations import WORKFLOW
from eigenalign.pipeline.studies import study_steps
from eigenalign.settings.config import load_config

_RESULTS = ("model.npz", "provenance.json", "report.html", "summary.json", "tables")


def run_study(flags: dict[str, Any], out: Path, snakemake_flags: Sequence[str]) -> bool:
    """Whether results were written to `out`, which they are not in a dry run."""
    config: dict[str, Any] = {key: flags.pop(key) for key in ("seed", "device") if key in flags}
    config["studies"] = [flags | {"name": "study", "file": str(Path(flags["file"]).absolute())}]
    _check(config)
    work = out.absolute() / ".eigenalign"
    present = [name for name in _RESULTS if (out / name).exists()]
    if present and not work.exists() and len(present) < len(_RESULTS):
        raise InputError(f"{out / present[0]} is not a study's. Choose another folder for --out.")
    work.mkdir(parents=True, exist_ok=True)

    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"A study is running in {out}. Wait, or change --out.") from None
        save_json(work / "config.json", config)
        cores = (
            [] if any(f.startswith("--profile") for f in snakemake_flags) else ["--cores", "all"]
        )
        place = ["--directory", str(work), "--configfile", str(work / "config.json")]
        command = snakemake_command(["studies", *place, "--nolock", *cores, *snakemake_flags])
        if {"-n", "--dry-run", "--dryrun"}.intersection(snakemake_flags):
            subprocess.run(command, check=False)
            return False
        _follow(command, work / "snakemake.log", lock)
        _publish(work / "results/studies/study", out)
    return True


def _check(config: dict[str, Any]) -> None:
    """Refuse what can be refused before a folder is made, in terms of the flags."""
    defaults = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())
    try:
        settings = load_config(defaults | config, defaults)
    except InputError as error:
        raise InputError(str(error).replace("studies.0.", "--")) from None
    study_steps(settings, settings.studies[0])


def _follow(command: list[str], log: Path, lock: IO[str]) -> None:
    """Show the jobs' progress, and keep the rest for the log. Snakemake holds the lock too."""
    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    lines = []
    with subprocess.Popen(command, **streams, pass_fds=[lock.fileno()], errors="replace") as run:
        for line in run.stdout or ():
            lines.append(line)
            if line.startswith(PROGRESS) and not line.startswith(ERROR):
                print(line.removeprefix(PROGRESS), end="", file=sys.stderr, flush=True)
    errors = [line.removeprefix(ERROR).strip() for line in lines if line.startswith(ERROR)]
    log.write_text("".join(lines), encoding="utf-8")
    if run.returncode:
        raise InputError(errors[0] if errors else f"Snakemake stopped. Its messages are in {log}.")


def _publish(results: Path, out: Path) -> None:
    for file in sorted(results.rglob("[!.]*.*")):
        with file.open("rb") as source, writing(out / file.relative_to(results)) as copy:
            shutil.copyfileobj(source, copy)
