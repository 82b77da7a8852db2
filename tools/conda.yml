# The conda-forge environment of `tools/run conda`: today's compiler and libraries, and Parquet.
channels: [conda-forge]
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - croaring
  - libabseil
  - libparquet >=23
  - libutf8proc
  - re2
  - simdjson
  - xsimd
  - xxhash
  - zlib
  - zstd
  - cli11
  - libedit
  - benchmark
  - gmock
  - gtest
  - librdkafka
  - pyarrow
  - sqlite
