"""What the paper claims about training error and the ridge, tested on the real labels."""

from collections.abc import Iterator

from pandas import DataFrame

from eigenalign.paper.claim import claim, curves
from eigenalign.paper.statistics import ratio, spearman

Cases = Iterator[float]


def _kernels(table2: DataFrame, *names: str) -> Iterator[DataFrame]:
    """These kernels' rows by name, if the table has them all."""
    if set(names) <= set(table2.kernel):
        yield table2.set_index("kernel").loc[list(names)]


@claim(
    "Table 2",
    "The reconstruction errors are as printed.",
    "relative difference from the paper, for each kernel",
    "at most",
)
def table2_reconstruction(table2: DataFrame) -> Cases:
    printed = table2.drop_duplicates("paper_reconstruction").dropna()
    yield from (printed.reconstruction / printed.paper_reconstruction - 1).abs()


@claim(
    "Table 2",
    "The generalization errors are as printed.",
    "relative difference from the paper, for each kernel and both readings of K4",
    "at most",
)
def table2_generalization(table2: DataFrame) -> Cases:
    yield from (table2.generalization / table2.paper_generalization - 1).abs().dropna()


@claim(
    "Table 2",
    "K1 reconstructs better than K2 and generalizes worse.",
    "the smaller of K2/K1 in reconstruction and K1/K2 in generalization",
    "at least",
)
def scale_trades_errors(table2: DataFrame) -> Cases:
    for rows in _kernels(table2, "K1", "K2"):
        yield float(min(ratio(*rows.reconstruction[::-1]), ratio(*rows.generalization)))


@claim(
    "Table 2",
    "K3 beats K1 and K2 on both errors, so a tiny training error is not overfitting.",
    "the largest of K3's errors over theirs",
    "at most",
)
def squared_kernel_wins_both(table2: DataFrame) -> Cases:
    for rows in _kernels(table2, "K3", "K1", "K2"):
        errors = rows[["reconstruction", "generalization"]].to_numpy()
        yield ratio(errors[0], errors[1:]).max()


@claim(
    "Table 2",
    "The delta kernel reconstructs the labels and does not generalize.",
    "K4's generalization error over its reconstruction error",
    "at least",
)
def delta_kernel_only_reconstructs(table2: DataFrame) -> Cases:
    for rows in _kernels(table2, "K4"):
        yield from ratio(rows.generalization, rows.reconstruction)


@claim(
    "Section 4.2; control",
    "The training error says little about the test error.",
    "|Spearman| of the two, across Table 2's kernels and across Figure 7's targets",
    "at most",
)
def training_error_says_nothing(table2: DataFrame, figure7: DataFrame) -> Cases:
    kernels = table2.drop_duplicates("reconstruction")
    if len(kernels) > 2:
        yield abs(spearman(kernels.reconstruction, kernels.generalization))
    yield from (abs(spearman(c.train_error, c.test_error)) for c in curves(figure7, "ridge"))


@claim(
    "Remark 2; control",
    "The ridge has little effect on generalization.",
    "worst over best leave-one-out error along the ridges, for each kernel",
    "at most",
)
def ridge_matters_little(ridge_on_labels: DataFrame) -> Cases:
    errors = ridge_on_labels.groupby("kernel").leave_one_out
    yield from ratio(errors.max(), errors.min())


@claim(
    "Remark 8",
    "A large ridge leads to near-zero reconstruction error.",
    "reconstruction error at the largest ridge over the smallest, for each kernel",
    "at most",
)
def large_ridge_reconstructs(ridge_on_labels: DataFrame) -> Cases:
    errors = ridge_on_labels.sort_values("ridge").groupby("kernel").reconstruction
    yield from ratio(errors.last(), errors.first())


@claim(
    "Section 2.4",
    "The error comes from the part of the target on trailing eigenvectors.",
    "the last half of the modes: share of the error over share of the target's power",
    "at least",
)
def trailing_modes_cause_error(attribution: DataFrame) -> Cases:
    shares = attribution[["error", "power"]]
    trailing = shares.iloc[len(shares) // 2 :].sum() / shares.sum()
    yield float(ratio(trailing.error, trailing.power))


@claim(
    "Section 5",
    "Label noise can be accounted for through the eigenvectors.",
    "|exact - simulated| in standard errors, for each kind, level and ridge",
    "at most",
)
def noise_projects_on_modes(noise: DataFrame) -> Cases:
    yield from ratio((noise.exact - noise.simulated).abs(), noise.standard_error)


@claim(
    "Section 5",
    "Imputation can be treated as a perturbation of the kernel matrix.",
    "violations of the residual bound, for each imputer",
    "at most",
)
def imputation_is_a_perturbation(missing: DataFrame) -> Cases:
    yield from missing.groupby("imputer").violations.sum()


@claim(
    "Remark 9",
    "Shrinking the kernel matrix gains something that the ridge cannot.",
    "test error at the best shrinkage over that at the best ridge, for each kernel",
    "at most",
)
def shrinkage_helps(shrinkage: DataFrame) -> Cases:
    means = shrinkage.groupby(["kernel", "intensity"])[["shrunk_error", "ridge_error"]].mean()
    best = means.groupby("kernel").min()
    yield from ratio(best.shrunk_error, best.ridge_error)
