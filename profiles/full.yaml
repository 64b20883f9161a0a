# The config of "make full": the paper's own data sets, which torchvision downloads.
paper:
  figure5:
    datasets: [cifar10, fashion_mnist, svhn]
  table2:
    dataset: mnist_full
