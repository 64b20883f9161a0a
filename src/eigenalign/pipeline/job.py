"""Run a script's `main` as a job: with a log, short errors and a receipt."""

import logging
import resource
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from eigenalign.errors import InputError
from eigenalign.pipeline import receipts

ERROR, PROGRESS = "eigenalign: error: ", "eigenalign: "
_log = logging.getLogger("eigenalign")


def run(main: Callable[..., None], script_globals: dict[str, Any]) -> None:
    """Call main(*outputs, **arguments) for the Snakemake job that started this script."""
    snakemake = script_globals["snakemake"]
    job, outputs, started = snakemake.params.job, list(snakemake.output), time.monotonic()
    logging.raiseExceptions = False  # a log on a full disk must not bury the real message
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter(PROGRESS + "%(message)s"))
    _log.setLevel(logging.DEBUG)
    _log.addHandler(terminal)
    try:
        _log.addHandler(logging.FileHandler(snakemake.log[0], "w", encoding="utf-8"))
        _log.debug("%s with %.2000s", snakemake.rule, job["arguments"])
        main(*outputs, **job["arguments"])
        if job["receipt"]:
            receipts.issue(job["receipt"], job["key"], outputs)
    except (InputError, OSError) as error:
        _log.error("error: %s", error)
        sys.exit(1)
    except MemoryError as error:
        _log.error("error: Out of memory (%s). Use fewer rows or a larger machine.", error)
        sys.exit(1)
    except Exception:
        _log.exception("error: A fault in eigenalign. Please report it with %s.", snakemake.log[0])
        sys.exit(1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _log.debug(
        "done in %.1f s; peak memory %d MB of %d MB declared",
        time.monotonic() - started,
        peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
        snakemake.resources.mem_mb,
    )


def progress(message: str) -> None:
    """Tell the user what a long job is doing."""
    _log.info(message)


def named(function: str) -> Any:
    """The object that "paper.sweeps:figure7" names. Its module is part of the job's key."""
    module, _, name = function.partition(":")
    return getattr(import_module(f"eigenalign.{module}"), name)
