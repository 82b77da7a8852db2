# What `tools/run python` tests with.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - scikit-build-core
  - mypy
  - pytest
  - ruff
  - datasketches
  - libadbc-driver-manager
  - pandas
  - polars
  - pyarrow
