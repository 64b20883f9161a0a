"""Files that are either whole or absent. Nothing here is ever pickled."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from eigenalign.core.arrays import Array, to_numpy
from eigenalign.errors import InputError

File = str | Path
_ARRAY = "\0array"  # no name of a user's is this


@contextmanager
def writing(path: File) -> Iterator[IO[bytes]]:
    """A stream that takes the name `path` only once all of it is on disk."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free "
            "space, then run the same command again."
        ) from None
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def reading(path: File) -> Iterator[None]:
    """Turn the ways in which a stored file fails to load into one message."""
    try:
        yield
    except (
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        OSError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(
            f"{path} is damaged or missing ({error}). Delete it and build it again."
        ) from None


def save_text(path: File, text: str) -> None:
    """Write UTF-8."""
    with writing(path) as stream:
        stream.write(text.encode())


def save_json(path: File, value: Any) -> None:
    """Write strict, indented JSON."""
    save_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def load_json(path: File) -> Any:
    """Read what `save_json` wrote."""
    with reading(path):
        return json.loads(Path(path).read_bytes())


def save_matrix(path: File, matrix: Array) -> None:
    """Write one array as .npy, which can be memory-mapped."""
    with writing(path) as stream:
        # Given a real file, NumPy writes through C, which can lose the last block of a full disk.
        np.lib.format.write_array(
            SimpleNamespace(write=stream.write), to_numpy(matrix), None, False
        )


def load_matrix(path: File, *, mapped: bool = True) -> Array:
    """Map an .npy file read-only, or read a copy that may be changed."""
    with reading(path):
        return np.asarray(np.load(path, mmap_mode="r" if mapped else None))


def save_arrays(path: File, **arrays: Array) -> None:
    """Write named arrays as .npz, leaving out those that are None."""
    present = {name: to_numpy(array) for name, array in arrays.items() if array is not None}
    with writing(path) as stream:
        np.savez(stream, allow_pickle=False, **present)


def load_arrays(path: File, *names: str) -> dict[str, Array]:
    """The arrays of an .npz file: all of them, or those among `names`."""
    with reading(path), Path(path).open("rb") as stream:
        archive = np.lib.npyio.NpzFile(stream)
        return {name: archive[name] for name in archive.files if not names or name in names}


def described(value: Any) -> dict[str, Array]:
    """Plain values as the array "description", and any arrays among them as further ones."""
    arrays: dict[str, Array] = {}

    def set_apart(array: Array) -> dict[str, str]:
        arrays[name := f"described_{len(arrays)}"] = array
        return {_ARRAY: name}

    text = json.dumps(value, default=set_apart)
    return {"description": np.frombuffer(text.encode(), np.uint8)} | arrays


def load_description(path: File) -> Any:
    """What `described` was given, from an .npz file."""

    def restored(entry: dict[str, Any]) -> Any:
        name = entry.get(_ARRAY)
        return load_arrays(path, name)[name] if len(entry) == 1 and isinstance(name, str) else entry

    stored = load_arrays(path, "description")
    with reading(path):
        return json.loads(stored["description"].tobytes(), object_hook=restored)


def checksum(path: File) -> str:
    """The file's SHA-256."""
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_unchanged(files: Sequence[File], checksums: Sequence[str]) -> None:
    """Refuse input files that differ from when the run was planned."""
    for file, expected in zip(files, checksums, strict=True):
        if checksum(file) != expected:
            raise InputError(f"{file} changed during the run. Run the same command again.")
