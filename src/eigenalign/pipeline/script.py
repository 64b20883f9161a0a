"""Run a script's `main` as a job: with a log, short errors and a receipt."""

import gc
import logging
import resource
import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from eigenalign.errors import InputError
from eigenalign.options import on_command_line
from eigenalign.pipeline import messages, receipts

Files: TypeAlias = Any
"""A job's inputs or outputs, as attributes under the names that its rule gives them."""
_log = logging.getLogger("eigenalign")


def run(main: Callable[..., None], script_globals: dict[str, Any]) -> None:
    """Call main(inputs, outputs, **arguments) for the Snakemake job that started this script."""
    snakemake = script_globals["snakemake"]
    job, outputs, started = snakemake.params.job, list(snakemake.output), time.monotonic()
    logging.raiseExceptions = False  # a log on a full disk must not bury the real message
    _log.setLevel(logging.DEBUG)
    _log.addHandler(messages.sender())
    try:
        _log.addHandler(logging.FileHandler(snakemake.log[0], "w", encoding="utf-8"))
        _log.debug("%s with %.2000s", snakemake.rule, job["arguments"])
        with on_command_line():
            main(snakemake.input, snakemake.output, **job["arguments"])
        if job["receipt"]:
            receipts.issue(job["receipt"], job["key"], outputs)
    except (InputError, OSError) as error:
        _log.error("%s", error)
        sys.exit(1)
    except MemoryError as error:
        _log.error("Out of memory (%s). Use fewer rows or a larger machine.", error)
        sys.exit(1)
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError" or "out of memory" in str(error):  # PyTorch's
            _log.error(
                "The GPU is out of memory. Free it, or pass --route low-rank or --device cpu."
            )
        else:
            _log.exception("A fault in eigenalign. Please report it with %s.", snakemake.log[0])
        sys.exit(1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _log.debug(
        "done in %.1f s; peak memory %d MB of %d MB declared",
        time.monotonic() - started,
        peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
        snakemake.resources.mem_mb,
    )
    gc.freeze()  # or Python would search all libraries for garbage as it exits


def progress(message: str) -> None:
    """Tell the user what a long job is doing."""
    _log.info(message)


def named(function: str) -> Any:
    """The object that "paper.ledger:claims" names. Its module is part of the job's key."""
    module, _, name = function.partition(":")
    gc.disable()  # loading pandas and matplotlib makes many objects, and no garbage
    try:
        return getattr(import_module(f"eigenalign.{module}"), name)
    finally:
        gc.freeze()
        gc.enable()
