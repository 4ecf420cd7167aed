"""Results as `.npz` files.

The entry HEADER is JSON: the format's version and the result. There a dataclass is
{"class": name, "fields": {...}}, an array is {"array": its entry}, and a scalar is itself.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

HEADER = "fastreg"
VERSION = 1

File = str | os.PathLike | IO[bytes]


def write(result: Any, file: File) -> None:
    entries: dict[str, Any] = {}
    described = _describe(result, type(result).__name__, entries)
    entries[HEADER] = np.array(json.dumps({"version": VERSION, "result": described}))
    # Names are padded to the longest, so they shrink a hundredfold. Numbers hardly shrink.
    text = sum(entry.nbytes for entry in entries.values() if entry.dtype.kind == "U")
    save = np.savez_compressed if text > 2**20 else np.savez
    if isinstance(file, str | os.PathLike):
        with _replacing(Path(file).resolve()) as stream:
            save(stream, **entries)
    else:
        save(file, **entries)


def _describe(value: Any, name: str, entries: dict[str, Any]) -> Any:
    """`value` as JSON can hold it. Its arrays go into `entries`."""
    if is_dataclass(value):
        described = {
            field.name: _describe(getattr(value, field.name), f"{name}.{field.name}", entries)
            for field in fields(value)
        }
        return {"class": type(value).__name__, "fields": described}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError(
                f"cannot save {name}: it is an array of Python objects, which only pickle can store"
            )
        entries[name] = value
        return {"array": name}
    scalar = value.item() if isinstance(value, np.generic) else value
    if not isinstance(scalar, bool | int | float | str | None):
        raise TypeError(f"cannot save {name}: it is a {type(value).__name__}")
    return scalar


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `target` once all of it is on the disk."""
    # Not from tempfile, whose files only their owner may read.
    temporary = target.with_name(f".fastreg-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
