# Snakemake applies this to every run, under any --profile.

# Settings, code and input data are hashed into each job's key (docs/pipeline.md). Snakemake's
# other triggers would add only needless reruns, such as after a reinstall.
rerun-triggers: [mtime]
rerun-incomplete: true
scheduler: greedy
