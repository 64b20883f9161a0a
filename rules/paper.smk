"""The results that have fixed names: tables, figures and the report."""


rule tabulate:
    """Build one table."""
    input:
        unpack(jobs["tabulate"].inputs),
    output:
        "results/paper/tables/{name}.parquet",
    log:
        CACHE / "logs/tabulate/{name}.log",
    wildcard_constraints:
        name=jobs["tabulate"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["tabulate"].threads
    resources:
        mem_mb=jobs["tabulate"].memory,
        runtime=jobs["tabulate"].runtime,
    params:
        job=jobs["tabulate"].params,
    script:
        "../scripts/tabulate.py"


rule typeset_table:
    """Write a table as LaTeX."""
    input:
        unpack(jobs["typeset_table"].inputs),
    output:
        "results/paper/tables/{name}.tex",
    log:
        CACHE / "logs/typeset_table/{name}.log",
    wildcard_constraints:
        name=jobs["typeset_table"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["typeset_table"].threads
    resources:
        mem_mb=jobs["typeset_table"].memory,
        runtime=jobs["typeset_table"].runtime,
    params:
        job=jobs["typeset_table"].params,
    script:
        "../scripts/typeset_table.py"


rule draw_figure:
    """Draw one figure from its table."""
    input:
        unpack(jobs["draw_figure"].inputs),
    output:
        pdf="results/paper/figures/{name}.pdf",
        png=report(
            "results/paper/figures/{name}.png",
            caption="caption.rst",
            category="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        CACHE / "logs/draw_figure/{name}.log",
    wildcard_constraints:
        name=jobs["draw_figure"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["draw_figure"].threads
    resources:
        mem_mb=jobs["draw_figure"].memory,
        runtime=jobs["draw_figure"].runtime,
    params:
        job=jobs["draw_figure"].params,
        caption=lambda wildcards: " ".join(CAPTIONS[wildcards.name]),
    script:
        "../scripts/draw_figure.py"


rule write_report:
    """Put the ledger, tables and figures on one page."""
    input:
        unpack(jobs["write_report"].inputs),
    output:
        report("results/paper/report.html", caption="caption.rst", category="Report"),
    log:
        CACHE / "logs/write_report.log",
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["write_report"].threads
    resources:
        mem_mb=jobs["write_report"].memory,
        runtime=jobs["write_report"].runtime,
    params:
        job=jobs["write_report"].params,
        caption="The claims ledger, Table 2 and every figure with its settings.",
    script:
        "../scripts/write_report.py"


rule record_provenance:
    """Record the config, the data and the software."""
    input:
        unpack(jobs["record_provenance"].inputs),
    output:
        "{name}.json",
    log:
        CACHE / "logs/record_provenance/{name}.log",
    wildcard_constraints:
        name=jobs["record_provenance"].names,
    group:
        "present"
    conda:
        "../envs/eigenalign.yaml"
    threads: jobs["record_provenance"].threads
    resources:
        mem_mb=jobs["record_provenance"].memory,
        runtime=jobs["record_provenance"].runtime,
    params:
        job=jobs["record_provenance"].params,
    script:
        "../scripts/record_provenance.py"
