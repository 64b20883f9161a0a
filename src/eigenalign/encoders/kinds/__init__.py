"""The kinds of column. They are asked in this order, and the first to recognise one takes it."""

from importlib import import_module

from eigenalign.encoders.encoder import Encoder

for _module in ("unused", "number", "date", "category", "kernel_values"):
    import_module(f"{__name__}.{_module}")

KINDS = Encoder.by_kind
