#include "exec/recursion.h"

#include "column/key_table.h"
#include "exec/batch_spool.h"
#include "exec/project.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// Several are in use at once, beside the operators that read them.
std::unique_ptr<BatchSpool> MakeRoundSpool(const Context& context) {
  return std::make_unique<BatchSpool>(
      context.memory, context.memory != nullptr ? context.memory->limit() / 8 : SIZE_MAX);
}

OpenColumns ColumnsOfSpool(BatchSpool& spool) {
  return [open = spool.FinishForRereading()](std::vector<size_t> positions) {
    return PickColumns(open(), std::move(positions));
  };
}

// Copies rows, so that a round's strings do not keep those of all earlier rounds alive.
class RowCopier {
 public:
  explicit RowCopier(std::span<const Type> types) : columns_(types.begin(), types.end()) {}

  size_t rows() const { return columns_[0].size(); }
  bool is_full() const {
    constexpr size_t kMostBytes = 1 << 20;
    size_t bytes = 0;
    for (const VectorBuilder& column : columns_) bytes += column.Bytes();
    return rows() >= kBatchRows || bytes >= kMostBytes;
  }

  void Add(const Batch& batch) {
    for (size_t c = 0; c < columns_.size(); ++c) columns_[c].Append(batch.columns[c]);
  }
  Batch Finish() {
    Batch batch = {.rows = rows()};
    for (VectorBuilder& column : columns_) batch.columns.push_back(column.Finish());
    return batch;
  }

 private:
  std::vector<VectorBuilder> columns_;
};

class RecursionCursor final : public Cursor {
 public:
  RecursionCursor(SourcePtr first, RecursionSpec spec, const Context& context)
      : spec_(std::move(spec)),
        context_(context),
        seen_(spec_.types),
        seen_memory_(context.memory),
        for_next_round_(spec_.types),
        output_(spec_.types) {
    StartRound(std::move(first));
  }

  std::optional<Batch> Next() override {
    // The first rounds are handed on at once, so that no round runs past a small LIMIT. Later ones
    // are gathered, since a batch of one row takes far more memory than it is counted for.
    constexpr size_t kPromptRounds = 1024;
    while (round_ != nullptr && !output_.is_full() &&
           (output_.rows() == 0 || rounds_ > kPromptRounds)) {
      context_.CheckCancelled();
      if (std::optional<Batch> batch = input_->Next()) {
        Take(spec_.distinct ? NewRowsOf(*batch) : *batch);
      } else {
        FinishRound();
      }
    }
    return output_.rows() == 0 ? std::nullopt : std::optional(output_.Finish());
  }

 private:
  void StartRound(SourcePtr round) {
    ++rounds_;
    rows_of_round_ = MakeRoundSpool(context_);
    round_ = std::move(round);
    round_->Start(context_);
    input_ = round_->Open();
  }

  void FinishRound() {
    input_ = nullptr;
    round_ = nullptr;
    rows_of_round_->Add(for_next_round_.Finish());
    if (rows_of_round_->rows() > 0) StartRound(spec_.make_step(ColumnsOfSpool(*rows_of_round_)));
  }

  void Take(const Batch& batch) {
    if (batch.rows == 0) return;
    output_.Add(batch);
    for_next_round_.Add(batch);
    if (for_next_round_.is_full()) rows_of_round_->Add(for_next_round_.Finish());
  }

  Batch NewRowsOf(const Batch& batch) {
    std::vector<uint32_t> ids(batch.rows);
    std::vector<uint32_t> added;
    std::vector<bool> is_taken(batch.rows);
    const size_t known = seen_.size();
    seen_.Insert(batch.columns, HashKeys(batch.columns).data(), ids.data());
    seen_memory_.Resize(seen_.Bytes(), "remembering the rows of a recursive UNION");
    for (uint32_t row = 0; row < batch.rows; ++row) {
      if (ids[row] < known || is_taken[ids[row] - known]) continue;
      is_taken[ids[row] - known] = true;
      added.push_back(row);
    }
    return batch.Take(added);
  }

  const RecursionSpec spec_;
  const Context& context_;
  KeyTable seen_;
  Reservation seen_memory_;
  size_t rounds_ = 0;
  SourcePtr round_;
  std::unique_ptr<Cursor> input_;
  std::unique_ptr<BatchSpool> rows_of_round_;
  RowCopier for_next_round_;
  RowCopier output_;
};

class Recursion final : public BlockingSource {
 public:
  Recursion(SourcePtr first, RecursionSpec spec)
      : first_(std::move(first)), spec_(std::move(spec)) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    return MakeSerialSource(
        std::make_unique<RecursionCursor>(std::move(first_), std::move(spec_), context));
  }

  SourcePtr first_;
  RecursionSpec spec_;
};

class StoredInput final : public BlockingSource {
 public:
  struct Shared {
    SourcePtr input;  // Null once it has been read.
    OpenColumns open;
  };

  StoredInput(std::shared_ptr<Shared> shared, std::vector<size_t> positions)
      : shared_(std::move(shared)), positions_(std::move(positions)) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    if (const SourcePtr input = std::move(shared_->input)) {
      const std::unique_ptr<BatchSpool> rows = MakeRoundSpool(context);
      Drain(*input, context, [&](size_t /*lane*/, Batch batch) { rows->Add(std::move(batch)); });
      shared_->open = ColumnsOfSpool(*rows);
    }
    return shared_->open(std::move(positions_));
  }

  const std::shared_ptr<Shared> shared_;
  std::vector<size_t> positions_;
};

}  // namespace

SourcePtr MakeRecursion(SourcePtr first, RecursionSpec spec) {
  return std::make_unique<Recursion>(std::move(first), std::move(spec));
}

OpenColumns ReadOnce(SourcePtr input) {
  auto shared = std::make_shared<StoredInput::Shared>();
  shared->input = std::move(input);
  return [shared](std::vector<size_t> positions) -> SourcePtr {
    return std::make_unique<StoredInput>(shared, std::move(positions));
  };
}

}  // namespace quern::internal
