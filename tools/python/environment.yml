# Packaging, checks, and the real counterparts that tests talk to. `tools/run` puts them in
# build/environment.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - scikit-build-core
  - mypy
  - pytest
  - ruff
  - dask-core
  - datasketches
  - distributed
  - libadbc-driver-manager
  - minio-server
  - pandas
  - polars
  - psycopg
  - pyarrow
