"""Reads the files that `archive` writes."""

import json
from dataclasses import fields
from typing import Any
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from fastreg.results.archive import HEADER, VERSION, File
from fastreg.results.criteria import RidgedSupport
from fastreg.results.factored import Factored
from fastreg.results.model import Model
from fastreg.results.path import Path
from fastreg.results.validation import CrossValidation

# Every dataclass that a result may be or hold. A file can make nothing else.
CLASSES: dict[str, type] = {
    kind.__name__: kind for kind in (CrossValidation, Factored, Model, Path, RidgedSupport)
}


class _NewerFile(Exception):
    """The file holds something that this version does not know."""


def load(file: File) -> Any:
    """The Path or Model that `save` wrote to a file name or a binary file. Nothing is unpickled."""
    try:
        with NpzFile(file, allow_pickle=False) as entries:  # type: ignore[arg-type]
            header = json.loads(str(entries[HEADER]))
            if header["version"] > VERSION:
                raise _NewerFile(f"format {header['version']}")
            return _build(header["result"], entries)
    except _NewerFile as unknown:
        raise ValueError(
            f"{file} comes from a newer fastreg (it has {unknown}): upgrade to load it"
        ) from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{file} is not a result saved by fastreg, or is damaged: {error}"
        ) from error


def _build(described: Any, entries: NpzFile) -> Any:
    if not isinstance(described, dict):
        return described
    if "array" in described:
        return entries[described["array"]]
    if described["class"] not in CLASSES:
        raise _NewerFile(f"the class {described['class']}")
    kind, saved = CLASSES[described["class"]], described["fields"]
    if unknown := set(saved) - {field.name for field in fields(kind)}:
        raise _NewerFile(f"the field {min(unknown)}")
    return kind(**{name: _build(saved[name], entries) for name in saved})
