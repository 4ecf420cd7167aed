from fastreg._types import Floats, Indices

LEAST_VIOLATOR: int

def screen(
    products: Floats,
    mix: Floats | None,
    lambdas: Floats,
    margins: Floats,
    next_lambda: float,
    scales: Floats,
    outside: Floats,
    first: int,
    quota: int,
) -> tuple[Floats, Indices, Floats]: ...
def sketch(
    V: Floats, roots: Floats, lambdas: Floats, scales: Floats, outside: Floats
) -> tuple[Floats, Floats, Floats] | None: ...
