"""The families that a `Kernel` can name."""

from importlib import import_module

from eigenalign.kernels.family import Family

_MODULES = ("stationary", "products", "networks", "tanimoto", "spanned", "given", "learned")
for _module in (*_MODULES, "combined"):
    import_module(f"{__name__}.{_module}")

FAMILIES = Family.by_name
