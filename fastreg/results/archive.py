"""Results as `.npz` files, which docs/saved-format.md describes."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastreg.results import labels
from fastreg.results.schema import VERSION, Record

HEADER = "fastreg"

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
    if isinstance(value, Record):
        described = {
            field: _describe(own, f"{name}.{field}", entries)
            for field, own in value._saved_fields().items()
        }
        return {"class": value._record(), "fields": described}
    if isinstance(value, np.ndarray):
        if not value.dtype.hasobject:
            entries[name] = value
            return {"array": name}
        distinct: dict[Any, int] = {}
        positions = [distinct.setdefault(label, len(distinct)) for label in value.flat]
        entries[name] = np.array(positions, np.intp).reshape(value.shape)
        return {"array": name, "labels": [labels.encode(label, name) for label in distinct]}
    scalar = value.item() if isinstance(value, np.generic) else value
    if not isinstance(scalar, bool | int | float | str | None):
        raise TypeError(f"cannot save {name}: it is a {type(value).__name__}")
    return scalar


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `target` once all of it is on the disk."""
    # Not from tempfile, whose files only their owner may read.
    temporary = target.with_name(f".fastreg-{os.urandom(8).hex()}.tmp")
    old = target.stat() if target.exists() else None
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as stream:
            if old:
                _share_like(old, stream.fileno())
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _share_like(old: os.stat_result, descriptor: int) -> None:
    """Opens a private file to those who could read the `old` one, and to no others."""
    mode = stat.S_IMODE(old.st_mode)
    if os.fstat(descriptor).st_gid != old.st_gid:
        try:
            os.fchown(descriptor, -1, old.st_gid)
        except OSError:  # the caller is not in that group
            mode &= ~stat.S_IRWXG
    os.fchmod(descriptor, mode)
