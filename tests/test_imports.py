"""Imports run one way, from the calls that users make down to the kernels."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fastreg"
SOURCES = sorted(
    file for file in PACKAGE.rglob("*") if file.suffix in {".py", ".pyi", ".pyx", ".pxd", ".pxi"}
)

# A part of the package may import from lower layers only.
LAYERS = [
    {"sklearn"},
    {"__init__"},
    {"bayes", "_calls", "complexity"},
    {"_fit"},
    {"_selection"},
    {"_methods"},
    {"_spectral"},
    {"_solver"},
    {"_problem"},
    {"results"},
    {"_design", "_families"},
    {"_checks", "_threads", "_warnings"},
    {"_simd"},
    {"_blas", "_cgroups", "_progress", "_types", "reference"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}

# A pattern, because Python's parser cannot read Cython.
IMPORT = re.compile(r"^\s*(?:from\s+(\S+)\s+)?c?import\s+(\([^)]*\)|.*)", re.MULTILINE)


def imported_names(file):
    """The full dotted name of everything that `file` imports."""
    package = file.relative_to(PACKAGE.parent).parent.parts
    for source, names in IMPORT.findall(file.read_text()):
        dots = len(source) - len(source.lstrip("."))
        prefix = [*(package[: len(package) - dots + 1] if dots else ()), source[dots:]]
        for name in re.findall(r"([\w.]+)(?:\s+as\s+\w+)?", re.sub("#.*", "", names)):
            yield ".".join(filter(None, [*prefix, name]))


def part_of(file):
    return file.relative_to(PACKAGE).parts[0].partition(".")[0]


def imports_of(part):
    return {name for file in SOURCES if part_of(file) == part for name in imported_names(file)}


def other_parts_used_by(part):
    return {name.split(".")[1] for name in imports_of(part) if name.startswith("fastreg.")} - {part}


def test_every_part_has_a_layer():
    assert {part_of(file) for file in SOURCES} == set(DEPTH)


@pytest.mark.parametrize("part", sorted(DEPTH))
def test_imports_point_down(part):
    assert [used for used in other_parts_used_by(part) if DEPTH[used] <= DEPTH[part]] == []


def test_the_reference_stands_alone():
    assert not other_parts_used_by("reference")
    libraries = {name.partition(".")[0] for name in imports_of("reference")}
    assert libraries - sys.stdlib_module_names == {"fastreg", "numpy"}


def test_importing_fastreg_loads_no_optional_library():
    script = "import sys, fastreg; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sklearn", "matplotlib", "pandas", "polars", "dask"} & set(loaded)
