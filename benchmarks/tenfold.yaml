# Ten times the pool, on MNIST's fours and nines, with one kernel and few repeats.
# snakemake --cores 2 --configfile benchmarks/tenfold.yaml
paper:
  experiments: [figure4, figure5, figure6, figure7, table2, gaps, bounds, attribution, noise, missing]
  figure4: {dataset: mnist_full, size: 10000, train: 7000, repeats: 2}
  figure5: {datasets: [mnist_full], size: 10000, train: 7000, kernels: [squared], ridges: [0.1], repeats: 2}
  figure6: {dataset: mnist_full, size: 10000, train: 7000, ranks: [1..9, 100..10000 by 100], ridges: [0.1, 10], repeats: 2}
  figure7: {dataset: mnist_full, size: 10000, train: 7000, ranks: [1..10000], repeats: 2}
  table2: {dataset: mnist_full, size: 10000, kernels: [squared]}
  gaps: {dataset: mnist_full, size: 10000, ranks: [1..3]}
  bounds: {pools: [{dataset: mnist_full, kernel: squared, ridge: 0.1}], size: 10000, train: 30, ranks: [1], repeats: 1, swaps: 1, draws: 2}
  attribution: {dataset: mnist_full, size: 10000, kernel: squared}
  noise: {dataset: mnist_full, size: 10000, kernel: squared, levels: [0.1]}
  missing: {dataset: mnist_full, size: 10000, fractions: [0.1], repeats: 1}
