"""A pretrained model's files: from the Hugging Face Hub or a folder, verified and converted once.

Only safetensors and JSON files are read, so a model can run no code. No text is ever sent.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any, Self

import numpy as np

from lect.core.arrays import Singles
from lect.core.errors import LectError, import_extra, quoted
from lect.core.messages import note, progress, working
from lect.io.paths import PathLike, scratch_folder

_WEIGHTS = "model.safetensors"
_REQUIRED = ("config.json", "tokenizer.json", _WEIGHTS)
_OPTIONAL = (
    *("tokenizer_config.json", "modules.json", "1_Pooling/config.json"),
    *("sentence_bert_config.json", "config_sentence_transformers.json"),
)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def require(module: str) -> Any:
    """Import a module of the `pretrained` extra."""
    return import_extra(module, "pretrained", "A pretrained model")


def cache_folder(name: str) -> Path:
    """A folder of lect's cache that only its owner can read. `LECT_CACHE` moves the cache."""
    root = Path(os.environ.get("LECT_CACHE") or require("platformdirs").user_cache_dir("lect"))
    try:
        (root / name).mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise LectError(
            f"Could not make the cache folder {root / name}: {error.strerror}. "
            "Set LECT_CACHE to a folder that you can write in."
        ) from error
    return root / name


@dataclass(frozen=True)
class ModelIdentity:
    """What a model file records of the pretrained model that it was trained with."""

    name: str
    """A hub name, or a folder's absolute path."""
    revision: str | None
    """The hub's commit. A folder has none."""
    sha256: str

    def store(self) -> dict[str, str | None]:
        return dict(vars(self))

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        revision = saved["revision"]
        return cls(str(saved["name"]), revision and str(revision), str(saved["sha256"]))

    def open(self, instead: PathLike | None = None) -> "ModelFiles":
        """The same model's files, from where they were or from `instead`. Others are refused."""
        files = resolve(self.name, self.revision) if instead is None else resolve(instead)
        if files.identity.sha256 != self.sha256:
            raise LectError(
                f"{files.name} is not the pretrained model that this one was trained with: its "
                f"hash starts with {files.identity.sha256[:12]}, not {self.sha256[:12]}. Restore "
                "those files, or train again."
            )
        return files


@dataclass(frozen=True)
class ModelFiles:
    name: str
    revision: str | None
    folder: Path

    @cached_property
    def identity(self) -> ModelIdentity:
        digest = hashlib.sha256()
        for name in (*_REQUIRED, *_OPTIONAL):
            if (self.folder / name).is_file():
                with (self.folder / name).open("rb") as stream:
                    digest.update(name.encode() + hashlib.file_digest(stream, "sha256").digest())
        return ModelIdentity(self.name, self.revision, digest.hexdigest())

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Report a failure to make sense of the model's files as their damage."""
        try:
            yield
        except (LectError, MemoryError, OSError):
            raise
        except Exception as error:  # the Rust readers raise plain exceptions
            raise LectError(
                f"Could not read the {what} of {self.name} ({error!r}). If the files in "
                f"{self.folder} are damaged, fetch them again; otherwise choose another model."
            ) from error

    def json(self, name: str) -> Any:
        """The contents of one of the model's JSON files, or None if it has no such file."""
        path = self.folder / name
        with self.reading(name):
            return json.loads(path.read_bytes()) if path.is_file() else None

    @cached_property
    def config(self) -> dict[str, Any]:
        with self.reading("config.json"):
            return dict(self.json("config.json"))

    def tokenizer(self) -> Any:
        """A compiled tokenizer that neither pads nor truncates."""
        tokenizers = require("tokenizers")
        with self.reading("tokenizer"):
            tokenizer = tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json"))
            tokenizer.padding = tokenizer.truncation = None
            return tokenizer.compile()

    def tensors(self) -> Mapping[str, Singles]:
        """The weights by name, each read as float32 when it is asked for."""
        from safetensors import safe_open

        with self.reading("weights"), safe_open(self.folder / _WEIGHTS, "numpy"):
            return _Tensors(self.folder / _WEIGHTS)

    def converted(self, kind: str, write: Callable[[Path], None]) -> Path:
        """The cached folder that `write` fills, once. Change `kind` when `write` changes."""
        target = cache_folder("converted") / f"{kind}-{self.identity.sha256[:32]}"
        if not target.is_dir():
            with working(f"Converting {self.name}"), scratch_folder(target.parent) as folder:
                with self.reading("weights"):
                    write(folder)
                # Another process may have finished first.
                with suppress(OSError):
                    folder.rename(target)
        return target

    def ctranslate2_int8(self, kind: str, specify: Callable[["ModelFiles"], Any]) -> Path:
        """A CTranslate2 model's folder, from a function that returns its filled specification."""
        require("ctranslate2")

        def write(folder: Path) -> None:
            specification = specify(self)
            specification.validate()
            specification.optimize(quantization="int8")
            specification.save(str(folder))

        return self.converted(f"ctranslate2-{kind}", write)


class _Tensors(Mapping[str, Singles]):
    """A safetensors file that its library has validated. That can't give bfloat16 to NumPy."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
            self._path, self._start = path, stream.tell()
        self._entries = {name: e for name, e in header.items() if e.get("dtype") in _FLOATS}

    def __getitem__(self, name: str) -> Singles:
        entry = self._entries[name]
        count, start = int(np.prod(entry["shape"])), self._start + entry["data_offsets"][0]
        values = np.fromfile(self._path, _FLOATS[entry["dtype"]], count, offset=start)
        if entry["dtype"] == "BF16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(entry["shape"])

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def resolve(source: PathLike, revision: str | None = None) -> ModelFiles:
    """The files of a folder or a hub name. The network is used only if the cache lacks them."""
    name = os.fspath(source)
    if revision is None and os.path.isdir(name):  # noqa: PTH112 (pathlib raises on long names)
        files = ModelFiles(str(Path(name).resolve()), None, Path(name).resolve())
    elif isinstance(source, str) and _HUB_NAME.fullmatch(name):
        folder = _cached(name, revision) or _download(name, revision)
        files = ModelFiles(name, folder.name, folder)
    else:
        raise LectError(
            f"{quoted(name, 200)} is neither a folder nor a hub name such as 'owner/model'. "
            "Check its spelling, or put the folder back."
        )
    for required in _REQUIRED:
        if not (files.folder / required).is_file():
            raise _lacking(name, required)
    return files


def _lacking(name: str, file: str) -> LectError:
    return LectError(
        f"{name} has no {file}. A pretrained model needs {', '.join(_REQUIRED)}; lect never "
        "loads pickled weights or a model's own code."
    )


def _snapshot(name: str, revision: str | None, **settings: Any) -> Any:
    patterns = [*_REQUIRED, *_OPTIONAL]
    return require("huggingface_hub").snapshot_download(
        name, revision=revision, allow_patterns=patterns, **settings
    )


def _cached(name: str, revision: str | None) -> Path | None:
    try:
        folder = Path(_snapshot(name, revision, local_files_only=True))
    except LectError:
        raise
    except (OSError, ValueError):
        return None
    return folder if all((folder / file).is_file() for file in _REQUIRED) else None


def _download(name: str, revision: str | None) -> Path:
    try:
        listed = _snapshot(name, revision, dry_run=True, tqdm_class=_bar(lambda _: None))
        for required in set(_REQUIRED) - {file.filename for file in listed}:
            raise _lacking(name, required)
        size = sum(file.file_size for file in listed if file.will_download)
        note(f"Downloading {name} ({size / 1e6:,.1f} MB) from the Hugging Face Hub, once.")
        with progress(f"Downloading {name}", size) as advance:
            return Path(_snapshot(name, revision, tqdm_class=_bar(advance)))
    except LectError:
        raise
    except Exception as error:  # each HTTP client of the hub's has errors of its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise LectError(
            f"{name} is not in this machine's cache, and could not be downloaded ({cause}). Check "
            "the name and the connection, or name a folder that holds the model."
        ) from error


def _bar(advance: Callable[[float], None]) -> Any:
    """A silent tqdm class. The hub counts bytes on several bars, and this reports the furthest."""
    furthest = 0.0

    class Bar(require("tqdm").tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            self.counts_bytes, self.done = settings.get("unit") == "B", 0.0
            super().__init__(*arguments, **{**settings, "file": StringIO()})

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.done += n or 0
            if self.counts_bytes and self.done > furthest:
                advance(self.done - furthest)
                furthest = self.done

    return Bar
