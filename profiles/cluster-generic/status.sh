#!/bin/sh
# Print running, success or failed for a job. squeue forgets old jobs; sacct needs accounting.
job=${1%%;*}
state=$(squeue --noheader --states=all --format=%T --jobs="$job" 2>/dev/null)
case ${state:-$(sacct --noheader --parsable2 --allocations --format=State --jobs="$job")} in
  COMPLETED) echo success ;;
  PENDING | CONFIGURING | RUNNING | COMPLETING | SUSPENDED | REQUEUED) echo running ;;
  *) echo failed ;;
esac
