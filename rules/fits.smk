"""Arithmetic on a pool's spectrum."""


rule build_targets:
    """Make targets from eigenvectors or labels."""
    input:
        unpack(jobs["build_targets"].inputs),
    output:
        CACHE / "targets/{key}.npz",
    log:
        CACHE / "logs/build_targets/{key}.log",
    group:
        jobs["build_targets"].group(SHARED)
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["build_targets"].threads
    resources:
        mem_mb=jobs["build_targets"].memory,
        runtime=jobs["build_targets"].runtime,
    params:
        job=jobs["build_targets"].params,
    script:
        "../scripts/build_targets.py"


rule fit_ridges:
    """Fit all targets at all ridges on all training sets."""
    input:
        unpack(jobs["fit_ridges"].inputs),
    output:
        CACHE / "fits/{key}.npz",
    log:
        CACHE / "logs/fit_ridges/{key}.log",
    group:
        jobs["fit_ridges"].group(SHARED)
    conda:
        jobs["fit_ridges"].environment
    threads: jobs["fit_ridges"].threads
    resources:
        mem_mb=jobs["fit_ridges"].memory,
        runtime=jobs["fit_ridges"].runtime,
        gpu=jobs["fit_ridges"].gpus,
    params:
        job=jobs["fit_ridges"].params,
    script:
        "../scripts/fit_ridges.py"


rule search_references:
    """Find the reference samples that the bounds compare with."""
    input:
        unpack(jobs["search_references"].inputs),
    output:
        CACHE / "references/{key}.npz",
    log:
        CACHE / "logs/search_references/{key}.log",
    group:
        jobs["search_references"].group(SHARED)
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["search_references"].threads
    resources:
        mem_mb=jobs["search_references"].memory,
        runtime=jobs["search_references"].runtime,
    params:
        job=jobs["search_references"].params,
    script:
        "../scripts/search_references.py"
