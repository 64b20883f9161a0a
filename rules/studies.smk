"""A study of a user's table. Its kernel goes through the rules of spectra.smk."""


rule encode_column:
    """Turn one column of molecules, text or images into inputs, in one way."""
    output:
        features=CACHE / "encodings/{key}.npz",
    log:
        CACHE / "logs/encode_column/{key}.log",
    conda:
        plan["encode_column"].environment
    threads: plan["encode_column"].threads
    resources:
        mem_mb=plan["encode_column"].memory,
        runtime=plan["encode_column"].runtime,
        gpu=plan["encode_column"].gpus,
    params:
        job=plan["encode_column"].params,
    script:
        "../scripts/encode_column.py"


rule read_table:
    """Read and encode the user's file, whose checksum is in the key."""
    input:
        encodings=plan["read_table"].reads_all("encode_column.features"),
    output:
        dataset=CACHE / "datasets/{key}.npz",
    log:
        CACHE / "logs/read_table/{key}.log",
    group:
        plan["read_table"].group(SHARED)
    conda:
        plan["read_table"].environment
    threads: plan["read_table"].threads
    resources:
        mem_mb=plan["read_table"].memory,
        runtime=plan["read_table"].runtime,
    params:
        job=plan["read_table"].params,
    script:
        "../scripts/read_table.py"


rule select_kernel:
    """Learn a kernel, search the fixed ones, and choose."""
    input:
        dataset=plan["select_kernel"].reads("read_table.dataset"),
    output:
        choice=CACHE / "choices/{key}.json",
    log:
        CACHE / "logs/select_kernel/{key}.log",
    group:
        plan["select_kernel"].group(SHARED)
    conda:
        plan["select_kernel"].environment
    threads: plan["select_kernel"].threads
    resources:
        mem_mb=plan["select_kernel"].memory,
        runtime=plan["select_kernel"].runtime,
        gpu=plan["select_kernel"].gpus,
    params:
        job=plan["select_kernel"].params,
    script:
        "../scripts/select_kernel.py"


rule audit_search:
    """Search again without one fold, and score that fold."""
    input:
        dataset=plan["audit_search"].reads("read_table.dataset"),
        choice=plan["audit_search"].reads("select_kernel.choice"),
    output:
        residuals=CACHE / "audits/{key}.npy",
    log:
        CACHE / "logs/audit_search/{key}.log",
    group:
        plan["audit_search"].group(SHARED)
    conda:
        plan["audit_search"].environment
    threads: plan["audit_search"].threads
    resources:
        mem_mb=plan["audit_search"].memory,
        runtime=plan["audit_search"].runtime,
        gpu=plan["audit_search"].gpus,
    params:
        job=plan["audit_search"].params,
    script:
        "../scripts/audit_search.py"


rule assess_fit:
    """Choose the ridge, store the model, and diagnose it."""
    input:
        dataset=plan["assess_fit"].reads("read_table.dataset"),
        choice=plan["assess_fit"].reads("select_kernel.choice"),
        eigenvalues=plan["assess_fit"].reads("decompose_kernel.eigenvalues"),
        eigenvectors=plan["assess_fit"].reads("decompose_kernel.eigenvectors"),
        tiling=plan["assess_fit"].reads("tile_rows.tiling"),
        patches=plan["assess_fit"].reads_all("fit_patches.patches"),
        audits=plan["assess_fit"].reads_all("audit_search.residuals"),
        outdated=plan["assess_fit"].outdated,
    output:
        model="results/studies/{name}/model.npz",
        assessment=CACHE / "assessments/{name}.json",
        tables=expand("results/studies/{{name}}/tables/{table}.parquet", table=sections.NAMES),
    log:
        CACHE / "logs/assess_fit/{name}.log",
    wildcard_constraints:
        name=plan["assess_fit"].names,
    group:
        plan["assess_fit"].group(SHARED)
    conda:
        plan["assess_fit"].environment
    threads: plan["assess_fit"].threads
    resources:
        mem_mb=plan["assess_fit"].memory,
        runtime=plan["assess_fit"].runtime,
        gpu=plan["assess_fit"].gpus,
    params:
        job=plan["assess_fit"].params,
    script:
        "../scripts/assess_fit.py"


rule give_verdict:
    """Forecast the error, and sum the study up."""
    input:
        assessment=plan["give_verdict"].reads("assess_fit.assessment"),
        tables=plan["give_verdict"].reads_all("assess_fit.tables"),
        outdated=plan["give_verdict"].outdated,
    output:
        summary="results/studies/{name}/summary.json",
        forecast="results/studies/{name}/tables/forecast.parquet",
    log:
        CACHE / "logs/give_verdict/{name}.log",
    wildcard_constraints:
        name=plan["give_verdict"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: plan["give_verdict"].threads
    resources:
        mem_mb=plan["give_verdict"].memory,
        runtime=plan["give_verdict"].runtime,
    params:
        job=plan["give_verdict"].params,
    script:
        "../scripts/give_verdict.py"


rule write_study_report:
    """Put the study on one page."""
    input:
        summary=plan["write_study_report"].reads("give_verdict.summary"),
        tables=plan["write_study_report"].reads_all("assess_fit.tables", "give_verdict.forecast"),
        outdated=plan["write_study_report"].outdated,
    output:
        page=report(
            "results/studies/{name}/report.html",
            caption="caption.rst",
            category="Studies",
            labels={"study": "{name}"},
        ),
    log:
        CACHE / "logs/write_study_report/{name}.log",
    wildcard_constraints:
        name=plan["write_study_report"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: plan["write_study_report"].threads
    resources:
        mem_mb=plan["write_study_report"].memory,
        runtime=plan["write_study_report"].runtime,
    params:
        job=plan["write_study_report"].params,
        caption="The verdict of a study, and the evidence for it.",
    script:
        "../scripts/write_study_report.py"
