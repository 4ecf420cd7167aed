"""Results as `.npz` files."""


def write(result, file):
    raise NotImplementedError
