// Staged rows are a write report, and a snapshot of one table that has only the new segments.
#include <algorithm>

#include "base/error.h"
#include "log/changes.h"
#include "quern/tasks.hpp"
#include "session/host/result_data.h"
#include "session/session_use.h"
#include "sql/parser.h"
#include "statement/change_rows.h"
#include "statement/listing.h"
#include "statement/tasks/parcel.h"

namespace quern {
namespace internal {
namespace {

template <typename Load>
std::string StageLoad(const Load& load, StatementRun& run, bool ignores_duplicates = false) {
  Transaction& transaction = run.Change();
  transaction.CheckMayStage();
  // The statement reads this snapshot, in which the table still has its rows.
  const uint64_t version = run.snapshot().GetTable(load.table)->version;
  transaction.BeginStaging(*transaction.FindTable(load.table), run.context());
  const Batch report = run.Gather(*Execute(load, run).rows).at(0);
  Table staged = transaction.Stage(run.context());
  if (staged.version != version) {
    Fail(ErrorCode::kUnsupported, "staged rows cannot add columns to table ", Quoted(staged.name),
         "; ALTER it first");
  }
  if (ignores_duplicates) staged.key->on_conflict = OnConflict::kIgnore;
  ByteWriter out = BeginParcel(ParcelKind::kStaged);
  out.Varint(report.columns.size());
  for (const Vector& count : report.columns) out.Signed(count.At<int64_t>(0));
  Snapshot snapshot;
  snapshot.Put(std::move(staged));
  WriteChanges({}, snapshot, out);
  return FinishParcel(std::move(out));
}

Result AppendAllStaged(ListOf<std::string_view> staged, StatementRun& run) {
  Transaction& transaction = run.Change();
  transaction.CheckMayStage();
  WriteCount total;
  std::optional<int64_t> rejected;
  std::vector<std::shared_ptr<const Table>> tables;
  for (const std::string_view parcel : staged) {
    ByteReader in = OpenParcel(parcel, ParcelKind::kStaged);
    std::vector<uint64_t> counts(in.Count());
    for (uint64_t& count : counts) count = in.Signed();
    Snapshot snapshot;
    ApplyChanges(in, kFormatVersion, run.engine().files(), snapshot);
    in.Expect(!snapshot.tables.empty(), "it names no table");
    const bool has_key = tables.emplace_back(*snapshot.tables.begin())->key.has_value();
    const size_t usual = has_key ? 4 : 2;
    in.Expect(counts.size() >= usual, "it lacks counts");
    total += {counts[0], counts[1], has_key ? counts.end()[-2] : 0, has_key ? counts.back() : 0};
    if (counts.size() > usual) rejected = rejected.value_or(0) + counts[2];
  }
  for (const std::shared_ptr<const Table>& table : tables) {
    transaction.AppendStaged(*table, run.context());
  }
  const bool has_key =
      std::ranges::any_of(tables, [](const auto& table) { return table->key.has_value(); });
  if (has_key) total += run.SettleKeys();
  run.FinishChange();
  Schema schema;
  std::vector<Value> row;
  const auto add = [&](std::string name, uint64_t count) {
    schema.push_back({std::move(name), TypeId::kBigInt});
    row.emplace_back(static_cast<int64_t>(count));
  };
  add("rows", total.rows);
  add("expired", total.expired);
  if (rejected) add("rejected", *rejected);
  if (has_key) {
    add("duplicates", total.duplicates);
    add("replaced", total.replaced);
  }
  std::vector<Batch> report = run.Gather(*Listing(schema).Add(row).ToOutcome().rows);
  return MakeResult(std::move(schema), report, /*is_write_report=*/true);
}

}  // namespace
}  // namespace internal

using internal::SessionUse;

std::string Stage(Connection& connection, std::string_view sql, ListOf<Value> parameters) {
  internal::Session& session = *SessionUse::SessionOf(connection);
  const SessionUse use(session);
  if (session.transaction) {
    internal::Fail(ErrorCode::kInvalid, "rows cannot be staged within a transaction");
  }
  const auto statement = internal::SoleStatement(internal::sql::Parse(sql), "staging");
  internal::StatementRun run(session, sql,
                             internal::ToParameters(statement.parameters, parameters));
  return Logged(run, [&] {
    run.ResolveTarget(statement);
    if (const auto* insert = std::get_if<internal::sql::Insert>(&statement.node)) {
      if (insert->on_conflict && insert->on_conflict->updates) {
        internal::Fail(
            ErrorCode::kUnsupported,
            "DO UPDATE cannot be staged; give the table on_conflict = 'replace' instead");
      }
      return internal::StageLoad(*insert, run, insert->on_conflict.has_value());
    }
    if (const auto* copy = std::get_if<internal::sql::CopyFrom>(&statement.node)) {
      return internal::StageLoad(*copy, run);
    }
    internal::Fail(ErrorCode::kUnsupported, "only INSERT and COPY FROM can be staged");
  });
}

Result AppendStaged(Connection& connection, ListOf<std::string_view> staged) {
  internal::Session& session = *SessionUse::SessionOf(connection);
  const SessionUse use(session);
  internal::CheckTransactionNotVoid(session);
  internal::StatementRun run(session, "-- Staged rows", {});
  try {
    return Logged(run, [&] { return internal::AppendAllStaged(staged, run); });
  } catch (...) {
    internal::VoidTransaction(session);
    throw;
  }
}

}  // namespace quern
