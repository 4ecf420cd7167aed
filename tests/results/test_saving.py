import io
import json
import os
import pickle
import stat
from dataclasses import fields, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from problems import regression

import fastreg as fr
from fastreg.results import loading, schema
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


@pytest.mark.parametrize("value", [None, True, 2**70, np.nan, -np.inf, 0.1, "é", np.array(1)])
def test_a_field_keeps_its_type(value, path, file):
    replace(path, step=value).save(file)
    assert type(load(file).step) is type(value)
    assert_array_equal(load(file).step, value, strict=True)


@pytest.mark.parametrize("record", schema.FIELDS)
def test_the_schema_and_its_page_list_every_field(record):
    assert set(schema.FIELDS[record]) == {field.name for field in fields(loading.CLASSES[record])}
    page = (Path(__file__).parents[2] / "docs" / "saved-format.md").read_text()
    assert [name for name in schema.FIELDS[record] if f"`{name}`" not in page] == []


def test_an_offset_is_remembered(file):
    fr.lasso_path(X, y, offset=X[:, 0], n_lambdas=3).save(file)
    assert load(file).has_offset
    assert pickle.loads(pickle.dumps(load(file)[1])).has_offset


def test_no_training_rows_are_saved(file):
    X, y = regression(2000, 10)
    path = fr.enet_path(X, y > 0, family="binomial", n_lambdas=5)
    path.save(file)
    assert max(file.stat().st_size, len(pickle.dumps(path))) < X.nbytes / 10
    assert_array_equal(load(file).df, path.df)


AUTUMN = pd.date_range("2024-10-27 00:30", periods=3, freq="h", tz="UTC").tz_convert("Europe/Paris")
LABELS = {
    "dates": [date(2024, 1, day) for day in (1, 2, 3)],
    "datetimes": [datetime(2024, 1, 1, hour, 0, 0, 7) for hour in (1, 2, 3)],
    "times": [time(hour) for hour in (1, 2, 3)],
    "timedeltas": [timedelta(days, 1, 2) for days in (-1, 0, 1)],
    "datetime64": pd.date_range("2024", periods=3),
    "zoned": AUTUMN.tz_convert("Asia/Kolkata") + pd.Timedelta(1, "ns"),
    "repeated hour": AUTUMN,
    "periods": pd.period_range("2024", periods=3, freq="Q"),
    "quantiles": pd.qcut([0.1, 0.25, 7], 3),
    "open bins": pd.cut([0, 2, 9], [-np.inf, 1, 5, np.inf], right=False),
    "bins of dates": pd.interval_range(pd.Timestamp("2024"), periods=3),
    "bins of spans": pd.interval_range(pd.Timedelta(0), periods=3),
    "decimals": [Decimal(text) for text in ("0.10", "0.2", "3")],
    "fractions": [Fraction(k, 3) for k in range(3)],
    "uuids": [UUID(int=k) for k in range(3)],
    "huge": [2**70 + k for k in range(3)],
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_come_back_equal(kind, file):
    labels, rows = pd.Series(LABELS[kind]), np.arange(30)
    classes, folds = (labels[k].reset_index(drop=True) for k in (rows % 3, rows // 10))
    path = fr.lasso_path(X, classes, family="multinomial", cv=folds, lambdas=[9, 5])
    path.save(file)
    copy = load(file)
    for found, expected in (copy.classes, path.classes), (copy.cv.folds, path.cv.folds):
        assert_array_equal(found, expected, strict=True)
        assert list(map(str, found)) == list(map(str, expected))
        assert list(map(type, found)) == list(map(type, expected))


def test_tuples_as_classes(file):
    classes = [("a", 1), ("b", b"2")]
    fr.lasso(X, pd.Series(classes * 15), 0.1, family="binomial").save(file)
    assert load(file).classes.tolist() == classes


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_saving_over_a_file_keeps_its_mode_throughout(path, file, mode, monkeypatch):
    seen, fchmod = [], os.fchmod

    def watched(descriptor, new):
        seen.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        fchmod(descriptor, new)

    file.chmod(mode)
    monkeypatch.setattr(os, "fchmod", watched)
    path.save(file)
    assert seen == [0o600]
    assert stat.S_IMODE(file.stat().st_mode) == mode


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_flipped_bit_goes_unnoticed_or_unexplained(path, file, save):
    model, stream, n_refused = path[-1], io.BytesIO(), 0
    model.save(file)
    with np.load(file) as entries:
        save(stream, **entries)
    for position in range(len(whole := stream.getvalue())):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        try:
            copy = load(io.BytesIO(flipped))
        except ValueError as error:
            assert "damaged" in str(error)
            n_refused += 1
        else:  # the bit was in a date or the like, of the zip file's own
            assert_same(copy, model)
    assert n_refused > len(whole) / 2


def test_a_damaged_shape_is_not_trusted(file):
    fr.ridge(*regression(5, 9000), 1).save(file)
    file.write_bytes(file.read_bytes().replace(b"(9000,)", b"(1000,)"))
    with pytest.raises(ValueError, match="damaged"):
        load(file)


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
    with pytest.raises(TypeError, match=r"feature_names.*holds a range"):
        replace(path, feature_names=np.fromiter([range(3)], object)).save(file)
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
