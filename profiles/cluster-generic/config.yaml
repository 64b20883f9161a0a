# Any scheduler through three commands (the "cluster" extra), here Slurm's.
# docs/clusters.md gives those of PBS, SGE and LSF.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  sbatch --parsable --cpus-per-task={threads} --mem={resources.mem_mb} --time={resources.runtime}
  --output=.snakemake/log/cluster-%j.log $([ {resources.gpu} = 0 ] || echo --gpus={resources.gpu})
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: scancel
default-resources:
  gpu: 0
jobs: 50 # in the queue at once
cores: 8 # the most that one job or group asks for; no more than a node has
retries: 2 # the nth attempt asks for n times the memory and the time
latency-wait: 30 # seconds for a shared file system to show a new file
group-components:
  compute: 8 # chains of small jobs that share one allocation
  present: 4
