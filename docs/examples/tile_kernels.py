"""Kernels for tile_language.py."""
# ruff: noqa: D103, F821


def softmax(x: "Pointer[f16]", out: "Pointer[f16]", n: "i32", BLOCK: "constexpr"):
    columns = arange(0, BLOCK)
    at = program_id(0) * n + columns
    row = cast(load(x + at, mask=columns < n, other=-1e4), float32)
    weights = exp(row - max(row, axis=0))
    store(out + at, cast(weights / sum(weights, axis=0), float16), mask=columns < n)


def matmul(
    a: "Pointer[f16]",
    b: "Pointer[f16]",
    bias: "Pointer[f16] | None",
    out: "Pointer[f32]",
    n: "i32",
    BM: "constexpr",
    BN: "constexpr",
    BK: "constexpr",
):
    rows = program_id(0) * BM + arange(0, BM)
    columns = program_id(1) * BN + arange(0, BN)
    left = a + rows[:, None] * n + arange(0, BK)[None, :]
    right = b + arange(0, BK)[:, None] * n + columns[None, :]
    total = zeros((BM, BN), float32)
    for _ in range(0, n, BK):
        total = dot(load(left), load(right), total)
        left += BK
        right += BK * n
    if bias is not None:
        total += load(bias + columns)[None, :]
    inside = (rows[:, None] < n) & (columns[None, :] < n)
    store(out + rows[:, None] * n + columns[None, :], total, mask=inside)
