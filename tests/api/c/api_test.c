/* The C API, from C99. */
#include <quern/quern.h>
#include <quern/tasks.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) Expect(condition, #condition, __LINE__)
#define OK(call) ExpectCode(call, 0, "", __LINE__)
#define FAILS(call, code, words) ExpectCode(call, code, words, __LINE__)
#define GIVES(sql, text) ExpectText(sql, text, __LINE__)

static quern_database* database;
static quern_connection* connection;

static void Expect(bool holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\n", __FILE__, line, what);
  exit(1);
}

static void ExpectCode(quern_error* error, int code, const char* words, int line) {
  const char* message = error == NULL ? "no error" : quern_error_message(error);
  Expect((error == NULL ? 0 : (int)quern_error_code(error)) == code, message, line);
  Expect(strstr(message, words) != NULL, message, line);
  quern_error_free(error);
}

static void ExpectText(const char* sql, const char* text, int line) {
  quern_result* result;
  ExpectCode(quern_query(connection, sql, &result), 0, "", line);
  Expect(strcmp(quern_result_text(result, 0, 0), text) == 0, quern_result_text(result, 0, 0), line);
  quern_result_free(result);
}

static int64_t ReadClock(void* micros) { return *(const int64_t*)micros; }

static void TestErrors(void) {
  quern_database* other = database;
  const char* const options[] = {"colour=red", NULL};
  FAILS(quern_open(":memory:", options, &other), QUERN_INVALID, "colour");
  EXPECT(other == NULL);
  FAILS(quern_query(connection, "SELEC 1", NULL), QUERN_SYNTAX, "SELEC");
  FAILS(quern_query(connection, NULL, NULL), QUERN_INVALID, "`sql`");
  FAILS(quern_query(NULL, "SELECT 1", NULL), QUERN_INVALID, "`connection`");
  OK(quern_close(NULL));
}

static void TestDefinitionsAndAppender(void) {
  const quern_column_definition columns[] = {{"ts", {QUERN_TYPE_TIMESTAMP}, true},
                                             {"site", {QUERN_TYPE_VARCHAR}, false},
                                             {"price", {QUERN_TYPE_DECIMAL, 9, 2}, false}};
  const quern_table_definition table = {"sales", columns, 3, "ts", .discard_events = true};
  const char* const keys[] = {"site", NULL};
  const quern_measure measure = {"total", "sum", "price"};
  const quern_rollup_definition rollup = {"daily", "sales", "day", keys, &measure, 1};
  OK(quern_create_table(connection, &table));
  OK(quern_create_rollup(connection, &rollup));

  const quern_value row[] = {{QUERN_TYPE_TIMESTAMP, {.int64 = 5}},
                             {QUERN_TYPE_VARCHAR, {.bytes = {"abc", 1}}},
                             {QUERN_TYPE_VARCHAR, {.bytes = {"0.25", 4}}}};
  const int32_t days[] = {0, 1};
  const quern_bytes sites[] = {{"a", 1}, {NULL, 99}};
  const uint8_t second[] = {0, 1};
  const int16_t prices[] = {3, 4};
  const quern_column arrays[] = {{QUERN_TYPE_DATE, days, NULL},
                                 {QUERN_TYPE_VARCHAR, sites, second},
                                 {QUERN_TYPE_SMALLINT, prices, NULL}};
  const quern_source_position position = {"feed", 0, 3};
  quern_appender* appender;
  quern_commit_report report;
  OK(quern_appender_open(connection, "sales", NULL, &appender));
  FAILS(quern_appender_row(appender, row, 2), QUERN_INVALID, "3 columns");
  for (int attempt = 0; attempt < 2; ++attempt) {
    OK(quern_appender_row(appender, row, 3));
    OK(quern_appender_columns(appender, arrays, 3, 2));
    OK(quern_appender_commit(appender, &position, 1, &report));
    EXPECT(attempt == 0 ? report.applied && report.rows == 3 : !report.applied);
  }
  quern_appender_free(appender);
  GIVES("SELECT sum(price) FROM sales WHERE site = 'a'", "3.25");
  FAILS(quern_query(connection, "SELECT max(price) FROM sales", NULL), QUERN_NOT_ANSWERABLE,
        "rollup");
}

static void TestNamedParameters(void) {
  const char* names[] = {"b", "a"};
  const quern_value values[] = {{QUERN_TYPE_INTEGER, {.int64 = 3}},
                                {QUERN_TYPE_INTEGER, {.int64 = 5}}};
  quern_statement* statement;
  quern_result* result;
  OK(quern_prepare(connection, "SELECT $a - $b", &statement));
  EXPECT(strcmp(quern_statement_parameter_name(statement, 1), "b") == 0);
  EXPECT(quern_statement_parameter_name(statement, 2) == NULL);
  OK(quern_statement_query_named(statement, names, values, 2, &result));
  EXPECT(strcmp(quern_result_text(result, 0, 0), "2") == 0);
  quern_result_free(result);
  quern_statement_free(statement);
}

static void TestTimesOfDay(void) {
  const quern_column_definition column = {"opens", {QUERN_TYPE_TIME}};
  const quern_table_definition table = {"shops", &column, 1};
  const quern_value noon = {QUERN_TYPE_TIME, {.int64 = 43200000000}};
  const int64_t micros[] = {1, -1};
  const quern_column array = {QUERN_TYPE_TIME, micros, NULL};
  quern_appender* appender;
  quern_result* result;
  quern_value latest;
  OK(quern_create_table(connection, &table));
  OK(quern_appender_open(connection, "shops", NULL, &appender));
  FAILS(quern_appender_columns(appender, &array, 1, 2), QUERN_DATA, "TIME");
  OK(quern_appender_columns(appender, &array, 1, 1));
  OK(quern_appender_row(appender, &noon, 1));
  OK(quern_appender_commit(appender, NULL, 0, NULL));
  quern_appender_free(appender);
  GIVES("SELECT list(opens ORDER BY opens) FROM shops", "[00:00:00.000001, 12:00:00]");
  OK(quern_query(connection, "SELECT max(opens) FROM shops", &result));
  OK(quern_result_value(result, 0, 0, &latest));
  EXPECT(latest.type == QUERN_TYPE_TIME && latest.as.int64 == noon.as.int64);
  quern_result_free(result);
}

static void TestStatementsAndResults(void) {
  const quern_value three = {QUERN_TYPE_INTEGER, {.int64 = 3}};
  quern_statement* statement;
  quern_result* result;
  OK(quern_prepare(connection,
                   "SELECT i, i / 2 AS half, nullif(i, 1)::VARCHAR, [i] FROM range(?) r(i)",
                   &statement));
  EXPECT(quern_statement_parameter_count(statement) == 1);
  OK(quern_statement_query(statement, &three, 1, &result));
  EXPECT(quern_result_row_count(result) == 3 && quern_result_column_count(result) == 4);
  EXPECT(strcmp(quern_result_column_name(result, 1), "half") == 0);
  EXPECT(quern_result_column_type(result, 3).list_depth == 1);
  EXPECT(quern_result_text(result, 1, 2) == NULL && quern_result_text(result, 3, 0) == NULL);

  const int64_t* integers;
  const double* doubles;
  const quern_bytes* strings;
  const uint8_t* nulls;
  OK(quern_result_int64s(result, 0, &integers));
  OK(quern_result_doubles(result, 1, &doubles));
  OK(quern_result_strings(result, 2, &strings));
  OK(quern_result_nulls(result, 2, &nulls));
  EXPECT(integers[2] == 2 && doubles[1] == 0.5 && strings[2].data[0] == '2' && nulls[1] == 1);
  FAILS(quern_result_doubles(result, 0, &doubles), QUERN_INVALID, "BIGINT");

  quern_result* elements;
  quern_value value;
  OK(quern_result_elements(result, 2, 3, &elements));
  quern_result_free(result);
  OK(quern_result_value(elements, 0, 0, &value));
  EXPECT(value.type == QUERN_TYPE_BIGINT && value.as.int64 == 2);
  quern_result_free(elements);

  quern_stream* stream;
  OK(quern_statement_stream(statement, &three, 1, &stream));
  quern_statement_free(statement);
  OK(quern_stream_next(stream, &result));
  EXPECT(quern_result_row_count(result) == 3);
  quern_result_free(result);
  OK(quern_stream_next(stream, &result));
  EXPECT(result == NULL);
  quern_stream_free(stream);
}

static quern_error* Scale(void* factor, quern_result* arguments, quern_output* output) {
  const int64_t* values;
  quern_error* error = quern_result_int64s(arguments, 0, &values);
  for (size_t r = 0; error == NULL && r < quern_result_row_count(arguments); ++r) {
    const quern_value scaled = {QUERN_TYPE_BIGINT, {.int64 = values[r] * *(int64_t*)factor}};
    error = values[r] < 0 ? quern_error_new(QUERN_DATA, "too small")
                          : quern_output_row(output, &scaled, 1);
  }
  return error;
}

static quern_error* OpenPrimes(void* data, quern_result* arguments, void** reader) {
  (void)data;
  (void)arguments;
  *reader = calloc(1, sizeof(bool));
  return NULL;
}

static quern_error* ReadPrimes(void* is_done, quern_output* output) {
  const int8_t primes[] = {2, 3, 5, 7};
  const quern_column column = {QUERN_TYPE_TINYINT, primes, NULL};
  const size_t rows = *(bool*)is_done ? 0 : 4;
  *(bool*)is_done = true;
  return quern_output_columns(output, &column, 1, rows);
}

static void TestFunctions(void) {
  static int64_t factor = 10;
  const quern_type bigint = {QUERN_TYPE_BIGINT};
  const quern_column_definition column = {"p", bigint, true};
  const quern_scalar_function scale = {"scaled", &bigint, 1, bigint, Scale, &factor};
  const quern_table_function primes = {"primes", NULL, 0, &column, 1, OpenPrimes, ReadPrimes, free};
  OK(quern_register_scalar_function(database, &scale));
  OK(quern_register_table_function(database, &primes));
  GIVES("SELECT sum(scaled(p)) FROM primes()", "170");
  FAILS(quern_query(connection, "SELECT scaled(-1)", NULL), QUERN_DATA, "scaled(): too small");
}

static void CancelOnProgress(void* handle, uint64_t rows_read, uint64_t rows_expected) {
  EXPECT(rows_read > 0 && rows_read < rows_expected);
  quern_cancel(handle);
}

static void TestCancelling(void) {
  OK(quern_on_progress(connection, CancelOnProgress, connection));
  FAILS(quern_query(connection, "SELECT max(i % 7) FROM range(1000000000000000) r(i)", NULL),
        QUERN_CANCELLED, "cancelled");
  OK(quern_on_progress(connection, NULL, NULL));
}

static void TestTasks(void) {
  const quern_value least = {QUERN_TYPE_INTEGER, {.int64 = 2}};
  quern_split* split;
  quern_buffer* task;
  quern_buffer* partials[2];
  quern_bytes bytes[2];
  quern_result* result;
  OK(quern_query(connection,
                 "CREATE TABLE parts AS FROM range(3) r(n); CHECKPOINT;"
                 "INSERT INTO parts VALUES (7), (9); CHECKPOINT",
                 NULL));
  OK(quern_split_query(connection, "SELECT avg(n) FROM parts WHERE n >= ?", &least, 1, 8, &split));
  EXPECT(quern_split_task_count(split) == 2);
  for (size_t i = 0; i < 2; ++i) {
    OK(quern_split_task(split, i, &task));
    OK(quern_run_task(connection, quern_buffer_bytes(task), &partials[i]));
    quern_buffer_free(task);
    bytes[i] = quern_buffer_bytes(partials[i]);
  }
  FAILS(quern_split_merge(split, bytes, 1, &result), QUERN_INVALID, "task 1 is missing");
  OK(quern_split_merge(split, bytes, 2, &result));
  EXPECT(strcmp(quern_result_text(result, 0, 0), "6.0") == 0);
  quern_result_free(result);
  quern_buffer_free(partials[0]);
  quern_buffer_free(partials[1]);
  quern_split_free(split);
  FAILS(quern_stage(connection, "INSERT INTO parts VALUES (1)", NULL, 0, &task), QUERN_UNSUPPORTED,
        "on S3");
}

static void TestDescribing(void) {
  const quern_type price = {QUERN_TYPE_DECIMAL, 4, 2};
  quern_type types[2];
  quern_statement* statement;
  quern_result* header;
  OK(quern_prepare(connection, "SELECT ? AS price WHERE now() > ?", &statement));
  OK(quern_statement_declare_parameters(statement, &price, 1));
  OK(quern_statement_describe(statement, types, &header));
  EXPECT(types[0].scale == 2 && types[1].id == QUERN_TYPE_TIMESTAMP);
  EXPECT(quern_result_column_type(header, 0).precision == 4);
  EXPECT(quern_result_row_count(header) == 0);
  quern_result_free(header);
  quern_statement_free(statement);

  quern_error* error = quern_query(connection, "SELECT 1; FROM nothing", NULL);
  EXPECT(quern_error_offset(error) == 15 && strcmp(quern_error_sqlstate(error), "42P01") == 0);
  quern_error_free(error);
  error = quern_query(connection, "COMMIT", NULL);
  EXPECT(quern_error_offset(error) == -1);
  quern_error_free(error);
}

#if QUERN_VERSION_NUMBER < QUERN_MAKE_VERSION(0, 1, 0)
#error "The version macros must work in the preprocessor."
#endif

/* Programs of other versions have shorter or longer structs. */
static void TestStructSizes(void) {
  const quern_column_definition column = {"n", {QUERN_TYPE_BIGINT}, false};
  struct {
    quern_table_definition table;
    int64_t later_member;
  } longer = {{"older", &column, 1, .on_conflict = "is past the end of 0.1's struct"}, 1};
  OK((quern_create_table)(connection, &longer.table));
  longer.table = (quern_table_definition){"newer", &column, 1};
  FAILS(quern_create_table_sized(connection, &longer.table, sizeof(longer)), QUERN_UNSUPPORTED,
        "newer library");
  longer.later_member = 0;
  OK(quern_create_table_sized(connection, &longer.table, sizeof(longer)));

  quern_appender* appender;
  quern_commit_report reports[2] = {{.duplicates = 7}, {.rows = 7}};
  OK(quern_appender_open(connection, "older", NULL, &appender));
  OK(quern_appender_json(appender, "{}", 2));
  OK((quern_appender_commit)(appender, NULL, 0, reports));
  EXPECT(reports[0].rows == 1 && reports[0].duplicates == 7);
  OK(quern_appender_commit_sized(appender, NULL, 0, reports, sizeof(reports)));
  EXPECT(reports[0].duplicates == 0 && reports[1].rows == 0);
  quern_appender_free(appender);
}

int main(void) {
  int64_t now = 1000000;
  OK(quern_open_with_clock(":memory:", NULL, ReadClock, &now, &database));
  OK(quern_connect(database, &connection));
  GIVES("SELECT now()", "1970-01-01 00:00:01");
  TestErrors();
  TestDefinitionsAndAppender();
  TestTimesOfDay();
  TestStatementsAndResults();
  TestNamedParameters();
  TestDescribing();
  TestStructSizes();
  TestFunctions();
  TestCancelling();
  TestTasks();

  OK(quern_close(database));
  FAILS(quern_query(connection, "SELECT 1", NULL), QUERN_INVALID, "closed");
  quern_disconnect(connection);
  return 0;
}
