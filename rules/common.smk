"""Read the config, and plan every job that it allows."""

import sys
from pathlib import Path

from snakemake.common.configfile import load_configfile

from eigenalign.errors import InputError
from eigenalign.pipeline.jobs import Jobs
from eigenalign.pipeline.rebuild import paper_targets
from eigenalign.pipeline.studies import STUDY_TABLES, study_targets
from eigenalign.report.captions import CAPTIONS
from eigenalign.settings.config import load_config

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
jobs = Jobs(
    TARGETS,
    CACHE,
    patterns=lambda rule: getattr(rules, rule).output,
    submitting=workflow.is_main_process,
)

# On a cluster, small jobs share an allocation. Jobs that ask for a GPU never do.
SHARED = "compute" if settings.device == "cpu" else None


wildcard_constraints:
    key="[0-9a-f]{20}",
