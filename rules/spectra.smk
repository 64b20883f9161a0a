"""The expensive stage, shared by the paper and the studies. Only a study has a choice."""


rule build_kernel:
    """Evaluate the kernel on all pairs of rows."""
    input:
        sample=plan["build_kernel"].reads("draw_sample.sample", "read_table.dataset"),
        choice=plan["build_kernel"].reads("select_kernel.choice"),
    output:
        matrix=CACHE / "kernels/{key}.npy",
    log:
        CACHE / "logs/build_kernel/{key}.log",
    group:
        plan["build_kernel"].group(SHARED)
    conda:
        plan["build_kernel"].environment
    threads: plan["build_kernel"].threads
    resources:
        mem_mb=plan["build_kernel"].memory,
        runtime=plan["build_kernel"].runtime,
        gpu=plan["build_kernel"].gpus,
    params:
        job=plan["build_kernel"].params,
    script:
        "../scripts/build_kernel.py"


rule decompose_kernel:
    """Eigendecompose the kernel matrix."""
    input:
        matrix=plan["decompose_kernel"].reads("build_kernel.matrix"),
        sample=plan["decompose_kernel"].reads("read_table.dataset"),
        choice=plan["decompose_kernel"].reads("select_kernel.choice"),
    output:
        eigenvalues=CACHE / "spectra/{key}.npz",
        eigenvectors=CACHE / "spectra/{key}.npy",
    log:
        CACHE / "logs/decompose_kernel/{key}.log",
    group:
        plan["decompose_kernel"].group(SHARED)
    conda:
        plan["decompose_kernel"].environment
    threads: plan["decompose_kernel"].threads
    resources:
        mem_mb=plan["decompose_kernel"].memory,
        runtime=plan["decompose_kernel"].runtime,
        gpu=plan["decompose_kernel"].gpus,
    params:
        job=plan["decompose_kernel"].params,
    script:
        "../scripts/decompose_kernel.py"
