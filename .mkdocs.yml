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
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
markdown_extensions: [pymdownx.highlight: {noclasses: true}, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/api_extension.py]
            docstring_style: null
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_if_no_docstring: true
            show_object_full_path: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Guide:
      - types.md
      - promotion.md
      - operators.md
      - sizes.md
      - python.md
      - testing.md
      - inference.md
      - kernel.md
      - dialects.md
      - onnx.md
      - buffers.md
      - quantization.md
      - dlpack.md
      - command-line.md
      - porting.md
  - API reference:
      - api/index.md
      - api/types.md
      - api/numbers.md
      - api/promotion.md
      - api/operators.md
      - api/sizes.md
      - api/python.md
      - api/strategies.md
      - api/inference.md
      - api/kernel.md
      - api/dialects.md
      - api/onnx.md
      - api/buffers.md
      - api/quantization.md
      - api/porting.md
  - The project:
      - performance.md
      - changelog.md
      - architecture.md
