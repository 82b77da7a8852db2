# The one conda-forge environment, which `tools/run` makes in build/environment.
channels: [conda-forge]
dependencies:
  # For `tools/run python`: packaging, checks, and the real counterparts that tests talk to.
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
  # For `tools/run conda`: today's compiler and libraries.
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - benchmark
  - brotli
  - cli11
  - croaring
  - gmock
  - gtest
  - libabseil
  - libcurl
  - libedit
  - librdkafka
  - libutf8proc
  - lz4-c
  - openssl
  - re2
  - simdjson
  - snappy
  - sqlite
  - xsimd
  - xxhash
  - zlib
  - zstd
