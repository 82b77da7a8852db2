// If the right input does not fit the budget, both inputs are cut by the hash of their keys into
// parts on disk, and the parts are joined one after another, and cut again if need be.
#include "exec/join.h"

#include <algorithm>
#include <array>

#include "base/mutex.h"
#include "column/key_table.h"
#include "exec/join/probe.h"
#include "exec/join/table.h"
#include "exec/join/terms.h"
#include "exec/project.h"
#include "exec/spill.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

constexpr int kJoinPartBits = 4;
constexpr size_t kJoinParts = size_t{1} << kJoinPartBits;
constexpr int kMostJoinCuts = 3;

// One input of a join, in parts on disk.
class JoinParts {
 public:
  JoinParts(std::vector<ExprPtr> keys, int earlier_cuts, const Context& context)
      : keys_(std::move(keys)),
        shift_(64 - (earlier_cuts + 1) * kJoinPartBits),
        context_(context) {}

  // Thread-safe.
  void Add(const Batch& batch) {
    const std::vector<uint64_t> hashes = HashKeys(Project(keys_, batch, context_).columns);
    std::array<std::vector<uint32_t>, kJoinParts> members;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      members[(hashes[row] >> shift_) % kJoinParts].push_back(row);
    }
    for (size_t part = 0; part < kJoinParts; ++part) {
      if (members[part].empty()) continue;
      const SpilledBatch written = file_->Write(batch.Take(members[part]));
      const MutexLock lock(mutex_);
      parts_[part].push_back(written);
    }
  }

  SourcePtr Take(size_t part) {
    const MutexLock lock(mutex_);
    return MakeSpillSource(file_, std::move(parts_[part]));
  }

 private:
  const std::vector<ExprPtr> keys_;
  const int shift_;
  const Context& context_;
  const std::shared_ptr<SpillFile> file_ = std::make_shared<SpillFile>();
  Mutex mutex_;
  std::array<std::vector<SpilledBatch>, kJoinParts> parts_ ABSL_GUARDED_BY(mutex_);
};

// Starts each source only once the one before it is used up and gone.
class OneAfterAnother final : public Cursor {
 public:
  OneAfterAnother(std::vector<SourcePtr> sources, const Context& context)
      : sources_(std::move(sources)), context_(context) {}

  std::optional<Batch> Next() override {
    while (!sources_.empty()) {
      if (input_ == nullptr) {
        sources_.back()->Start(context_);
        input_ = sources_.back()->Open();
      }
      if (std::optional<Batch> batch = input_->Next()) return batch;
      input_ = nullptr;
      sources_.pop_back();
    }
    return std::nullopt;
  }

 private:
  std::vector<SourcePtr> sources_;
  std::unique_ptr<Cursor> input_;
  const Context& context_;
};

class HashJoin final : public BlockingSource {
 public:
  HashJoin(SourcePtr left, SourcePtr right, JoinSpec spec, int earlier_cuts)
      : left_(std::move(left)),
        right_(std::move(right)),
        spec_(std::move(spec)),
        earlier_cuts_(earlier_cuts) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    const JoinTerms terms(spec_.conditions, spec_.left_types.size());
    const bool can_cut = !terms.right_keys.empty() && earlier_cuts_ < kMostJoinCuts;
    Reservation& memory = memory_.emplace(context.memory);
    Mutex mutex;
    std::vector<Batch> held;
    std::optional<JoinParts> right_parts;
    Drain(*right_, context, [&](size_t /*lane*/, Batch batch) {
      const size_t bytes = FlatBytes(batch) + batch.rows * JoinTable::BytesPerRow(terms.right_keys);
      const MutexLock lock(mutex);
      held.push_back(std::move(batch));
      if (!can_cut) return memory.Resize(memory.bytes() + bytes, "the smaller input of a join");
      if (!right_parts && GrowWithinShare(memory, bytes, 1, context)) return;
      if (!right_parts) right_parts.emplace(terms.right_keys, earlier_cuts_, context);
      const std::vector<Batch> leaving = std::exchange(held, {});
      const MutexUnlock unlock(mutex);
      for (const Batch& each : leaving) {
        context.CheckCancelled();
        right_parts->Add(each);
      }
    });
    right_ = nullptr;
    if (right_parts) return JoinByParts(terms, *right_parts, context);
    SortByPiece(held);
    return MakeProbe(std::move(left_), std::move(held), spec_, context);
  }

  SourcePtr JoinByParts(const JoinTerms& terms, JoinParts& right_parts, const Context& context) {
    memory_.reset();
    JoinParts left_parts(terms.left_keys, earlier_cuts_, context);
    Drain(*left_, context, [&](size_t /*lane*/, const Batch& batch) { left_parts.Add(batch); });
    left_ = nullptr;
    spec_.filters.clear();
    std::vector<SourcePtr> joins;
    for (size_t part = 0; part < kJoinParts; ++part) {
      joins.push_back(std::make_unique<HashJoin>(left_parts.Take(part), right_parts.Take(part),
                                                 spec_, earlier_cuts_ + 1));
    }
    return MakeSerialSource(std::make_unique<OneAfterAnother>(std::move(joins), context));
  }

  SourcePtr left_;
  SourcePtr right_;
  JoinSpec spec_;
  const int earlier_cuts_;
  std::optional<Reservation> memory_;
};

class KeyFilteredScan final : public BlockingSource {
 public:
  KeyFilteredScan(ScanSpec spec, std::vector<JoinSpec::Filter> filters)
      : spec_(std::move(spec)), filters_(std::move(filters)) {}

 private:
  SourcePtr Prepare(const Context& /*context*/) override {
    for (const auto& [key, values] : filters_) {
      std::ranges::move(values->ConditionsOn(key), std::back_inserter(spec_.conditions));
    }
    return MakeScan(std::move(spec_));
  }

  ScanSpec spec_;
  const std::vector<JoinSpec::Filter> filters_;
};

}  // namespace

SourcePtr MakeKeyFilteredScan(ScanSpec spec, std::vector<JoinSpec::Filter> filters) {
  return std::make_unique<KeyFilteredScan>(std::move(spec), std::move(filters));
}

SourcePtr MakeJoin(SourcePtr left, SourcePtr right, JoinSpec spec) {
  return std::make_unique<HashJoin>(std::move(left), std::move(right), std::move(spec), 0);
}

}  // namespace quern::internal
