"""From a data set to the rows of a pool."""


rule fetch_images:
    """Load an image set. It runs on the submit node, since others may have no network."""
    input:
        unpack(jobs["fetch_images"].inputs),
    output:
        CACHE / "images/{key}.npz",
    log:
        CACHE / "logs/fetch_images/{key}.log",
    localrule: True
    conda:
        jobs["fetch_images"].environment
    threads: jobs["fetch_images"].threads
    resources:
        mem_mb=jobs["fetch_images"].memory,
        runtime=jobs["fetch_images"].runtime,
    params:
        job=jobs["fetch_images"].params,
    script:
        "../scripts/fetch_images.py"


rule draw_sample:
    """Take a pool's rows."""
    input:
        unpack(jobs["draw_sample"].inputs),
    output:
        CACHE / "samples/{key}.npz",
    log:
        CACHE / "logs/draw_sample/{key}.log",
    group:
        jobs["draw_sample"].group(SHARED)
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["draw_sample"].threads
    resources:
        mem_mb=jobs["draw_sample"].memory,
        runtime=jobs["draw_sample"].runtime,
    params:
        job=jobs["draw_sample"].params,
    script:
        "../scripts/draw_sample.py"
