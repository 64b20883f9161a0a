import os
import re
import resource
import signal
import time
from contextlib import suppress

import numpy as np
import pytest

from eigenalign.comparison import compare


def outputs_by_job(log):
    found = re.findall(r"^ +output: (.*)\n(?: .*\n)*? +jobid: (\d+)$", log, re.MULTILINE)
    return {job: files for files, job in found}


@pytest.mark.parametrize("seed", range(int(os.environ.get("EIGENALIGN_KILLS", "3"))))
def test_a_killed_run_resumes(fresh, reference, seed):
    rng, process, log = np.random.default_rng(seed), fresh.start(), ""
    started = rng.integers(11)
    while log.count("    jobid:") < started and (line := process.stdout.readline()):
        log += line
    time.sleep(rng.uniform(0, 1))
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    log += process.stdout.read()
    process.wait()
    jobs = outputs_by_job(log)
    finished = {jobs[job] for job in re.findall(r"Finished jobid: (\d+)", log) if job in jobs}
    assert len(jobs) >= started

    fresh.run("--unlock")
    assert finished.isdisjoint(outputs_by_job(fresh.output()).values())
    assert compare(fresh.folder, reference.folder, 0) == (2, [])


def test_a_full_disk_is_an_error_and_the_run_resumes(fresh, reference):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))  # a kernel takes 51,328 bytes

    status, output = fresh.attempt(preexec_fn=limit)
    assert status
    assert re.search(r"eigenalign: error: Cannot write .*kernels.* free space", output)
    assert not list(fresh.folder.glob("results/cache/kernels/*"))
    fresh.run()
    assert compare(fresh.folder, reference.folder, 0) == (2, [])


@pytest.mark.parametrize("pattern", ["spectra/*.npy", "targets/*.npz"])
def test_a_truncated_cached_file_is_an_error(built, pattern):
    (file,) = (built.folder / "results/cache").glob(pattern)
    os.truncate(file, file.stat().st_size - 8)
    built.config["paper"]["figure7"]["ridge"] = 1
    status, output = built.attempt()
    assert status
    assert f"{file.name} is damaged" in output


def test_a_truncated_result_is_rebuilt(built, reference):
    os.truncate(built.folder / "results/paper/tables/figure7.parquet", 100)
    assert "fit_ridges" not in built.run()
    assert compare(built.folder, reference.folder, 0) == (2, [])


def test_a_second_run_is_refused_and_harms_nothing(fresh, reference):
    first = fresh.start()
    assert any("    jobid:" in line for line in first.stdout)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        status, output = fresh.attempt()
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    first.communicate()
    assert status
    assert "cannot be locked" in output
    assert first.returncode == 0
    assert compare(fresh.folder, reference.folder, 0) == (2, [])
