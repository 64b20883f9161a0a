"""EIGENALIGN_SLURM is a command prefix under which sbatch works and the Slurm plugin imports."""

import os
import shlex

import pytest
from workflows import EIGENALIGN

from eigenalign.comparison import compare
from eigenalign.pipeline.launch import init
from eigenalign.pipeline.plan import Plan
from eigenalign.pipeline.rebuild import paper_targets

POLLING = {
    "slurm": ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"],
    "cluster-generic": ["--seconds-between-status-checks", "1"],
}


@pytest.mark.parametrize("profile", POLLING)
def test_a_real_slurm_gives_the_local_tables(fresh, reference, profile):
    if "EIGENALIGN_SLURM" not in os.environ:
        pytest.skip("EIGENALIGN_SLURM does not lead to a Slurm cluster")
    init(fresh.folder)
    fresh.command = [*shlex.split(os.environ["EIGENALIGN_SLURM"]), *EIGENALIGN]
    output = fresh.output("--profile", f"profiles/{profile}", "--retries", "0", *POLLING[profile])
    assert 1 <= output.lower().count("submitted") <= 3, "ten small jobs share allocations"
    assert "localrule fetch_images" in output
    assert compare(fresh.folder, reference.folder, 1e-9) == (2, [])


def planned(config):
    jobs = Plan(paper_targets(config)["figure7"], config.cache, lambda _: {}, submitting=False)
    return jobs, {rule: [wildcard] for rule, wildcard in jobs.steps}


def test_requests_follow_the_size_and_grow_on_retry(settings):
    needs = []
    for size in (1000, 10_000):
        section = {"dataset": "mnist_full", "size": size}
        jobs, wildcards = planned(settings(paper={"figure7": section}))
        rule, job = jobs["decompose_kernel"], wildcards["decompose_kernel"]
        assert rule.memory(job, 2) == 2 * rule.memory(job, 1) > 2 * 3 * 8 * size**2 / 1e6
        needs.append((rule.runtime(job, 1), rule.group("small")(job)))
    assert needs[0][0] < needs[1][0]
    assert [group for _, group in needs] == ["small", None]


def test_only_the_matrix_rules_ask_for_a_gpu(settings):
    jobs, wildcards = planned(settings(device="cuda"))
    asking = {rule for rule, job in wildcards.items() if jobs[rule].gpus(job)}
    assert asking == {"build_kernel", "decompose_kernel", "fit_ridges"}
