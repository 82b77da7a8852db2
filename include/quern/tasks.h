/* Spreading a query or a load over processes, with the conventions of quern.h. Quern makes and
 * takes bytes; moving them, and running again what failed, is the host's to do. Only the same
 * version of Quern can read them, and they should come only from processes that may use the
 * database anyway. */
#ifndef QUERN_TASKS_H_
#define QUERN_TASKS_H_

#include "quern/quern.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quern_buffer quern_buffer;
typedef struct quern_split quern_split;

/* They live as long as the buffer. */
QUERN_API quern_bytes quern_buffer_bytes(const quern_buffer* buffer);
QUERN_API void quern_buffer_free(quern_buffer* buffer);

/* ---- Queries ---- */

/* Cuts a query into between one and `most_tasks` tasks, which all read the present snapshot. In a
 * folder, keeping the split keeps that snapshot's files; on S3 they last for the grace period. Each
 * call on it is a use of its connection, which it keeps open. Fails with QUERN_UNSUPPORTED unless
 * `sql` is one query that reads tables of the database, and otherwise only VALUES and ranges. */
QUERN_API quern_error* quern_split_query(quern_connection* connection, const char* sql,
                                         const quern_value* parameters, size_t count,
                                         size_t most_tasks, quern_split** out);
QUERN_API size_t quern_split_task_count(const quern_split* split);
QUERN_API quern_error* quern_split_task(const quern_split* split, size_t number,
                                        quern_buffer** out);
/* Takes what quern_run_task gave for each task, in any order, and gives what quern_query would. */
QUERN_API quern_error* quern_split_merge(quern_split* split, const quern_bytes* partials,
                                         size_t count, quern_result** out);
QUERN_API void quern_split_free(quern_split* split);

/* Runs a task, on a connection to the same database in any process, which needs the same host
 * functions. It changes nothing, so it may be run again. */
QUERN_API quern_error* quern_run_task(quern_connection* connection, quern_bytes task,
                                      quern_buffer** out);

/* ---- Loads ---- */

/* Runs one INSERT or COPY FROM as far as writing its segments, rollups included, and commits
 * nothing. The database must be on S3. What is not appended within the grace period is removed. */
QUERN_API quern_error* quern_stage(quern_connection* connection, const char* sql,
                                   const quern_value* parameters, size_t count, quern_buffer** out);

/* Appends what quern_stage gave in any processes, as one statement, and gives its write report.
 * Between BEGIN and COMMIT WITH it can be repeated safely. Fails with QUERN_CONFLICT if a table has
 * been dropped or has gained a rollup meanwhile. */
QUERN_API quern_error* quern_append_staged(quern_connection* connection, const quern_bytes* staged,
                                           size_t count, quern_result** out);

#ifdef __cplusplus
}
#endif

#endif /* QUERN_TASKS_H_ */
