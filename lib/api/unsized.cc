// The exported functions that take a struct without its size, and so take it as version 0.1 has it.
// Programs that were linked against 0.1 call them, and so may bindings that cannot use macros.
#include <cstddef>

#include "quern/quern.h"
#include "quern/quern.hpp"

namespace {

// In 0.1, the last member of each of these structs takes one word with its padding.
constexpr size_t SizeThrough(size_t offset_of_last) { return offset_of_last + sizeof(void*); }

}  // namespace

quern_error*(quern_appender_commit)(quern_appender* appender,
                                    const quern_source_position* positions, size_t count,
                                    quern_commit_report* out) {
  return quern_appender_commit_sized(appender, positions, count, out,
                                     SizeThrough(offsetof(quern_commit_report, expired)));
}

quern_error*(quern_create_table)(quern_connection* connection,
                                 const quern_table_definition* table) {
  return quern_create_table_sized(connection, table,
                                  SizeThrough(offsetof(quern_table_definition, discard_events)));
}

quern_error*(quern_create_rollup)(quern_connection* connection,
                                  const quern_rollup_definition* rollup) {
  return quern_create_rollup_sized(connection, rollup,
                                   SizeThrough(offsetof(quern_rollup_definition, retention)));
}

quern_error*(quern_register_scalar_function)(quern_database* database,
                                             const quern_scalar_function* function) {
  return quern_register_scalar_function_sized(
      database, function, SizeThrough(offsetof(quern_scalar_function, is_volatile)));
}

quern_error*(quern_register_table_function)(quern_database* database,
                                            const quern_table_function* function) {
  return quern_register_table_function_sized(database, function,
                                             SizeThrough(offsetof(quern_table_function, data)));
}

// The C++ headers cannot declare these beside their successors, so they go by their linker names.
namespace quern::internal {

struct UnsizedCommitReport {
  bool applied;
  uint64_t rows;
  uint64_t expired;
};

QUERN_EXPORT UnsizedCommitReport
UnsizedCommit(Appender& appender, ListOf<SourcePosition> positions) __asm__(
    "_ZN5quern8Appender6CommitENS_6ListOfINS_14SourcePositionEEE");
QUERN_EXPORT void UnsizedCreateTable(Connection& connection, const TableDefinition& table) __asm__(
    "_ZN5quern10Connection11CreateTableERKNS_15TableDefinitionE");
QUERN_EXPORT void
UnsizedCreateRollup(Connection& connection, const RollupDefinition& rollup) __asm__(
    "_ZN5quern10Connection12CreateRollupERKNS_16RollupDefinitionE");

UnsizedCommitReport UnsizedCommit(Appender& appender, ListOf<SourcePosition> positions) {
  const CommitReport report = appender.Commit(positions);
  return {report.applied, report.rows, report.expired};
}

void UnsizedCreateTable(Connection& connection, const TableDefinition& table) {
  connection.CreateTable(table, SizeThrough(offsetof(TableDefinition, keep_events)));
}

void UnsizedCreateRollup(Connection& connection, const RollupDefinition& rollup) {
  connection.CreateRollup(rollup, offsetof(RollupDefinition, retention) + sizeof(std::string));
}

}  // namespace quern::internal
