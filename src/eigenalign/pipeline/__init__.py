"""The plan that the Snakemake rules carry out: jobs, their keys and their resources."""
