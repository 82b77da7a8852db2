// Staged rows are a write report, and a snapshot of one table that has only the new segments.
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
std::string StageLoad(const Load& load, StatementRun& run) {
  Transaction& transaction = run.Change();
  transaction.CheckMayStage();
  const uint64_t version = transaction.FindTable(load.table)->version;
  const Batch report = run.Gather(*Execute(load, run).rows).at(0);
  Table staged = transaction.Stage(run.context());
  if (staged.version != version) {
    Fail(ErrorCode::kUnsupported, "staged rows cannot add columns to table ", Quoted(staged.name),
         "; ALTER it first");
  }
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
  Schema schema = {{"rows", TypeId::kBigInt}, {"expired", TypeId::kBigInt}};
  std::vector<int64_t> totals(schema.size());
  std::vector<std::shared_ptr<const Table>> tables;
  for (const std::string_view parcel : staged) {
    ByteReader in = OpenParcel(parcel, ParcelKind::kStaged);
    const size_t counts = in.Count();
    if (counts > totals.size()) {
      schema.push_back({"rejected", TypeId::kBigInt});
      totals.push_back(0);
    }
    for (size_t i = 0; i < counts; ++i) totals.at(i) += in.Signed();
    Snapshot snapshot;
    ApplyChanges(in, kFormatVersion, run.engine().files(), snapshot);
    in.Expect(!snapshot.tables.empty(), "it names no table");
    tables.push_back(*snapshot.tables.begin());
  }
  for (const std::shared_ptr<const Table>& table : tables) {
    transaction.AppendStaged(*table, run.context());
  }
  run.FinishChange();
  const std::vector<Value> row(totals.begin(), totals.end());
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
      return internal::StageLoad(*insert, run);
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
