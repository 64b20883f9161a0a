"""A program that uses every name of the first release. It must run unchanged on every later one."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import eigenalign as ea
from eigenalign.cli import main

rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, (36, 2))
y = np.sin(x[:, 0]) + x[:, 1]
assert isinstance(ea.__version__, str)
assert issubclass(ea.InputError, ValueError)

# Kernels.
kernel = ea.Kernel(family="rbf", gamma=0.5, scale=2.0, centre=[1, 0], stretch=[1, 2])
assert (kernel.family, kernel.parameters, kernel.scale) == ("rbf", {"gamma": 0.5}, 2)
assert (list(kernel.centre), list(kernel.stretch)) == ([1, 0], [1, 2])
assert_allclose(kernel(a=[[0, 0]], b=[[1, 1]]), [[2 * np.exp(-2.5)]])
assert_allclose(kernel.embed([[2, 1]]), [[1, 2]])
assert_allclose(kernel.diagonal(x), 2)
assert_allclose(ea.Kernel(**kernel.arguments())(x), kernel(x))
assert kernel.replace(gamma="median").resolved(x).parameters["gamma"] > 0
kernel = ea.Kernel("rbf", gamma=0.5)
assert (repr(kernel), kernel.centre, kernel.stretch) == ("rbf(gamma=0.5)", None, None)
assert kernel.arguments() == {"family": "rbf", "scale": 1.0, "gamma": 0.5}
for family, parameters in [
    ("linear", {}),
    ("polynomial", {"degree": 3, "gamma": 0.5, "offset": 1}),
    ("inner_product", {"h": "exp(t / 784)"}),
    ("inner_product", {"h": np.exp}),
    ("laplace", {"gamma": 1}),
    ("exponential", {"gamma": 1}),
    ("matern", {"gamma": 1, "nu": 2.5}),
    ("nngp", {"depth": 2, "weight": 2, "bias": 0.1}),
    ("ntk", {}),
    ("delta", {}),
]:
    assert ea.Kernel(family, **parameters)(x[:3], x).shape == (3, 36)
matrix = kernel(x)
assert_allclose(ea.Kernel("precomputed")(matrix[:3], matrix), matrix[:3])

# Spectra, targets and paths.
spectrum = ea.decompose(matrix)
assert isinstance(spectrum, ea.Spectrum)
assert spectrum.eigenvectors.shape == (36, 36)
assert spectrum.rank <= len(spectrum.eigenvalues) == len(spectrum.gaps) == len(spectrum.is_noise)
weighted = ea.decompose(matrix=matrix.copy(), weights=np.ones(36), intercept=True, overwrite=True)
targets = ea.eigenvector_targets(spectrum=spectrum, ranks=[1, 5])
assert ea.weighted_targets(spectrum, [1, 2], weights=[[1], [2]]).shape == (36, 1)
assert ea.running_mean_targets(spectrum, counts=[2]).shape == (36, 1)
assert ea.label_targets(labels=["a", "b"], classes=["a", "b"]).tolist() == [[-1], [1]]
path = ea.fit_path(modes=spectrum, targets=targets, ridges=[1e-3, 0.1])
assert isinstance(path, ea.RidgePath)
assert_allclose(path.predict(matrix), path.fitted(), atol=1e-9)
assert_allclose(sum(path.reconstruction_parts()), path.reconstruction_error())
assert path.coefficients()[0].shape == (2, 36, 2)
groups = np.arange(36) // 2
errors = np.mean(ea.held_out_residuals(path=path, groups=groups) ** 2, axis=1)
assert_allclose(ea.split_error(path=path.at(0.1), groups=groups).shares.sum(axis=0), errors[1])
for _, _, split in ea.resample(matrix, spectrum, targets, ridges=[0.1], sets=[np.arange(30)]):
    assert (split.train.shape, split.test.shape) == ((30, 2), (6, 2))
assert ea.gcv(path).shape == (2, 2)
assert ea.alignment(matrix, targets).shape == (2,)
assert ea.eigenlearning(spectrum.eigenvalues / 36, size=20, ridge=0.1).threshold > 0
assert ea.eigenvector_errors(spectrum, ridge=0.1).shape == (36,)
assert ea.noise_error(spectrum, matrix[:3], ridge=0.1, variances=np.ones(36)).shape == (3,)

# Bounds.
target, sample = targets[:, 1], np.arange(10)
reference = ea.greedy_reference(matrix, target, size=10, ridge=0.01, swaps=2, rng=rng)
assert len(ea.random_reference(matrix, target, 10, 0.01, 2, rng)) == 10
pair = ea.compare_samples(matrix, target, sample, reference, ridge=0.01)
assert isinstance(pair, ea.Perturbation)
assert isinstance(pair.actual, ea.Fit)
assert pair.least_norm <= pair.norm + 1e-12
for bound in (pair.theorem1(), pair.repaired(), pair.per_mode(), pair.residual()):
    assert bound.shape == (36,)
assert sum(pair.terms()).shape == (36, 10)
assert len(pair.thetas) == len(pair.side_conditions) == 10
assert pair.multipliers is not None
known = (pair.actual.spectrum, target[sample], matrix[:, sample], np.diag(matrix))
norm = spectrum.eigenvalues[4] ** -0.5
assert ea.rkhs_bound(*known, ridge=0.01, norm=norm).shape == (36,)
assert ea.recentred_bound(*known, pair.actual.predictions, norm, 0, 0.01).shape == (36,)

# Estimators.
arguments = {
    "scaling": "none",
    "route": "dense",
    "landmarks": 9,
    "device": "cpu",
    "random_state": 1,
}
model = ea.KernelRidgeCV("rbf", 0.5, [0.01, 0.1], False, **arguments)
assert model.get_params().items() >= (arguments | {"fit_intercept": False, "gamma": 0.5}).items()
model.fit(X=x, y=y, sample_weight=np.ones(36), groups=groups)
assert (model.kernel_.family, model.alpha_, list(model.alphas_)) == ("rbf", 0.01, [0.01, 0.1])
assert_allclose(model.predict(x), (matrix @ model.dual_coef_ + model.intercept_)[:, 0])
assert model.mse_path_.shape == (2, 1)
assert model.mse_ == model.mse_path_.min()
lower, upper = model.predict_interval(X=x, coverage=0.8)
assert (lower < upper).all()
findings = model.diagnose(wanted=1e-3)
assert findings.summary["verdict"]
assert findings.summary["rows_needed"]["mse"] == 1e-3
assert "error" in findings.tables["error_split"]
frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "side": np.where(y > 0, "up", "down")})
for choice in ("auto", ["matern", "linear"], kernel):
    assert ea.KernelRidgeCV(kernel=choice, alphas=None).fit(frame, y).score(frame, y) > 0.9
assert ea.KernelRidgeCV("precomputed").fit(matrix, y).predict(matrix[:3]).shape == (3,)
classifier = ea.KernelRidgeClassifierCV("rbf").fit(x, frame.side)
assert classifier.classes_.tolist() == ["down", "up"]
assert ((classifier.decision_function(x) > 0) == (classifier.predict(x) == "up")).all()

# The command line.
frame.assign(y=y, w=1, g=groups).to_csv("table.csv", index=False)
reading = "--header 1 --separator , --decimal . --dates dmy --encoding utf-8 --sheet one"
study = (
    f"study table.csv --target y --out study --wanted 0.001 --group g --weight w --drop side "
    f"--keep a --task regression {reading} --kernel rbf laplace --gamma 0.5 --ridges 0.01 0.1 "
    "--no-intercept --scaling none --seed 1 --route low-rank --landmarks 20 --device cpu "
    "--cores 2 -- --keep-going"
)
assert main(study.split()) == 0
assert main(f"predict study table.csv --out predicted.csv --coverage 0.8 {reading}".split()) == 0
assert list(pd.read_csv("predicted.csv"))[6:9] == ["prediction", "lower", "upper"]
assert main(["compare", "study", "study", "--tolerance", "0"]) == 0
assert main(["init", "project"]) == 0
