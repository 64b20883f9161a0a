"""Each figure's title and caption. A caption says what is drawn; the ledger says what it shows."""

_BANDS = "Lines are medians over the repeats, and bands run from the 10th to the 90th percentile."
_NOISE = "Hatched ranks are rounding noise: their eigenvalues are tied or past the numerical rank."

CAPTIONS = {
    "figure1": (
        "Figure 1. Error by the rank of the target.",
        f"Each eigenvector of the pool is learned from a random training set. {_BANDS} {_NOISE}",
    ),
    "figure2": (
        "Figure 2. Reconstruction error by input dimension.",
        "The target is a random unit-length mix of a few eigenvectors. While the dimension is "
        f"below the highest of their ranks, part of it lies in the null space. {_BANDS}",
    ),
    "figure3": (
        "Figure 3. Error and eigengaps.",
        f"Figure 1's experiment above the pool's spectrum, for each kernel. {_BANDS} {_NOISE}",
    ),
    "figure4": (
        "Figure 4. A leading and a trailing target.",
        "Predictions in the first split. The relative error is the mean squared error over the "
        "target's mean square, with its standard deviation over all splits.",
    ),
    "figure5": (
        "Figure 5. Training and test error by kernel.",
        f"A row for each data set and kernel, on evenly spaced eigenvectors. {_BANDS} {_NOISE}",
    ),
    "figure6": (
        "Figure 6. More eigenvectors in the target.",
        "The target is the mean of the leading eigenvectors. Left: the test error, where the "
        f"ridges' curves may coincide. Right: its change from the smallest ridge. {_BANDS}",
    ),
    "figure7": (
        "Figure 7. Every eigenvector as a target.",
        f"{_BANDS} The closed form needs no resampling. It trains on all rows but one, so it "
        "describes a larger training set than the splits do.",
    ),
    "gaps": (
        "Control: gap against eigenvalue.",
        "The kernel's eigenvectors are kept and one eigenvalue is edited: either the target's "
        "nearest neighbour is moved onto it, or the target's own is halved.",
    ),
    "bandwidth": (
        "Control: the Gaussian kernel's bandwidth.",
        "Each kernel's spectrum, and its leave-one-out error on the real labels.",
    ),
    "ridge_on_labels": (
        "Control: the ridge on real labels.",
        "Reconstruction error and exact leave-one-out error along the ridge path.",
    ),
    "bounds": (
        "Theorem 1 and the bounds that hold.",
        "Bound over absolute error at each test point of each eigenvector target: the median and "
        "the 10th to 90th percentile. The first four need the test label; the others need a norm "
        "of the target.",
    ),
    "lemmas": (
        "Lemmas 1 and 2 against measurement.",
        "Eigenvector overlaps between two random samples of n rows. Lemma 1 is a lower limit. "
        f"Lemma 2 is an upper one, which says nothing above 1 and is cut off at 10,000. {_BANDS}",
    ),
    "rivals": (
        "Rival estimates of the test error.",
        "Means over the repeats for each target, the real labels among them where there are any. "
        "GCV equals KARE. Eigenlearning is given the pool's spectrum.",
    ),
    "attribution": (
        "Target power against error share.",
        "The leave-one-out error on the real labels, split exactly among the eigenmodes.",
    ),
    "noise": (
        "Label noise.",
        "The clean error plus the exact noise term, against the mean of simulated draws with two "
        "standard errors. Unequal noise has variance in proportion to k(x, x) squared.",
    ),
    "missing": (
        "Missing inputs.",
        "Training inputs are lost at random and filled in by the column's mean or by five "
        f"neighbours. Dashed lines are the residual bound on the change in a prediction. {_BANDS}",
    ),
    "shrinkage": (
        "Remark 9: shrinkage against the ridge.",
        f"A shrunk matrix gives the matching ridge's predictions divided by 1 - r. {_BANDS}",
    ),
}
