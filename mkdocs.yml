site_name: nsmfast
theme: readthedocs
nav:
  - index.md
  - tutorial.md
  - choosing.md
  - model.md
  - data.md
  - fitting.md
  - guarantees.md
  - control.md
  - online.md
  - learning-mpc.md
  - theory.md
  - dask.md
  - saving.md
  - limits.md
  - performance.md
  - reference.md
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
