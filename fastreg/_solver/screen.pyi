from fastreg._types import Floats

def screen(
    products: Floats,
    lambdas: Floats,
    noise: Floats,
    next_lambda: float,
    inverse_spread: Floats,
    up: Floats,
    down: Floats,
    outside: Floats,
) -> tuple[Floats, Floats]: ...
