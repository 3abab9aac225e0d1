"""Write a small safetensors file, to try the commands on: `python small_checkpoint.py OUT`."""

import json
import math
import struct
import sys

weight = [math.sin(index) / 10 for index in range(64 * 32)]
bias = [math.cos(index) / 1000 for index in range(64)]
header = {
    "dense.weight": {"dtype": "F32", "shape": [64, 32], "data_offsets": [0, 8192]},
    "dense.bias": {"dtype": "F32", "shape": [64], "data_offsets": [8192, 8448]},
}
text = json.dumps(header).encode()
with open(sys.argv[1], "wb") as file:
    file.write(struct.pack(f"<Q{len(text)}s2112f", len(text), text, *weight, *bias))
