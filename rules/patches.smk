"""Exact local fits for a study on the low-rank route."""


rule tile_rows:
    """Choose the ridge, divide the rows, and try whether local fits help."""
    input:
        dataset=plan["tile_rows"].reads("read_table.dataset"),
        choice=plan["tile_rows"].reads("select_kernel.choice"),
        eigenvalues=plan["tile_rows"].reads("decompose_kernel.eigenvalues"),
        eigenvectors=plan["tile_rows"].reads("decompose_kernel.eigenvectors"),
    output:
        tiling=CACHE / "tilings/{key}.npz",
    log:
        CACHE / "logs/tile_rows/{key}.log",
    conda:
        plan["tile_rows"].environment
    threads: plan["tile_rows"].threads
    resources:
        mem_mb=plan["tile_rows"].memory,
        runtime=plan["tile_rows"].runtime,
        gpu=plan["tile_rows"].gpus,
    params:
        job=plan["tile_rows"].params,
    script:
        "../scripts/tile_rows.py"


rule fit_patches:
    """Fit one part of the patches."""
    input:
        dataset=plan["fit_patches"].reads("read_table.dataset"),
        choice=plan["fit_patches"].reads("select_kernel.choice"),
        eigenvalues=plan["fit_patches"].reads("decompose_kernel.eigenvalues"),
        eigenvectors=plan["fit_patches"].reads("decompose_kernel.eigenvectors"),
        tiling=plan["fit_patches"].reads("tile_rows.tiling"),
    output:
        patches=CACHE / "patches/{key}.npz",
    log:
        CACHE / "logs/fit_patches/{key}.log",
    conda:
        plan["fit_patches"].environment
    threads: plan["fit_patches"].threads
    resources:
        mem_mb=plan["fit_patches"].memory,
        runtime=plan["fit_patches"].runtime,
        gpu=plan["fit_patches"].gpus,
    params:
        job=plan["fit_patches"].params,
    script:
        "../scripts/fit_patches.py"
