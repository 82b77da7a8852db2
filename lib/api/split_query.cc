// A task is its number and a pinned query. Its result has, for each part of the plan, some batches.
#include <algorithm>
#include <random>

#include "base/error.h"
#include "column/serialize.h"
#include "quern/tasks.hpp"
#include "session/host/result_data.h"
#include "session/session_use.h"
#include "sql/parser.h"
#include "statement/tasks/parcel.h"
#include "statement/tasks/pinned_query.h"

namespace quern {
namespace internal {

// What all tasks of one split have in common.
struct SplitLabel {
  uint64_t id = 0;  // Random, so that results of another split are refused.
  uint64_t task_count = 0;
  uint64_t fingerprint = 0;
};

struct HeldSplit {
  explicit HeldSplit(std::shared_ptr<Session> of)
      : session(std::move(of)), pinned(session->client->instance().gate) {}

  const std::shared_ptr<Session> session;
  CallGate::Held<PinnedQuery> pinned;
  SplitLabel label;
  std::string pinned_bytes;
};

namespace {

// Decodes batches as they are asked for.
class EncodedBatches final : public Source {
 public:
  EncodedBatches(std::vector<std::string_view> batches, std::vector<Type> types)
      : batches_(std::move(batches)), types_(std::move(types)) {}

  size_t Start(const Context& context) override {
    context_ = &context;
    return 1 + batches_.size() / 16;
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(EncodedBatches& source) : source(source) {}
    std::optional<Batch> Next() override { return source.DecodeNext(); }

    EncodedBatches& source;
  };

  std::optional<Batch> DecodeNext() {
    context_->CheckCancelled();
    const size_t piece = next_++;
    if (piece >= batches_.size()) return std::nullopt;
    ByteReader in(batches_[piece], "a task's result");
    Batch batch = ReadBatch(in);
    in.Expect(batch.rows > 0 && std::ranges::equal(batch.columns, types_, {}, &Vector::type),
              "its columns are not those of the query");
    batch.piece = piece;
    return batch;
  }

  const std::vector<std::string_view> batches_;
  const std::vector<Type> types_;
  const Context* context_ = nullptr;
  std::atomic<size_t> next_ = 0;
};

const sql::Query& QueryToSplit(const sql::Statement& statement) {
  const auto* query = std::get_if<sql::QueryPtr>(&statement.node);
  if (query == nullptr) RefuseToSplit("it is not a query");
  return **query;
}

SplitPlan PlanAgain(PinnedQuery& pinned, const SplitLabel& label, StatementRun& run) {
  const sql::Statement statement = SoleStatement(sql::Parse(pinned.sql), "splitting");
  SplitPlan plan = pinned.Plan(QueryToSplit(statement), run);
  if (plan.Fingerprint() != label.fingerprint) {
    Fail(ErrorCode::kInvalid,
         "this process plans the query otherwise than the one that split it; give both the same "
         "build of Quern and the same host functions");
  }
  return plan;
}

// Returns readers in the order of their tasks, each positioned at its first part.
std::vector<ByteReader> OpenPartials(ListOf<std::string_view> partials, const SplitLabel& label) {
  std::vector<std::optional<ByteReader>> found(label.task_count);
  for (const std::string_view partial : partials) {
    ByteReader in = OpenParcel(partial, ParcelKind::kPartial);
    if (in.Fixed<uint64_t>() != label.id) {
      Fail(ErrorCode::kInvalid, "a result is that of a task of another split");
    }
    const uint64_t task = in.Varint();
    in.Expect(task < found.size(), "its task is unknown");
    if (found[task]) Fail(ErrorCode::kInvalid, "the result of task ", task, " is given twice");
    found[task] = in;
  }
  std::vector<ByteReader> readers;
  for (const std::optional<ByteReader>& in : found) {
    if (!in) Fail(ErrorCode::kInvalid, "the result of task ", readers.size(), " is missing");
    readers.push_back(*in);
  }
  return readers;
}

}  // namespace
}  // namespace internal

using internal::Fail;
using internal::ParcelKind;
using internal::PinnedQuery;
using internal::SessionUse;
using internal::SplitPlan;
using internal::StatementRun;

SplitQuery::SplitQuery(Connection& connection, std::string_view sql, ListOf<Value> parameters,
                       size_t most_tasks) {
  const std::shared_ptr<internal::Session>& session = SessionUse::SessionOf(connection);
  const SessionUse use(*session);
  if (most_tasks == 0) Fail(ErrorCode::kInvalid, "a query is split into at least 1 task, not 0");
  internal::CheckTransactionNotVoid(*session);
  const auto statement = internal::SoleStatement(internal::sql::Parse(sql), "splitting");
  const internal::sql::Query& query = internal::QueryToSplit(statement);
  StatementRun run(*session, sql, {});
  auto pinned = std::make_unique<PinnedQuery>(
      PinnedQuery{std::string(sql), internal::ToParameters(statement.parameters, parameters),
                  run.options(), run.Now(), run.present(), run.client().snapshot_name()});
  const SplitPlan plan = Logged(run, [&] { return pinned->Plan(query, run); });
  if (plan.part_count() == 0) internal::RefuseToSplit("it reads no table");
  pinned->options.workload = nullptr;  // The workload has recorded this query.

  std::random_device random;
  internal::ByteWriter out;
  pinned->Write(out);
  split_ = std::make_unique<internal::HeldSplit>(session);
  split_->label = {uint64_t{random()} << 32 | random(), std::min(most_tasks, plan.MostTasks()),
                   plan.Fingerprint()};
  split_->pinned_bytes = std::move(out.bytes());
  *split_->pinned = std::move(pinned);
}

SplitQuery::SplitQuery(SplitQuery&& other) noexcept = default;
SplitQuery& SplitQuery::operator=(SplitQuery&& other) noexcept = default;
SplitQuery::~SplitQuery() = default;

size_t SplitQuery::task_count() const { return split_->label.task_count; }

std::string SplitQuery::Task(size_t number) const {
  if (number >= task_count()) {
    Fail(ErrorCode::kInvalid, "there is no task ", number, ": they go from 0 to ",
         task_count() - 1);
  }
  internal::ByteWriter out = BeginParcel(ParcelKind::kTask);
  out.Fixed(split_->label);
  out.Varint(number);
  out.Raw(split_->pinned_bytes);
  return FinishParcel(std::move(out));
}

Result SplitQuery::Merge(ListOf<std::string_view> partials) {
  const SessionUse use(*split_->session);
  PinnedQuery& pinned = **split_->pinned;
  StatementRun run(*split_->session, pinned.sql, {});
  return Logged(run, [&] {
    std::vector<internal::ByteReader> readers = internal::OpenPartials(partials, split_->label);
    SplitPlan plan = internal::PlanAgain(pinned, split_->label, run);
    std::vector<internal::SourcePtr> rows;
    for (size_t part = 0; part < plan.part_count(); ++part) {
      std::vector<std::string_view> batches;
      for (internal::ByteReader& in : readers) {
        for (size_t left = in.Count(); left > 0; --left) batches.push_back(in.Text());
      }
      rows.push_back(
          std::make_unique<internal::EncodedBatches>(std::move(batches), plan.TypesOf(part)));
    }
    std::vector<internal::Batch> batches = run.Gather(*plan.BuildRest(std::move(rows)));
    Result result = MakeResult(plan.schema(), batches);
    run.log().CountRows(result.row_count());
    return result;
  });
}

std::string RunTask(Connection& connection, std::string_view task) {
  internal::Session& session = *SessionUse::SessionOf(connection);
  const SessionUse use(session);
  internal::ByteReader in = OpenParcel(task, ParcelKind::kTask);
  const auto label = in.Fixed<internal::SplitLabel>();
  const uint64_t number = in.Varint();
  internal::Engine& engine = *session.client->instance().engine;
  // A segment stays in the cache between tasks only if the database's own snapshot has it.
  const internal::SnapshotPtr latest = engine.Latest();
  PinnedQuery pinned = PinnedQuery::Read(in, engine.files());
  StatementRun run(session, pinned.sql, {});
  return Logged(run, [&] {
    SplitPlan plan = internal::PlanAgain(pinned, label, run);
    internal::ByteWriter out = BeginParcel(ParcelKind::kPartial);
    out.Fixed(label.id);
    out.Varint(number);
    for (size_t part = 0; part < plan.part_count(); ++part) {
      std::vector<internal::Batch> batches =
          run.Gather(*plan.BuildPart(part, number, label.task_count));
      out.Varint(batches.size());
      for (internal::Batch& batch : batches) {
        run.log().CountRows(batch.rows);
        internal::ByteWriter encoded;
        WriteBatch(std::exchange(batch, {}), encoded);
        out.Text(encoded.bytes());
      }
    }
    return FinishParcel(std::move(out));
  });
}

}  // namespace quern
