"""One study outside any config: run the workflow in a hidden folder, then publish its results.

The results are copied only once all of them exist, so a failed run leaves an earlier one whole.
"""

import fcntl
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import yaml

from eigenalign.data.store import load_json, save_json, writing
from eigenalign.data.tables.survey import FOLDER_TARGET, STUDY_FILES, WORK_FOLDER
from eigenalign.errors import InputError
from eigenalign.options import SHARED
from eigenalign.pipeline.config import load_config
from eigenalign.pipeline.launch import snakemake_command
from eigenalign.pipeline.locations import WORKFLOW
from eigenalign.pipeline.messages import Listener
from eigenalign.pipeline.studies import study_steps
from eigenalign.pipeline.supervision import supervised

_POLLING_SECONDS, _SECONDS_TO_STOP, _SECONDS_TO_CANCEL = 0.2, 1, 30
_PUBLISHED = "published"
_FAILURE = re.compile(r"[\w.]*(Error|Exception)\b|[\w. -]+: error:")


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
    _check_place(out)
    work.mkdir(parents=True, exist_ok=True)

    with (work / "lock").open("w") as lock:
        _take(lock, out)
        save_json(work / "config.json", config)
        remote = any(flag.startswith(("--profile", "--executor")) for flag in snakemake_flags)
        cores = (
            [] if any(f.startswith("--profile") for f in snakemake_flags) else ["--cores", "all"]
        )
        place = ["--directory", str(work), "--configfile", str(work / "config.json")]
        command = snakemake_command(["studies", *place, "--nolock", *cores, *snakemake_flags])
        if {"-n", "--dry-run", "--dryrun"}.intersection(snakemake_flags):
            subprocess.run(command, check=False)
            return False
        if remote:
            print("waiting for the scheduler to start the first job", file=sys.stderr)
        _follow(command, work, lock, _SECONDS_TO_CANCEL if remote else _SECONDS_TO_STOP)
        _check_place(out)
        (work / _PUBLISHED).touch()
        _publish(work / "results/studies/study", out)
    return True


def _check_place(out: Path) -> None:
    """Refuse to overwrite what no study has written."""
    present = [name for name in STUDY_FILES if (out / name).exists()]
    if not present or (out / WORK_FOLDER / _PUBLISHED).exists():
        return
    with suppress(InputError, TypeError):  # a study that was copied without its hidden folder
        if len(present) == len(STUDY_FILES) and "verdict" in load_json(out / "summary.json"):
            return
    raise InputError(f"{out / present[0]} is not a study's. Choose another folder for --out.")


def _take(lock: IO[str], out: Path) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"A study is running in {out}. Wait, or change --out.") from None
    except OSError:  # as on some clusters
        print(f"{out} cannot be locked, so start no second study there.", file=sys.stderr)


def _check(config: dict[str, Any]) -> None:
    """Refuse what can be refused before a folder is made, in terms of the flags."""
    defaults = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())
    try:
        settings = load_config(defaults | config, defaults)
    except InputError as error:
        raise InputError(str(error).replace("studies.0.", "--")) from None
    study_steps(settings, settings.studies[0])


def _follow(command: list[str], work: Path, lock: IO[str], grace: float) -> None:
    """Show the jobs' progress while Snakemake runs. It holds the lock too."""
    listener, log = Listener(work), work / "snakemake.log"
    with (
        log.open("wb") as stream,
        supervised(command, grace, stdout=stream, stderr=stream, pass_fds=[lock.fileno()]) as run,
    ):
        while run.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                run.wait(_POLLING_SECONDS)
            for message in listener.progress():
                print(message, file=sys.stderr, flush=True)
    if listener.errors and run.returncode:
        raise InputError(listener.errors[0])
    if run.returncode:
        cause = _cause(log.read_text(errors="replace")) or f"its exit status is {run.returncode}"
        raise InputError(f"Snakemake stopped: {cause.rstrip('.')}. Its messages are in {log}.")


def _cause(log: str) -> str:
    """What Snakemake says of a failure that no job has explained."""
    if re.search("SIGKILL|exit status 137|Killed", log):
        return "a job was killed, most likely for lack of memory"
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    starts = [place for place, line in enumerate(lines) if _FAILURE.match(line)]
    if not starts:
        return lines[-1][:300] if lines else ""
    line, *later = lines[starts[0] : starts[0] + 3]
    said = " ".join([line, *later] if line.endswith(":") else [line])
    return re.sub("^Error: |.*: error: ", "", said)[:300]


def _publish(results: Path, out: Path) -> None:
    for file in sorted(results.rglob("[!.]*.*")):
        with file.open("rb") as source, writing(out / file.relative_to(results)) as copy:
            shutil.copyfileobj(source, copy)
