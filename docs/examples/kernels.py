"""Functions for kernel_checker.py."""
# ruff: noqa: D103, F821


def attend(q: "Tensor[f16,(B,N,64)]", k: "Tensor[f16,(B,64,M)]", mask: "Tensor[Bool,(N,M)]"):
    return where(mask, q @ k / 8, -1e4)


def mean(counts: "Tensor[i32,(N,)]", scale: "Tensor[f16,(1,)]"):
    return sum(counts) / 2, counts * scale


def halve_until_small(x: "Tensor[f32,(N,3)]"):
    steps, total = 0, 0.0
    while sum(abs(x)) > 1:
        x = x * 0.5
        steps, total = steps + 1, total + sum(x)
    return steps, total


def embed(ids: "Tensor[i64,(B,S)]", words: "Tensor[f32,(V,D)]", places: "Tensor[f32,(512,D)]"):
    return words[ids] + places[:S]


def pool_pairs(x: "Tensor[f32,(S,64)]"):
    return sum(x.reshape(-1, 2, 64), axis=1)[1:]
