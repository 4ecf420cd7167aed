"""Reads the files that `archive` writes."""

import json
import os
import zlib
from contextlib import nullcontext
from lzma import LZMAError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from fastreg.results import labels
from fastreg.results.archive import HEADER, File
from fastreg.results.factored import Factored
from fastreg.results.migrations import RidgedSupport
from fastreg.results.model import Model
from fastreg.results.path import Path
from fastreg.results.schema import NewerFormat, check_version, migrated
from fastreg.results.validation import CrossValidation

# Every record that a result may be or hold. A file can make nothing else.
CLASSES: dict[str, type] = {
    kind.__name__: kind for kind in (CrossValidation, Factored, Model, Path)
}
# A wrong bit can also ask zipfile for a password, another compression, or a place before the start.
DAMAGE = (
    BadZipFile, EOFError, KeyError, LZMAError, OSError, RuntimeError, TypeError, ValueError,
    zlib.error,
)  # fmt: skip


def load(file: File) -> Any:
    """The Path or Model that `save` wrote to a file name or a binary file. Nothing is unpickled."""
    with open(file, "rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        try:
            with NpzFile(stream, allow_pickle=False) as entries:
                return _read(entries)
        except NewerFormat as error:
            raise ValueError(f"{file} {error}") from None
        except DAMAGE as error:
            raise ValueError(
                f"{file} is not a result saved by fastreg, or is damaged: {error}"
            ) from error


def _read(entries: Any) -> Any:
    # NumPy would trust an array's shape, and so might stop reading short of its checksum.
    if damaged := entries.zip.testzip():
        raise BadZipFile(f"{damaged} fails its checksum")
    header = json.loads(str(entries[HEADER]))
    check_version(header["version"])
    return _build(header["result"], header["version"], entries)


def _build(described: Any, version: int, entries: NpzFile) -> Any:
    if not isinstance(described, dict):
        return described
    if "array" in described:
        array = entries[described["array"]]
        if "labels" not in described:
            return array
        return np.fromiter(map(labels.decode, described["labels"]), object)[array]
    record = described["class"]
    fields = {name: _build(own, version, entries) for name, own in described["fields"].items()}
    if (record, version) == ("RidgedSupport", 1):
        return RidgedSupport(**fields)
    if record not in CLASSES:
        raise NewerFormat(f"the class {record}")
    return CLASSES[record](**migrated(record, version, fields))
