"""Read the config, and plan every job that it allows.

In the rules, plan["x"].reads("y.name") is the output `name` of the job of rule y that this job of
rule x needs, if it needs one. The plan also gives each job its arguments and its resources.
"""

import os
import sys
from pathlib import Path

from snakemake.common.configfile import load_configfile

from eigenalign.errors import InputError
from eigenalign.pipeline.config import load_config
from eigenalign.pipeline.plan import Plan
from eigenalign.pipeline.rebuild import paper_targets
from eigenalign.pipeline.studies import study_targets
from eigenalign.report.outline import outline
from eigenalign.study import sections

DEFAULTS = Path(workflow.basedir, "config.yaml")


configfile: DEFAULTS


if Path("config.yaml").is_file():

    configfile: "config.yaml"


try:
    settings = load_config(config, load_configfile(DEFAULTS))
    TARGETS = paper_targets(settings) | study_targets(settings)
except InputError as error:
    sys.exit(f"eigenalign: error: {error}")

CACHE = Path(settings.cache)
plan = Plan(
    TARGETS,
    CACHE,
    patterns=lambda rule: dict(getattr(rules, rule).output.items()),
    submitting=workflow.is_main_process,
)

# On a cluster, small jobs share an allocation. Jobs that ask for a GPU never do.
SHARED = "compute" if settings.device == "cpu" else None

if settings.device.startswith("cuda"):
    # A login node has no driver, from which conda would tell that it needs the CUDA build.
    os.environ.setdefault("CONDA_OVERRIDE_CUDA", "12.9")
    if "gpu" not in workflow.global_resources:
        workflow.register_resource("gpu", 1)


# So local jobs take turns on the GPU, while a cluster's each ask for their own.
resource_scopes:
    gpu="local",


wildcard_constraints:
    key="[0-9a-f]{20}",
