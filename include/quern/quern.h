/* Quern's C API.
 *
 * A function that can fail returns an error, which the caller frees, or NULL on success. What it
 * makes goes to its last argument, `out`, and belongs to the caller; a handle is set to NULL on
 * failure. Handles may be freed in any order, and freeing NULL does nothing. Text is UTF-8. Quern
 * keeps no pointer that it is given, unless the function says so.
 *
 * A database may be used from any thread, and every other handle from one thread at a time.
 *
 * Some structs may gain members at their ends, for which 0 means what the struct meant before. A
 * function that takes one is a macro, which passes the struct's size to its `_sized` form, so that
 * a program works with later libraries. A binding from another language calls that form itself. */
#ifndef QUERN_QUERN_H_
#define QUERN_QUERN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "quern/version.h"

#define QUERN_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quern_error quern_error;
typedef struct quern_database quern_database;
typedef struct quern_connection quern_connection;
typedef struct quern_statement quern_statement;
typedef struct quern_result quern_result;
typedef struct quern_stream quern_stream;
typedef struct quern_appender quern_appender;
typedef struct quern_output quern_output;

/* Of the library that is linked, such as "0.1.0". */
QUERN_API const char* quern_version(void);

/* ---- Errors ---- */

typedef enum quern_code {
  QUERN_SYNTAX = 1,     /* The SQL text does not parse. */
  QUERN_INVALID,        /* A wrong name, type, option or call. */
  QUERN_DATA,           /* A wrong value: an overflow, a failed cast, a bad line in a file. */
  QUERN_NOT_ANSWERABLE, /* The events are gone, and no rollup gives the exact answer. */
  QUERN_CONFLICT,       /* Another commit got in the way; nothing was changed. */
  QUERN_LIMIT,          /* Memory, size or nesting is past its limit. */
  QUERN_CANCELLED,      /* Cancelled, or out of time. */
  QUERN_IO,             /* The file system refused. */
  QUERN_CORRUPT,        /* A stored file is damaged. */
  QUERN_UNSUPPORTED,    /* Valid, but Quern or this build of it cannot do it. */
  QUERN_INTERNAL        /* A bug in Quern. */
} quern_code;

QUERN_API quern_code quern_error_code(const quern_error* error);
/* It lives as long as the error. */
QUERN_API const char* quern_error_message(const quern_error* error);
/* The five characters by which SQL and PostgreSQL name the cause, such as "42P01" for a table that
 * does not exist. They live as long as the library. */
QUERN_API const char* quern_error_sqlstate(const quern_error* error);
/* Where the error lies in the SQL text that the call was given, in bytes from its start, or -1. */
QUERN_API int64_t quern_error_offset(const quern_error* error);
/* For a callback to return. The message is copied. */
QUERN_API quern_error* quern_error_new(quern_code code, const char* message);
QUERN_API void quern_error_free(quern_error* error);

/* ---- Types and values ---- */

typedef enum quern_type_id {
  QUERN_TYPE_NULL,
  QUERN_TYPE_BOOLEAN,
  QUERN_TYPE_TINYINT,
  QUERN_TYPE_SMALLINT,
  QUERN_TYPE_INTEGER,
  QUERN_TYPE_BIGINT,
  QUERN_TYPE_UBIGINT,
  QUERN_TYPE_REAL,
  QUERN_TYPE_DOUBLE,
  QUERN_TYPE_DECIMAL,
  QUERN_TYPE_VARCHAR,
  QUERN_TYPE_BLOB,
  QUERN_TYPE_DATE,
  QUERN_TYPE_TIMESTAMP,
  QUERN_TYPE_INTERVAL,
  QUERN_TYPE_UUID,
  QUERN_TYPE_JSON,
  QUERN_TYPE_TIME = 18 /* A time of day. */
} quern_type_id;

/* DECIMAL(9,2)[] is {QUERN_TYPE_DECIMAL, 9, 2, 1}. */
typedef struct quern_type {
  quern_type_id id;
  uint8_t precision, scale; /* Of a DECIMAL; otherwise 0. */
  uint8_t list_depth;       /* 0 unless it is a list. */
} quern_type;

/* Text or a blob. It need not end in a zero byte, and may hold some. */
typedef struct quern_bytes {
  const char* data;
  size_t size;
} quern_bytes;

typedef struct quern_interval {
  int32_t months, days;
  int64_t micros;
} quern_interval;

/* A parameter, or one value of an appended row. VARCHAR converts to any type, as a quoted literal
 * does in SQL: that is the exact way to give a DECIMAL, a UUID, JSON or a list. */
typedef struct quern_value {
  quern_type_id type; /* QUERN_TYPE_NULL for NULL. */
  union {
    int64_t int64;           /* BOOLEAN, TINYINT to BIGINT; since 1970, DATE in days and */
                             /* TIMESTAMP in microseconds; TIME in microseconds since midnight. */
    uint64_t uint64;         /* UBIGINT. */
    double real;             /* REAL, DOUBLE. */
    quern_bytes bytes;       /* VARCHAR, BLOB. */
    quern_interval interval; /* INTERVAL. */
  } as;
} quern_value;

/* A host's array of values for one column. `type` says what the array is made of: bool for BOOLEAN,
 * int8_t to int64_t for TINYINT to BIGINT, uint64_t, float, double, quern_bytes for VARCHAR and
 * BLOB, int32_t for DATE, int64_t for TIMESTAMP and TIME, or quern_interval. */
typedef struct quern_column {
  quern_type_id type;
  const void* values;
  const uint8_t* nulls; /* NULL, or a byte for each row that is not 0 where the value is NULL. */
} quern_column;

/* ---- Databases ---- */

/* `path` is a folder that is new, empty or a database; "s3://bucket/prefix"; or ":memory:".
 * `options` is NULL, or a list of "key=value" that ends in NULL. docs/embedding.md has more than:
 *
 *   threads       How many may work on a statement; the number of cores by default. With 1, Quern
 *                 starts no thread.
 *   memory_limit  For the cache, buffered events and queries together, such as "512MB".
 *   read_only     "true" or "false". Any number may read a folder while one writes.
 *   sync          "full" (the default): a commit that returned survives a power cut. "off": it
 *                 survives the end of the process only.
 *   file_access   "false" keeps SQL from reading or writing any file outside the database.
 *   simd          "avx512", "avx2" or "baseline"; the best that the processor has by default. */
QUERN_API quern_error* quern_open(const char* path, const char* const* options,
                                  quern_database** out);

/* The same, with a clock for retention and now(). Until the database is closed, clock(data) is
 * called from any thread, and returns microseconds since 1970. */
QUERN_API quern_error* quern_open_with_clock(const char* path, const char* const* options,
                                             int64_t (*clock)(void* data), void* data,
                                             quern_database** out);

/* Background work that has failed. Nothing committed is lost, and the work is tried again. */
typedef struct quern_maintenance_failure {
  size_t struct_size; /* As the library has it. Later versions may add members. */
  const char* table;  /* Empty for work on the database as a whole. */
  const char* work;   /* "seal", "compaction", "retention", "checkpoint" or "cleanup". */
  quern_code code;
  const char* message;
  int64_t time; /* Microseconds since 1970. */
} quern_maintenance_failure;

/* Calls callback(data, failure) when background work fails, at most once a minute for each table
 * and kind of work. `failure` is valid during the call. The callback runs on a thread of the
 * database or within a write, perhaps on several threads at once, and must not use the database.
 * NULL turns this off, but keep `data` valid until the database is closed. */
QUERN_API quern_error* quern_on_maintenance_failure(
    quern_database* database,
    void (*callback)(void* data, const quern_maintenance_failure* failure), void* data);

/* Waits for calls that are under way, rolls back open transactions, releases the folder and frees
 * the handle, even if the last flush fails. Results can still be read; other handles give errors.
 */
QUERN_API quern_error* quern_close(quern_database* database);

/* ---- Connections ---- */

QUERN_API quern_error* quern_connect(quern_database* database, quern_connection** out);

/* With options that SQL cannot change (read_only, file_access, memory_limit, priority), and first
 * values for the settings of SET, such as "timeout=5s". */
QUERN_API quern_error* quern_connect_with_options(quern_database* database,
                                                  const char* const* options,
                                                  quern_connection** out);

/* An open transaction is rolled back once the connection's prepared statements are freed too. */
QUERN_API void quern_disconnect(quern_connection* connection);

/* Runs the statements in `sql`, stopping at the first that fails, and gives the whole result of the
 * last. `out` may be NULL. A write gives one row: `rows`, and how many of those were `expired`. */
QUERN_API quern_error* quern_query(quern_connection* connection, const char* sql,
                                   quern_result** out);

/* Whether BEGIN has run, and neither COMMIT nor ROLLBACK since. */
QUERN_API bool quern_in_transaction(const quern_connection* connection);

/* Makes the statement that is running, or the stream that is being read, fail with QUERN_CANCELLED.
 * It may be called from any thread, or from a signal handler. */
QUERN_API void quern_cancel(quern_connection* connection);

/* While a statement reads its tables and files, callback(data, ...) is called about ten times a
 * second, on the thread that started it. `rows_expected` is an estimate, and may grow. The callback
 * may not use the connection, except to cancel. NULL turns it off. */
QUERN_API quern_error* quern_on_progress(quern_connection* connection,
                                         void (*callback)(void* data, uint64_t rows_read,
                                                          uint64_t rows_expected),
                                         void* data);

/* The length of the first statement of `sql` with its semicolon, or 0 if none ends it yet. */
QUERN_API size_t quern_statement_length(const char* sql);

/* ---- Prepared statements ---- */

/* One statement, whose parameters are written ?, or $1, or $name. Running it is a use of its
 * connection, which it keeps open. */
QUERN_API quern_error* quern_prepare(quern_connection* connection, const char* sql,
                                     quern_statement** out);
QUERN_API size_t quern_statement_parameter_count(const quern_statement* statement);
/* Without its $, or NULL unless the parameter has a name. It lives as long as the statement. Named
 * parameters are counted from 0 in the order of their first use, and their values go in that order.
 */
QUERN_API const char* quern_statement_parameter_name(const quern_statement* statement,
                                                     size_t index);
/* From now on, values are converted to these types as in INSERT, so VARCHAR can be given for a
 * DECIMAL or a list. A parameter whose type is QUERN_TYPE_NULL, or is past `count`, is taken as it
 * comes. */
QUERN_API quern_error* quern_statement_declare_parameters(quern_statement* statement,
                                                          const quern_type* types, size_t count);
/* Looks up the statement's names and checks its types, as a run would now, but does not run it.
 * `out` gets the result's columns, with no rows. Unless `parameter_types` is NULL, it has room for
 * each parameter's type: as declared, as its use suggests, or QUERN_TYPE_NULL if any would do. */
QUERN_API quern_error* quern_statement_describe(quern_statement* statement,
                                                quern_type* parameter_types, quern_result** out);
/* With names[i], which has no $ and matches in any letter case, for values[i]. `out` may be NULL.
 */
QUERN_API quern_error* quern_statement_query_named(quern_statement* statement,
                                                   const char* const* names,
                                                   const quern_value* values, size_t count,
                                                   quern_result** out);
/* `out` may be NULL. */
QUERN_API quern_error* quern_statement_query(quern_statement* statement,
                                             const quern_value* parameters, size_t count,
                                             quern_result** out);
/* The result is computed as it is read, so it need not fit in memory. */
QUERN_API quern_error* quern_statement_stream(quern_statement* statement,
                                              const quern_value* parameters, size_t count,
                                              quern_stream** out);
QUERN_API void quern_statement_free(quern_statement* statement);

/* ---- Results ----
 * Rows and columns count from 0. Every pointer into a result lives as long as the result. */

QUERN_API size_t quern_result_row_count(const quern_result* result);
QUERN_API size_t quern_result_column_count(const quern_result* result);
/* For a column that is out of range, these two give NULL and QUERN_TYPE_NULL. */
QUERN_API const char* quern_result_column_name(const quern_result* result, size_t column);
QUERN_API quern_type quern_result_column_type(const quern_result* result, size_t column);
/* Whether this is the one row, `rows` and `expired`, that INSERT, COPY and other writes give. */
QUERN_API bool quern_result_is_write_report(const quern_result* result);

/* A value of any type as text. NULL for SQL's NULL, and for a place that is out of range. */
QUERN_API const char* quern_result_text(quern_result* result, size_t row, size_t column);

/* One value, as the member of `out->as` that suits `out->type`. A DECIMAL, a UUID, JSON or a list
 * comes as VARCHAR. */
QUERN_API quern_error* quern_result_value(quern_result* result, size_t row, size_t column,
                                          quern_value* out);

/* The elements of a list that is not NULL, as a result with one column. */
QUERN_API quern_error* quern_result_elements(quern_result* result, size_t row, size_t column,
                                             quern_result** out);

/* A whole column, as an array with a value for each row; that in the place of a NULL means nothing.
 *
 *   int64s    BOOLEAN, TINYINT to BIGINT, DATE, TIMESTAMP, TIME, DECIMAL of up to 18 digits
 *             (times 10^scale).
 *   doubles   REAL, DOUBLE.
 *   strings   VARCHAR, JSON, BLOB.
 *   nulls     Any type: 1 where the value is NULL. The array may be NULL if no value is. */
QUERN_API quern_error* quern_result_int64s(quern_result* result, size_t column,
                                           const int64_t** out);
QUERN_API quern_error* quern_result_doubles(quern_result* result, size_t column,
                                            const double** out);
QUERN_API quern_error* quern_result_strings(quern_result* result, size_t column,
                                            const quern_bytes** out);
QUERN_API quern_error* quern_result_nulls(quern_result* result, size_t column, const uint8_t** out);

QUERN_API void quern_result_free(quern_result* result);

/* The stream's columns, as a result with no rows. */
QUERN_API quern_error* quern_stream_header(quern_stream* stream, quern_result** out);
/* The next rows, at least one; `*out` is NULL at the end. */
QUERN_API quern_error* quern_stream_next(quern_stream* stream, quern_result** out);
QUERN_API void quern_stream_free(quern_stream* stream);

/* ---- Appenders ----
 * An appender gathers rows in a transaction of its own. Values convert as in INSERT. An append that
 * is refused for its arguments (QUERN_INVALID, QUERN_DATA) adds nothing and leaves earlier rows as
 * they are. After any other failure they are lost, and every call fails until the rollback. */

/* `columns` is NULL for all, or a list of names that ends in NULL; the others get their defaults.
 */
QUERN_API quern_error* quern_appender_open(quern_connection* connection, const char* table,
                                           const char* const* columns, quern_appender** out);
/* The columns that it fills, as a result with no rows. */
QUERN_API quern_error* quern_appender_header(quern_appender* appender, quern_result** out);
QUERN_API quern_error* quern_appender_row(quern_appender* appender, const quern_value* values,
                                          size_t count);
QUERN_API quern_error* quern_appender_columns(quern_appender* appender, const quern_column* columns,
                                              size_t count, size_t rows);
/* JSON objects, one a line or in one array. Keys are matched to columns as COPY does, and a column
 * that an object leaves out gets its default. */
QUERN_API quern_error* quern_appender_json(quern_appender* appender, const char* events,
                                           size_t size);

/* A commit takes `source` from `after` to `position`. A new source stands at 0. */
typedef struct quern_source_position {
  const char* source;
  int64_t after, position;
} quern_source_position;

typedef struct quern_commit_report {
  bool applied;     /* False for a repeat, which changed nothing and counts no rows. */
  uint64_t rows;    /* Appended since the last commit. */
  uint64_t expired; /* Those of `rows` that were already past every retention. */
  /* For a table with a primary key: those of `rows` that were left out because their key was there,
   * and those that replaced another row. */
  uint64_t duplicates, replaced;
} quern_commit_report;

/* Makes the rows durable and visible, and starts anew, as it does when it fails. If every source
 * stands at its `after`, the commit is applied. If every one is at or past its `position`, it is a
 * repeat. Anything else fails with QUERN_CONFLICT. `count` may be 0, and `out` NULL. */
QUERN_API quern_error* quern_appender_commit(quern_appender* appender,
                                             const quern_source_position* positions, size_t count,
                                             quern_commit_report* out);
QUERN_API quern_error* quern_appender_commit_sized(quern_appender* appender,
                                                   const quern_source_position* positions,
                                                   size_t count, quern_commit_report* out,
                                                   size_t size);
#define quern_appender_commit(...) \
  quern_appender_commit_sized(__VA_ARGS__, sizeof(quern_commit_report))
/* Both drop what was not committed. */
QUERN_API void quern_appender_rollback(quern_appender* appender);
QUERN_API void quern_appender_free(quern_appender* appender);

/* ---- Arrow ----
 * A stream that Quern fills is the caller's to release. One that Quern is given is Quern's, even if
 * the call fails; it may be called from any thread, one at a time. */

struct ArrowArrayStream; /* In quern/arrow_abi.h, and in every Arrow library. */

/* The Arrow stream may outlive the result. */
QUERN_API quern_error* quern_result_to_arrow(const quern_result* result,
                                             struct ArrowArrayStream* out);
/* The rows that are left, computed as they are read. It frees `stream`, even if it fails. */
QUERN_API quern_error* quern_stream_to_arrow(quern_stream* stream, struct ArrowArrayStream* out);

/* Columns are matched by name. A failure after the stream's first rows needs a rollback. */
QUERN_API quern_error* quern_appender_arrow(quern_appender* appender,
                                            struct ArrowArrayStream* rows);

/* Lets this connection's queries read `rows`, once, as the table `name`. */
QUERN_API quern_error* quern_register_arrow(quern_connection* connection, const char* name,
                                            struct ArrowArrayStream* rows);
/* The same, any number of times. open(data, out) fills `out` with a new stream of the same columns,
 * on the thread that runs the statement. `data` must last as long as the name is registered. */
QUERN_API quern_error* quern_register_arrow_opener(
    quern_connection* connection, const char* name,
    quern_error* (*open)(void* data, struct ArrowArrayStream* out), void* data);
QUERN_API quern_error* quern_unregister_arrow(quern_connection* connection, const char* name);

/* ---- Tables and rollups from values ----
 * Names are taken as they are, never as SQL. Lists of names end in NULL. Whatever is optional may
 * be left 0 or NULL. */

typedef struct quern_column_definition {
  const char* name;
  quern_type type;
  bool not_null;
} quern_column_definition;

typedef struct quern_table_definition {
  const char* name;
  const quern_column_definition* columns;
  size_t column_count;
  const char* time_column;
  const char* partition_by; /* "hour", "day" (the default), "week", "month" or "year". */
  const char* const* cluster_by;
  const char* retention; /* Such as "7 days". */
  bool discard_events;   /* keep_events = false. */
  const char* const* primary_key;
  const char* on_conflict;   /* "error" (the default), "ignore" or "replace". */
  const char* version;       /* A column. Only a greater version replaces a row. */
  const char* key_retention; /* Such as "35 days". */
} quern_table_definition;

/* `function(column) AS name`, with no column for count(*). */
typedef struct quern_measure {
  const char *name, *function, *column;
} quern_measure;

typedef struct quern_rollup_definition {
  const char* name;
  const char* table;
  const char* bucket; /* A unit of date_trunc, such as "hour", for the table's time column. */
  const char* const* keys;
  const quern_measure* measures;
  size_t measure_count;
  const char* const* cluster_by;
  const char* retention;
} quern_rollup_definition;

QUERN_API quern_error* quern_create_table(quern_connection* connection,
                                          const quern_table_definition* table);
QUERN_API quern_error* quern_create_rollup(quern_connection* connection,
                                           const quern_rollup_definition* rollup);
QUERN_API quern_error* quern_create_table_sized(quern_connection* connection,
                                                const quern_table_definition* table, size_t size);
QUERN_API quern_error* quern_create_rollup_sized(quern_connection* connection,
                                                 const quern_rollup_definition* rollup,
                                                 size_t size);
#define quern_create_table(...) \
  quern_create_table_sized(__VA_ARGS__, sizeof(quern_table_definition))
#define quern_create_rollup(...) \
  quern_create_rollup_sized(__VA_ARGS__, sizeof(quern_rollup_definition))

/* ---- The host's functions ----
 * Every connection can call them until the database is closed, and `data` must last as long. A
 * callback borrows its `arguments` and `output` for the call, and returns NULL or an error, which
 * fails the statement. It may read the database through another connection, but not change it. */

/* As quern_appender_row and quern_appender_columns. */
QUERN_API quern_error* quern_output_row(quern_output* output, const quern_value* values,
                                        size_t count);
QUERN_API quern_error* quern_output_columns(quern_output* output, const quern_column* columns,
                                            size_t count, size_t rows);

typedef struct quern_scalar_function {
  const char* name;
  const quern_type* parameters;
  size_t parameter_count;
  quern_type result;
  /* Gives one value for each row of `arguments`, NULLs included. Several threads call it at once.
   */
  quern_error* (*compute)(void* data, quern_result* arguments, quern_output* output);
  void* data;
  bool is_volatile; /* Whether the same arguments may give different values. */
} quern_scalar_function;

typedef struct quern_table_function {
  const char* name;
  const quern_type* parameters;
  size_t parameter_count;
  const quern_column_definition* columns;
  size_t column_count;
  /* Starts one reading of the table, and sets `*reader`. `arguments` has one row. */
  quern_error* (*open)(void* data, quern_result* arguments, void** reader);
  /* Gives the next rows, or none at the end. One thread at a time calls it for one reader. */
  quern_error* (*read)(void* reader, quern_output* output);
  void (*close)(void* reader); /* May be NULL. */
  void* data;
} quern_table_function;

QUERN_API quern_error* quern_register_scalar_function(quern_database* database,
                                                      const quern_scalar_function* function);
QUERN_API quern_error* quern_register_table_function(quern_database* database,
                                                     const quern_table_function* function);
QUERN_API quern_error* quern_register_scalar_function_sized(quern_database* database,
                                                            const quern_scalar_function* function,
                                                            size_t size);
QUERN_API quern_error* quern_register_table_function_sized(quern_database* database,
                                                           const quern_table_function* function,
                                                           size_t size);
#define quern_register_scalar_function(...) \
  quern_register_scalar_function_sized(__VA_ARGS__, sizeof(quern_scalar_function))
#define quern_register_table_function(...) \
  quern_register_table_function_sized(__VA_ARGS__, sizeof(quern_table_function))

/* ---- Sketches ----
 * They need no database, and their bytes are those of the SQL functions. <quern/sketch.hpp> says
 * what each family does. A function that is for another family fails with QUERN_INVALID. */

typedef struct quern_sketch quern_sketch;

/* SQL's default sizes are 12, 12, 200 and 10. */
QUERN_API quern_error* quern_sketch_hll(int lg_k, quern_sketch** out);
QUERN_API quern_error* quern_sketch_theta(int lg_k, quern_sketch** out);
QUERN_API quern_error* quern_sketch_kll(int k, quern_sketch** out);
QUERN_API quern_error* quern_sketch_frequent(int size, quern_sketch** out);
QUERN_API quern_error* quern_sketch_bloom(int64_t capacity, double error, quern_sketch** out);
/* The family of SQL's histogram_sketch, which has no size. */
QUERN_API quern_error* quern_sketch_exponential_histogram(quern_sketch** out);
/* Of whichever family the bytes are. A KLL sketch must hold doubles. */
QUERN_API quern_error* quern_sketch_from_bytes(quern_bytes bytes, quern_sketch** out);
/* Of a KLL sketch that holds `items`: "doubles", "floats", "longs" or "ints". */
QUERN_API quern_error* quern_sketch_kll_import(quern_bytes bytes, const char* items,
                                               quern_sketch** out);
/* The bytes live until the sketch is freed or this is called again. */
QUERN_API quern_error* quern_sketch_to_bytes(quern_sketch* sketch, quern_bytes* out);
QUERN_API void quern_sketch_free(quern_sketch* sketch);

QUERN_API quern_error* quern_sketch_add(quern_sketch* sketch, const quern_value* value);
QUERN_API quern_error* quern_sketch_add_all(quern_sketch* sketch, const quern_column* values,
                                            size_t rows);
QUERN_API quern_error* quern_sketch_merge(quern_sketch* sketch, const quern_sketch* other);

/* HyperLogLog and Theta. `sigmas` is 1, 2 or 3. */
typedef struct quern_bounds {
  double low, high;
} quern_bounds;
QUERN_API quern_error* quern_sketch_estimate(const quern_sketch* sketch, double* out);
QUERN_API quern_error* quern_sketch_bounds(const quern_sketch* sketch, int sigmas,
                                           quern_bounds* out);

/* Theta. */
QUERN_API quern_error* quern_sketch_intersect(const quern_sketch* sketch, const quern_sketch* other,
                                              quern_sketch** out);
QUERN_API quern_error* quern_sketch_difference(const quern_sketch* sketch,
                                               const quern_sketch* other, quern_sketch** out);

/* Histogram and KLL. They give NaN if there are no values. */
QUERN_API quern_error* quern_sketch_quantile(const quern_sketch* sketch, double fraction,
                                             double* out);
QUERN_API quern_error* quern_sketch_rank(const quern_sketch* sketch, double value, double* out);

/* KLL. Fills `count` + 1 numbers. */
QUERN_API quern_error* quern_sketch_histogram(const quern_sketch* sketch, const double* edges,
                                              size_t count, int64_t* out);

/* Frequent items. The top ones live until the sketch is freed or they are asked for again. */
typedef struct quern_frequent_item {
  quern_bytes text;
  int64_t count;
} quern_frequent_item;
typedef struct quern_frequent_items {
  const quern_frequent_item* items;
  size_t size;
} quern_frequent_items;
QUERN_API quern_error* quern_sketch_top(quern_sketch* sketch, size_t k, quern_frequent_items* out);
QUERN_API quern_error* quern_sketch_count(const quern_sketch* sketch, const quern_value* value,
                                          int64_t* out);

/* Bloom. */
QUERN_API quern_error* quern_sketch_contains(const quern_sketch* sketch, const quern_value* value,
                                             bool* out);

#ifdef __cplusplus
}
#endif

#endif /* QUERN_QUERN_H_ */
