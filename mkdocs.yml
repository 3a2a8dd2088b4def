site_name: nsmfast
theme: readthedocs
nav:
  - Start: index.md
  - Tutorial:
      - tutorial.md
  - How-tos:
      - report.md
      - lags.md
      - faults.md
      - learning-mpc.md
      - microcontroller.md
      - numpy.md
      - fitting.md
      - forecasts.md
      - online.md
      - proofs.md
      - data.md
      - dask.md
  - Explanations:
      - choosing.md
      - model.md
      - guarantees.md
      - how-fitting-works.md
      - theory.md
  - Reference:
      - reference.md
      - c-export.md
      - casadi.md
      - saving.md
      - limits.md
      - platforms.md
      - performance.md
      - glossary.md
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            inherited_members: true
            show_root_heading: true
            show_source: false
