import numpy as np


def attention(x, w, heads):
    batch, length, width = x.shape
    qkv = np.split(x @ w, 3, axis=-1)
    q, k, v = [t.reshape(batch, length, heads, -1).swapaxes(1, 2) for t in qkv]
    scores = q @ k.mT / np.sqrt(width // heads)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return (weights @ v).swapaxes(1, 2).reshape(batch, length, width)
