"""What differs between the supported versions of scikit-learn."""

from typing import Any

import sklearn

# scikit-learn's default for a parameter on its way out. It means "not given".
DEPRECATED = "deprecated"
# From 1.10 on, class weights count in cross-validation's scores as well as in its fits.
SCORES_WITH_CLASS_WEIGHTS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


def default_of(namesake: type, name: str) -> Any:
    """The default of a parameter in the installed version."""
    return namesake().get_params().get(name, DEPRECATED)


def is_deprecated(value: Any) -> bool:
    return isinstance(value, str) and value == DEPRECATED


class PlainAttribute:
    """Lets instances store an attribute that the namesake has made a read-only property."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return self
        raise AttributeError(f"this {owner.__name__} has no attribute {self.name!r} before fit")
