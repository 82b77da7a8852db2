#include "exec/aggregation.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "exec/aggregation/distinct_states.h"
#include "exec/aggregation/local_aggregation.h"
#include "exec/partitionwise.h"
#include "exec/project.h"
#include "exec/strategy.h"
#include "exec/stream.h"
#include "function/evaluate.h"
#include "function/exact_key.h"

namespace quern::internal {

// What the lanes gather, and the result is read from.
struct AggregationState {
  explicit AggregationState(const Context& context) : context(context), lanes(context.threads()) {}

  const Context context;
  GroupShape shape;
  SpillFile spill;
  std::vector<std::unique_ptr<LocalAggregation>> lanes;
};

namespace {

// Gives the groups of one table after another: the one that all lanes fit in, or else one for each
// few partitions of their runs.
class GroupSource final : public Source {
 public:
  explicit GroupSource(std::unique_ptr<AggregationState> shared) : shared_(std::move(shared)) {
    std::vector<std::unique_ptr<LocalAggregation>>& lanes = shared_->lanes;
    std::erase(lanes, nullptr);
    if (lanes.empty()) {
      lanes.push_back(
          std::make_unique<LocalAggregation>(shared_->shape, shared_->context, shared_->spill));
    }
    Context workers = shared_->context;
    if (lanes[0]->Bytes() < kRowsPerTable * 64) workers.pool = nullptr;
    workers.ForEach(lanes.size(), [&](size_t i) { lanes[i]->Flush(); });
    if (IsQuickToMerge()) {
      for (; lanes.size() > 1; lanes.pop_back()) {
        if (lanes.back()->table().size() > 0)
          lanes[0]->table().Combine(lanes.back()->table().Export());
      }
      return;
    }
    shared_->context.ForEach(lanes.size(), [&](size_t i) { lanes[i]->SetTableAside(); });
    size_t rows = 0;
    for (const std::unique_ptr<LocalAggregation>& lane : lanes) {
      for (const GroupRun& run : lane->runs()) rows += run.rows.rows();
      has_spilled_ |= lane->has_spilled();
    }
    if (has_spilled_) tables_ = HashPartitions::kCount;
    is_partitioned_ = true;
    tables_ = std::clamp(std::bit_ceil(rows / kRowsPerTable), tables_, HashPartitions::kCount);
  }

  size_t Start(const Context& /*context*/) override { return tables_; }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  static constexpr size_t kRowsPerTable = 16384;

  // On one thread, into the first lane's table.
  bool IsQuickToMerge() const {
    if (shared_->lanes.size() == 1) return shared_->lanes[0]->runs().empty();
    constexpr size_t kMostPackedGroups = 1 << 19;
    size_t packed_groups = 0;
    for (const std::unique_ptr<LocalAggregation>& lane : shared_->lanes) {
      const GroupTable& table = lane->table();
      if (!lane->runs().empty()) return false;
      if (table.size() < 2 * kRowsPerTable) continue;
      if (!table.is_packed() || shared_->shape.HasObjects()) return false;
      if (table.Bytes() > MostBytesToCopy(shared_->context)) return false;
      packed_groups += table.size();
    }
    return packed_groups <= kMostPackedGroups;
  }

  class Reader final : public Cursor {
   public:
    explicit Reader(GroupSource& source)
        : source_(source), shared_(*source.shared_), memory_(shared_.context.memory) {}

    std::optional<Batch> Next() override {
      while (table_ == nullptr || given_ == table_->size()) {
        piece_ = source_.next_++;
        if (piece_ >= source_.tables_) return std::nullopt;
        table_ = source_.is_partitioned_ ? &Merge() : &shared_.lanes[0]->table();
        given_ = 0;
      }
      const size_t count = std::min(kBatchRows, table_->size() - given_);
      Batch batch = table_->Finish(std::exchange(given_, given_ + count), count);
      batch.piece = piece_;
      return batch;
    }

   private:
    GroupTable& Merge() {
      const size_t expected = merged_ ? merged_->size() : 0;
      merged_.emplace(
          shared_.shape, shared_.context,
          source_.has_spilled_ ? KeyTable::Strings::kCopied : KeyTable::Strings::kBorrowed);
      merged_->Reserve(expected + expected / 16 + kBatchRows);
      const size_t width = HashPartitions::kCount / source_.tables_;
      const size_t from = piece_ * width;
      for (const std::unique_ptr<LocalAggregation>& lane : shared_.lanes) {
        const std::vector<GroupRun>& runs = lane->runs();
        for (size_t r = 0; r < runs.size(); ++r) {
          shared_.context.CheckCancelled();
          if (r + 1 < runs.size()) runs[r + 1].rows.Prefetch(from, from + width);
          runs[r].AddTo(*merged_, from, from + width);
        }
        memory_.Resize(merged_->Bytes(), "an aggregation");
      }
      return *merged_;
    }

    GroupSource& source_;
    AggregationState& shared_;
    Reservation memory_;
    std::optional<GroupTable> merged_;
    GroupTable* table_ = nullptr;
    size_t piece_ = 0;
    size_t given_ = 0;
  };

  std::unique_ptr<AggregationState> shared_;
  bool is_partitioned_ = false;
  bool has_spilled_ = false;
  size_t tables_ = 1;
  std::atomic<size_t> next_ = 0;
};

class AggregateSource final : public BlockingSource, public ReportsStrategy {
 public:
  AggregateSource(SourcePtr input, AggregationSpec spec)
      : input_(std::move(input)), spec_(std::move(spec)) {}

  std::string Strategy() const override {
    return key_ranges_ > 0 ? Concat("in ", key_ranges_, " key ranges") : usage_.Describe();
  }

 private:
  SourcePtr Prepare(const Context& context) override {
    if (std::optional<Partitions> partitions =
            spec_.is_key_range ? std::nullopt : TryPartition(*input_, Request(), context)) {
      key_ranges_ = partitions->count;
      spec_.is_key_range = true;
      return MakePartitionwise(MapPartitions(*std::move(partitions), [this](SourcePtr partition) {
        return std::make_unique<AggregateSource>(std::move(partition), spec_);
      }));
    }
    if (std::ranges::any_of(spec_.states, &State::distinct)) {
      return AggregateWithDistinctStates(*input_, spec_, context);
    }
    Aggregation aggregation(std::move(spec_), context);
    Drain(*input_, context,
          [&](size_t lane, const Batch& batch) { aggregation.Consume(lane, batch); });
    usage_ = aggregation.usage();
    return aggregation.Finish();
  }

  // States that keep all of their values are large even for few groups.
  PartitionRequest Request() const {
    PartitionRequest request = {.only_many_groups =
                                    std::ranges::all_of(spec_.states, [](const State& state) {
                                      return state.kind->fits_rollups && !state.distinct;
                                    })};
    for (const ExprPtr& key : spec_.keys) {
      if (key->is_column()) request.keys.push_back(key->column);
    }
    return request;
  }

  SourcePtr input_;
  AggregationSpec spec_;

  size_t key_ranges_ = 0;
  AggregationUsage usage_;
};

}  // namespace

struct Aggregation::Impl {
  std::vector<ExprPtr> keys;
  std::vector<ColumnId> inputs;  // The columns that the states read.
  std::vector<ExprPtr> outputs;  // Empty unless exact keys have to be turned back into floats.
  std::unique_ptr<AggregationState> shared;
  std::atomic<size_t> bytes = 0;
};

Aggregation::Aggregation(AggregationSpec spec, const Context& context)
    : impl_(std::make_unique<Impl>()) {
  const auto is_float = [](const ExprPtr& key) { return IsFloat(key->type); };
  if (spec.exact_keys && std::ranges::any_of(spec.keys, is_float)) {
    ColumnId position = 0;
    for (ExprPtr& key : spec.keys) {
      const Type type = key->type;
      key = ToExactKey(key);
      impl_->outputs.push_back(FromExactKey(MakeColumn(position++, key->type), type));
    }
    for (const State& state : spec.states) {
      impl_->outputs.push_back(MakeColumn(position++, state.type()));
    }
  }
  impl_->keys = std::move(spec.keys);
  impl_->shared = std::make_unique<AggregationState>(context);
  GroupShape& shape = impl_->shared->shape;
  shape.is_key_range = spec.is_key_range;
  for (const ExprPtr& key : impl_->keys) shape.key_types.push_back(key->type);

  std::vector<ColumnId>& inputs = impl_->inputs;
  const auto position_of = [&inputs](ColumnId column) {
    const auto position = std::find(inputs.begin(), inputs.end(), column) - inputs.begin();
    if (position == std::ssize(inputs)) inputs.push_back(column);
    return static_cast<ColumnId>(position);
  };
  for (State& state : spec.states) {
    shape.states.push_back(RewriteState(
        std::move(state), [&](const ExprPtr& expr) { return RenumberColumns(expr, position_of); }));
  }
}

Aggregation::~Aggregation() = default;

void Aggregation::Consume(size_t lane, const Batch& batch) {
  if (batch.rows == 0) return;
  AggregationState& shared = *impl_->shared;
  KeyedRows rows = {.values = {.rows = batch.rows}};
  rows.keys.reserve(impl_->keys.size());
  for (const ExprPtr& key : impl_->keys) rows.keys.push_back(Evaluate(*key, batch, shared.context));
  rows.values.columns.reserve(impl_->inputs.size());
  for (const ColumnId column : impl_->inputs) rows.values.columns.push_back(batch.columns[column]);

  std::unique_ptr<LocalAggregation>& own = shared.lanes[lane];
  if (own == nullptr) {
    own = std::make_unique<LocalAggregation>(shared.shape, shared.context, shared.spill);
  }
  const size_t before = own->Bytes();
  own->Consume(std::move(rows));
  if (own->Bytes() != before) impl_->bytes += own->Bytes() - before;
}

size_t Aggregation::Bytes() const { return impl_->bytes; }

AggregationUsage Aggregation::usage() const {
  AggregationUsage usage;
  for (const std::unique_ptr<LocalAggregation>& lane : impl_->shared->lanes) {
    if (lane == nullptr || impl_->keys.empty()) continue;
    usage.array_rows += lane->rows_by(AggregationStrategy::kArray);
    usage.hashed_rows += lane->rows_by(AggregationStrategy::kHashTable);
    usage.partitioned_rows += lane->rows_by(AggregationStrategy::kRadixPartitions);
    usage.has_spilled |= lane->has_spilled();
  }
  return usage;
}

std::string AggregationUsage::Describe() const {
  std::vector<std::string> parts;
  if (array_rows > 0) parts.push_back(Concat(array_rows, " rows in arrays"));
  if (hashed_rows > 0) parts.push_back(Concat(hashed_rows, " rows in hash tables"));
  if (partitioned_rows > 0) parts.push_back(Concat(partitioned_rows, " rows in radix partitions"));
  if (has_spilled) parts.emplace_back("spilled");
  return Join(parts, ", ");
}

SourcePtr Aggregation::Finish() {
  SourcePtr groups = std::make_unique<GroupSource>(std::move(impl_->shared));
  if (impl_->outputs.empty()) return groups;
  return MakeProject(std::move(groups), std::move(impl_->outputs));
}

SourcePtr MakeAggregate(SourcePtr input, AggregationSpec spec) {
  return std::make_unique<AggregateSource>(std::move(input), std::move(spec));
}

}  // namespace quern::internal
