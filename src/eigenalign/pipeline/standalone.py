"""One study outside any config: run the workflow in a hidden folder, then publish its results.

The results are copied only once all of them exist, so a failed run leaves an earlier one whole.
"""

import fcntl
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import yaml

from eigenalign.data.store import save_json, writing
from eigenalign.data.tables.survey import FOLDER_TARGET, STUDY_FILES, WORK_FOLDER
from eigenalign.errors import InputError
from eigenalign.options import SHARED
from eigenalign.pipeline.config import load_config
from eigenalign.pipeline.launch import snakemake_command
from eigenalign.pipeline.locations import WORKFLOW
from eigenalign.pipeline.messages import Listener
from eigenalign.pipeline.studies import study_steps

_POLLING_SECONDS = 0.2


def study_in_folder(flags: dict[str, Any], out: Path, snakemake_flags: Sequence[str]) -> bool:
    """Whether results were written to `out`, which they are not in a dry run."""
    config: dict[str, Any] = {key: flags.pop(key) for key in SHARED if key in flags}
    if "target" not in flags and not Path(flags["file"]).is_dir():
        raise InputError("Name the column to predict with --target.")
    flags.setdefault("target", [FOLDER_TARGET])
    if "embed" in flags:  # the jobs run in another folder
        flags["embed"] = [
            str(Path(m).absolute()) if Path(m).is_dir() else m for m in flags["embed"]
        ]
    config["studies"] = [flags | {"name": "study", "file": str(Path(flags["file"]).absolute())}]
    _check(config)
    work = out.absolute() / WORK_FOLDER
    present = [name for name in STUDY_FILES if (out / name).exists()]
    if present and not work.exists() and len(present) < len(STUDY_FILES):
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
        _follow(command, work, lock)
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


def _follow(command: list[str], work: Path, lock: IO[str]) -> None:
    """Show the jobs' progress while Snakemake runs. It holds the lock too."""
    listener, log = Listener(work), work / "snakemake.log"
    with (
        log.open("wb") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, pass_fds=[lock.fileno()]) as run,
    ):
        while run.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                run.wait(_POLLING_SECONDS)
            for message in listener.progress():
                print(message, file=sys.stderr, flush=True)
    if run.returncode:
        raise InputError([*listener.errors, f"Snakemake stopped. Its messages are in {log}."][0])


def _publish(results: Path, out: Path) -> None:
    for file in sorted(results.rglob("[!.]*.*")):
        with file.open("rb") as source, writing(out / file.relative_to(results)) as copy:
            shutil.copyfileobj(source, copy)
