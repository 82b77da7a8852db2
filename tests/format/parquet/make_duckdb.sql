-- Writes the duckdb-*.parquet files of this folder. Run it with DuckDB 2.0.
CREATE TABLE t AS SELECT * FROM (VALUES
  (true, (-128)::TINYINT, 255::UTINYINT, 4294967295::UINTEGER, 18446744073709551615::UBIGINT, 1.5::FLOAT,
   -12.34::DECIMAL(4, 2), 1234567890123456789012.5::DECIMAL(30, 1), 'é', '\xFF'::BLOB, DATE '1969-12-31',
   TIME '23:59:59.5', TIMESTAMP_NS '2026-01-31 08:00:00.123456789', INTERVAL '1 month 2 days 3 seconds',
   'ffffffff-0102-0304-0506-0708090a0b0c'::UUID, 'b'::ENUM('a', 'b'), '{"a":1}'::JSON, [[1, NULL], [], NULL],
   {'x': 1, 'y': ['p']}, MAP {1: 'one', 2: NULL}),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
   NULL, NULL)
) v(b, i8, u8, u32, u64, f, d4, d30, s, x, day, clock, ns, span, id, e, j, ll, st, m);
COPY t TO 'duckdb-v1.parquet' (COMPRESSION uncompressed);
COPY t TO 'duckdb-v2.parquet' (COMPRESSION uncompressed, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0);

COPY (SELECT j::JSON::VARIANT AS v FROM (VALUES
  ('{"a":1,"b":["x",2.5,{"c":null}]}'), ('{"a":"text","z":true}'), ('{"a":3,"b":[]}'), ('[1,2]'), ('"alone"')
) v(j)) TO 'duckdb-variant.parquet' (COMPRESSION uncompressed);
