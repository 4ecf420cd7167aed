"""What a result keeps in a file or a pickle. docs/saved-format.md says how to change it."""

from typing import Any

from fastreg.results import migrations

VERSION = 2
# Each takes a record's fields from that format to the next.
MIGRATIONS = {1: migrations.from_format_1}

_LINEAR = (
    "columns", "values", "n_features", "feature_names", "l1_ratio", "family", "classes",
    "has_offset", "has_numbered_columns", "response_names",
)  # fmt: skip
FIELDS = {
    "Model": (*_LINEAR, "intercept", "lam", "gap", "converged"),
    "Path": (
        *_LINEAR, "lambdas", "intercepts", "gaps", "converged", "deviances", "null_deviance",
        "n_rows", "total_weight", "within_deviance", "has_intercept", "n_iter", "stop_reason", "cv",
        "degrees", "singular_values", "shrinkage", "steps", "step",
    ),
    "CrossValidation": (
        "lambdas", "mean", "se", "fold_losses", "folds", "metric", "higher_is_better",
        "predictions", "relax",
    ),
    "Factored": ("gains", "projections", "basis"),
}  # fmt: skip

Fields = dict[str, Any]


class NewerFormat(ValueError):
    """Something was saved that this version does not know."""

    def __init__(self, unknown: str) -> None:
        super().__init__(f"comes from a newer fastreg (it has {unknown}): upgrade to load it")


def check_version(version: int) -> None:
    if version > VERSION:
        raise NewerFormat(f"format {version}")


def migrated(record: str, version: int, fields: Fields) -> Fields:
    """The fields that were saved in an earlier format or this one, as this one has them."""
    check_version(version)
    for step in range(version, VERSION):
        fields = MIGRATIONS[step](record, fields)
    if unknown := fields.keys() - FIELDS[record]:
        raise NewerFormat(f"the field {min(unknown)}")
    return fields


class Record:
    """A dataclass that `FIELDS` lists, and that is pickled by that list."""

    def _saved_fields(self) -> Fields:
        return {name: getattr(self, name) for name in FIELDS[self._record()]}

    @classmethod
    def _record(cls) -> str:
        return next(kind.__name__ for kind in cls.__mro__ if kind.__name__ in FIELDS)

    def __getstate__(self) -> tuple[int, Fields]:
        return VERSION, self._saved_fields()

    def __setstate__(self, state: tuple[int, Fields] | Fields) -> None:
        version, fields = (1, migrations.uncached(state)) if isinstance(state, dict) else state
        type(self).__init__(self, **migrated(self._record(), version, fields))
