"""The model file: safetensors arrays with versioned JSON metadata and a checksum."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import xxhash
from numpy.typing import DTypeLike, NDArray

from lect.core.arrays import Bytes
from lect.core.errors import LectError
from lect.io.paths import PathLike, atomic_path, existing, starts_with

FORMAT_VERSION = 2
_MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_DTYPES = {
    "BOOL": "?",
    **{f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}


@dataclass(frozen=True)
class ModelFile:
    """An opened file. Its accessors check arrays, because kernels don't check bounds."""

    path: str
    kind: str
    metadata: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def array(
        self,
        name: str,
        dtype: DTypeLike,
        shape: Sequence[int | None] = (None,),
        below: int | None = None,
    ) -> NDArray[Any]:
        """An array of this type and shape (None is any length), within [0, below) if given."""
        array = self.arrays[name]
        fits = len(shape) == array.ndim and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        self.require(fits and array.dtype == dtype, f"{name} has the wrong type or shape")
        if below is not None and array.size:
            self.require(array.min() >= 0 and array.max() < below, f"{name} is out of range")
        return array

    def offsets(
        self, name: str, end: int, count: int | None = None, dtype: DTypeLike = np.int64
    ) -> NDArray[Any]:
        """The bounds of `count` runs, rising from 0 to `end`."""
        array = self.array(name, dtype, (None if count is None else count + 1,))
        rising = array[0] == 0 and array[-1] == end and (array[1:] >= array[:-1]).all()
        self.require(rising, f"{name} is out of order")
        return array

    def strings(self, name: str) -> list[str]:
        """What `pack_strings` stored."""
        text = self.array(f"{name}.utf8", np.uint8).tobytes().decode("utf-8", "surrogatepass")
        bounds = self.offsets(f"{name}.bounds", len(text)).tolist()
        return [text[start:stop] for start, stop in pairwise(bounds)]

    def require(self, condition: Any, problem: str) -> None:
        if not condition:
            raise _damaged(self.path, problem)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Report missing or ill-typed contents as damage."""
        try:
            yield
        except LectError:
            raise
        except _MALFORMED as error:
            raise _damaged(self.path, f"its contents don't fit together: {error!r}") from error


def pack_strings(name: str, strings: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Many strings as two arrays, which keeps the metadata small."""
    encoded = "".join(strings).encode("utf-8", "surrogatepass")
    return {
        f"{name}.utf8": np.frombuffer(encoded, np.uint8),
        f"{name}.bounds": np.cumsum([0, *map(len, strings)], dtype=np.int64),
    }


def write_model(
    path: PathLike, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    from safetensors.numpy import save

    # safetensors writes the wrong bytes for an array that isn't contiguous.
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    body = json.dumps(metadata, allow_nan=False)
    envelope = {
        "version": FORMAT_VERSION,
        "kind": kind,
        "checksum": _checksum(body, arrays),
        "metadata": body,
    }
    with atomic_path(path) as partial:
        partial.write_bytes(save(arrays, {"lect": json.dumps(envelope)}))


def is_model_file(path: PathLike) -> bool:
    return starts_with(existing(path), b'{"__metadata__":{"lect"', offset=8)


def read_model(path: PathLike, kinds: Collection[str]) -> ModelFile:
    """Read a model file of one of these kinds."""
    if not is_model_file(path):
        raise LectError(f"{path} is not a lect model. Name a file that `train` wrote with -o.")
    # A copy, not a memory map: the file may be overwritten while the model is in use.
    content = np.fromfile(path, np.uint8)
    try:
        size = int.from_bytes(content[:8].tobytes(), "little")
        header = json.loads(content[8 : 8 + min(size, _MAX_HEADER_BYTES)].tobytes())
        envelope = json.loads(header.pop("__metadata__")["lect"])
        if envelope["version"] > FORMAT_VERSION:
            raise LectError(
                f"{path} was saved by a newer lect (format {envelope['version']}; this one reads "
                f"up to {FORMAT_VERSION}). Upgrade lect to open it."
            )
        if envelope["kind"] not in kinds:
            raise LectError(
                f"{path} holds a {envelope['kind']} model, but this needs a "
                f"{' or '.join(kinds)} model. `lect inspect` shows what a file holds."
            )
        arrays = {name: _view(content, 8 + size, entry) for name, entry in header.items()}
        if _checksum(envelope["metadata"], arrays) != envelope["checksum"]:
            raise _damaged(path, "its checksum doesn't match")
        return ModelFile(str(path), envelope["kind"], json.loads(envelope["metadata"]), arrays)
    except LectError:
        raise
    except _MALFORMED as error:
        raise _damaged(path, "it is cut short or garbled") from error


def _view(content: Bytes, base: int, entry: Mapping[str, Any]) -> NDArray[Any]:
    dtype = np.dtype(_DTYPES[entry["dtype"]])
    start, stop = entry["data_offsets"]
    if not 0 <= start <= stop or (base + start) % dtype.itemsize:
        raise ValueError("misplaced array")
    flat = np.frombuffer(content, dtype, (stop - start) // dtype.itemsize, base + start)
    return flat.reshape(entry["shape"])


def _checksum(body: str, arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = xxhash.xxh3_64(body.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _damaged(path: PathLike, problem: str) -> LectError:
    return LectError(f"{path} is damaged: {problem}. Copy it again, or train the model again.")
