import io
import json
import os
import pickle
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from problems import regression

import fastreg as fr
from fastreg.results import archive, loading
from fastreg.results.loading import load

X, y = regression(30, 4)


@pytest.fixture
def path():
    return fr.lasso_path(pd.DataFrame(X, columns=["a", "é", "$", "d"]), y, n_lambdas=5)


@pytest.fixture
def file(path, tmp_path):
    path.save(tmp_path / "fit")
    return tmp_path / "fit"


def assert_same(found, expected):
    assert type(found) is type(expected)
    for field in fields(expected):
        mine, theirs = getattr(found, field.name), getattr(expected, field.name)
        assert type(mine) is type(theirs)
        assert_array_equal(mine, theirs, strict=True)


def edit_header(file, edit):
    with np.load(file, allow_pickle=False) as saved:
        entries = dict(saved)
    header = json.loads(str(entries["fastreg"]))
    edit(header)
    with file.open("wb") as stream:
        np.savez(stream, **{**entries, "fastreg": json.dumps(header)})


def test_round_trips(path, tmp_path):
    for result in path, path[0], path[-1], fr.enet(X, y, 0.1):
        stream = io.BytesIO()
        result.save(stream)
        stream.seek(0)
        result.save(str(tmp_path / "fit.v1"))
        for copy in load(stream), load(tmp_path / "fit.v1"), pickle.loads(pickle.dumps(result)):
            assert_same(copy, result)
            assert_array_equal(copy.predict(X), result.predict(X))
    assert os.listdir(tmp_path) == ["fit.v1"]


@pytest.mark.parametrize(
    "value", [None, True, 2**70, np.nan, -np.inf, 0.1, "é", np.array(1), np.array(["a"])]
)
def test_nested_dataclasses(value, tmp_path, monkeypatch):
    @dataclass
    class Box:
        file: object

    monkeypatch.setitem(loading.CLASSES, "Box", Box)
    archive.write(Box(Box(value)), tmp_path / "box")
    assert_same(load(tmp_path / "box").file, Box(value))


def test_cached_properties_are_not_saved(path, file):
    size = file.stat().st_size
    assert path.coefs.any()
    path.save(file)
    assert file.stat().st_size == size


def test_permissions_are_those_of_any_new_file(file):
    file.with_name("other").touch()
    assert file.stat().st_mode == file.with_name("other").stat().st_mode


def test_a_failed_save_leaves_the_old_file(path, file, monkeypatch):
    def fail(descriptor):
        raise OSError("the disk is full")

    before = file.read_bytes()
    with pytest.raises(TypeError, match=r"feature_names.*Python objects"):
        replace(path, feature_names=path.feature_names.astype(object)).save(file)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        path[0].save(file)
    assert file.read_bytes() == before
    assert os.listdir(file.parent) == ["fit"]


def test_a_missing_field_takes_its_default(path, file):
    replace(path, stop_reason="enough").save(file)
    edit_header(file, lambda header: header["result"]["fields"].pop("stop_reason"))
    assert load(file).stop_reason is None


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header.update(version=999),
        lambda header: header["result"].update({"class": "Forest"}),
        lambda header: header["result"]["fields"].update(novelty=1),
    ],
)
def test_newer_files_are_refused(file, edit):
    edit_header(file, edit)
    with pytest.raises(ValueError, match="newer fastreg"):
        load(file)


def test_foreign_and_damaged_files_are_refused(path, file):
    whole, npy, npz = file.read_bytes(), io.BytesIO(), io.BytesIO()
    np.save(npy, X)
    np.savez(npz, X=X)
    altered = whole.replace(path.lambdas.tobytes(), path.gaps.tobytes())
    for content in b"", whole[:-30], altered, npy.getvalue(), npz.getvalue(), pickle.dumps(path):
        file.write_bytes(content)
        with pytest.raises(ValueError, match="not a result saved by fastreg"):
            load(file)
    with pytest.raises(FileNotFoundError):
        load(file.with_name("absent"))


def test_many_long_names_take_little_room(tmp_path):
    names = np.array([f"word {j}" for j in range(20_000)], "U60")
    model = replace(fr.lasso(np.eye(3, 20_000), [1, 2, 4], 0.1), feature_names=names)
    model.save(file := tmp_path / "model.npz")
    assert file.stat().st_size < names.nbytes / 20
    assert fr.load(file).feature_names.tolist() == names.tolist()
