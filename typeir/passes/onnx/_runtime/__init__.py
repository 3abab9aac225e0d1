"""The rules of onnxruntime's own operators, which its optimizers and quantizers write."""
