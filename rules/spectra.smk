"""The expensive stage, shared by the paper and the studies."""


rule build_kernel:
    """Evaluate the kernel on all pairs of rows."""
    input:
        unpack(jobs["build_kernel"].inputs),
    output:
        CACHE / "kernels/{key}.npy",
    log:
        CACHE / "logs/build_kernel/{key}.log",
    group:
        jobs["build_kernel"].group(SHARED)
    conda:
        jobs["build_kernel"].environment
    threads: jobs["build_kernel"].threads
    resources:
        mem_mb=jobs["build_kernel"].memory,
        runtime=jobs["build_kernel"].runtime,
        gpu=jobs["build_kernel"].gpus,
    params:
        job=jobs["build_kernel"].params,
    script:
        "../scripts/build_kernel.py"


rule decompose_kernel:
    """Eigendecompose the kernel matrix."""
    input:
        unpack(jobs["decompose_kernel"].inputs),
    output:
        eigenvalues=CACHE / "spectra/{key}.npz",
        eigenvectors=CACHE / "spectra/{key}.npy",
    log:
        CACHE / "logs/decompose_kernel/{key}.log",
    group:
        jobs["decompose_kernel"].group(SHARED)
    conda:
        jobs["decompose_kernel"].environment
    threads: jobs["decompose_kernel"].threads
    resources:
        mem_mb=jobs["decompose_kernel"].memory,
        runtime=jobs["decompose_kernel"].runtime,
        gpu=jobs["decompose_kernel"].gpus,
    params:
        job=jobs["decompose_kernel"].params,
    script:
        "../scripts/decompose_kernel.py"
