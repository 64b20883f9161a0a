"""A study of a user's table. Its kernel goes through the rules of spectra.smk."""


rule read_table:
    """Turn the file into a sample."""
    input:
        unpack(jobs["read_table"].inputs),
    output:
        CACHE / "samples/{key}.table.npz",
    log:
        CACHE / "logs/read_table/{key}.log",
    group:
        jobs["read_table"].group(SHARED)
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["read_table"].threads
    resources:
        mem_mb=jobs["read_table"].memory,
        runtime=jobs["read_table"].runtime,
    params:
        job=jobs["read_table"].params,
    script:
        "../scripts/read_table.py"


rule select_kernel:
    """Search kernels, scalings and bandwidths."""
    input:
        unpack(jobs["select_kernel"].inputs),
    output:
        CACHE / "choices/{key}.json",
    log:
        CACHE / "logs/select_kernel/{key}.log",
    group:
        jobs["select_kernel"].group(SHARED)
    conda:
        jobs["select_kernel"].environment
    threads: jobs["select_kernel"].threads
    resources:
        mem_mb=jobs["select_kernel"].memory,
        runtime=jobs["select_kernel"].runtime,
        gpu=jobs["select_kernel"].gpus,
    params:
        job=jobs["select_kernel"].params,
    script:
        "../scripts/select_kernel.py"


rule audit_search:
    """Search again without one fold, and score that fold."""
    input:
        unpack(jobs["audit_search"].inputs),
    output:
        CACHE / "audits/{key}.npy",
    log:
        CACHE / "logs/audit_search/{key}.log",
    group:
        jobs["audit_search"].group(SHARED)
    conda:
        jobs["audit_search"].environment
    threads: jobs["audit_search"].threads
    resources:
        mem_mb=jobs["audit_search"].memory,
        runtime=jobs["audit_search"].runtime,
        gpu=jobs["audit_search"].gpus,
    params:
        job=jobs["audit_search"].params,
    script:
        "../scripts/audit_search.py"


rule assess_fit:
    """Choose the ridge, store the model, and diagnose it."""
    input:
        unpack(jobs["assess_fit"].inputs),
    output:
        "results/studies/{name}/model.npz",
        CACHE / "assessments/{name}.json",
        expand("results/studies/{{name}}/tables/{table}.parquet", table=STUDY_TABLES),
    log:
        CACHE / "logs/assess_fit/{name}.log",
    wildcard_constraints:
        name=jobs["assess_fit"].names,
    group:
        jobs["assess_fit"].group(SHARED)
    conda:
        jobs["assess_fit"].environment
    threads: jobs["assess_fit"].threads
    resources:
        mem_mb=jobs["assess_fit"].memory,
        runtime=jobs["assess_fit"].runtime,
        gpu=jobs["assess_fit"].gpus,
    params:
        job=jobs["assess_fit"].params,
    script:
        "../scripts/assess_fit.py"


rule give_verdict:
    """Forecast the error, and sum the study up."""
    input:
        unpack(jobs["give_verdict"].inputs),
    output:
        "results/studies/{name}/summary.json",
        "results/studies/{name}/tables/forecast.parquet",
    log:
        CACHE / "logs/give_verdict/{name}.log",
    wildcard_constraints:
        name=jobs["give_verdict"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["give_verdict"].threads
    resources:
        mem_mb=jobs["give_verdict"].memory,
        runtime=jobs["give_verdict"].runtime,
    params:
        job=jobs["give_verdict"].params,
    script:
        "../scripts/give_verdict.py"


rule write_study_report:
    """Put the study on one page."""
    input:
        unpack(jobs["write_study_report"].inputs),
    output:
        report(
            "results/studies/{name}/report.html",
            caption="caption.rst",
            category="Studies",
            labels={"study": "{name}"},
        ),
    log:
        CACHE / "logs/write_study_report/{name}.log",
    wildcard_constraints:
        name=jobs["write_study_report"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["write_study_report"].threads
    resources:
        mem_mb=jobs["write_study_report"].memory,
        runtime=jobs["write_study_report"].runtime,
    params:
        job=jobs["write_study_report"].params,
        caption="The verdict of a study, and the evidence for it.",
    script:
        "../scripts/write_study_report.py"
