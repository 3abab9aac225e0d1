site_name: typeir
site_dir: build/site
strict: true
exclude_docs: |
  /*.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - index.md
  - types.md
  - sizes.md
  - promotion.md
  - buffers.md
  - quantization.md
  - dlpack.md
  - dialects.md
  - inference.md
  - kernel.md
  - onnx.md
  - command-line.md
  - api.md
  - porting.md
  - performance.md
  - architecture.md
