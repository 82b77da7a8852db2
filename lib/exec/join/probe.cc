#include "exec/join/probe.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "column/key_table.h"
#include "exec/join/matcher.h"
#include "exec/join/null_matcher.h"
#include "exec/stream.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// A column with few values is handed on as codes, so that what follows can group in arrays.
Vector AsCodesIfFewValues(const Vector& column) {
  const Type type = column.type();
  if (IsFloat(type)) return column;  // It would lose the sign of -0.0.
  KeyTable values({&type, 1});
  std::vector<uint32_t> codes;
  for (size_t first = 0; first < column.size(); first += kBatchRows) {
    const Vector part = column.Slice(first, std::min(kBatchRows, column.size() - first));
    codes.resize(first + part.size());
    values.Insert({&part, 1}, HashKeys({&part, 1}).data(), &codes[first]);
    if (values.size() > kBatchRows + first / 8) return column;
  }
  Vector coded = Vector::Dictionary(std::make_shared<Vector>(values.Keys()[0]), column.size());
  std::ranges::copy(codes, coded.mutable_codes());
  return coded;
}

// One column of all batches, if they have codes into one dictionary.
std::optional<Vector> ConcatenateCodes(std::span<const Batch> batches, size_t column) {
  const std::shared_ptr<const Vector>& dictionary = batches[0].columns[column].dictionary();
  size_t rows = 0;
  for (const Batch& batch : batches) {
    if (dictionary == nullptr || batch.columns[column].dictionary() != dictionary)
      return std::nullopt;
    rows += batch.rows;
  }
  // A dictionary that is mostly of other rows would only widen the arrays of a grouping.
  if (dictionary->size() > rows / 8) return std::nullopt;
  Vector all = Vector::Dictionary(dictionary, rows);
  for (uint32_t* to = all.mutable_codes(); const Batch& batch : batches) {
    to = std::copy_n(batch.columns[column].codes(), batch.rows, to);
  }
  return all;
}

class Probe final : public StreamingSource {
 public:
  Probe(SourcePtr left, std::vector<Batch> right, const JoinSpec& spec, const Context& context)
      : StreamingSource(std::move(left)), spec_(spec) {
    for (const Batch& batch : right) right_rows_ += batch.rows;
    if (right.empty() || (KeepsUnmatchedLeft(spec.kind) && GivesRightColumns(spec.kind))) {
      Batch& nulls = right.emplace_back(Batch{.rows = 1});
      for (const Type type : spec.right_types) {
        nulls.columns.push_back(Vector::Constant(Datum::Null(type), 1));
      }
    }
    std::vector<std::optional<Vector>> coded;
    for (size_t c = 0; c < spec.right_types.size(); ++c)
      coded.push_back(ConcatenateCodes(right, c));
    right_ = Concatenate(std::move(right), context);
    MakeIndexes(context);
    // A subquery that gives too many rows must meet a left row, or its error would be lost.
    const bool may_filter = spec.kind != JoinKind::kSingle || right_rows_ == 1;
    for (const JoinSpec::Filter& filter : spec.filters) {
      if (!may_filter) break;
      filter.values->Fill(Evaluate(*filter.key, index_->right, context).Flatten(),
                          index_->table.is_unique() && index_->terms.right_keys.size() == 1);
    }
    for (const size_t output : spec.outputs) {
      const size_t c = output - spec.left_types.size();
      if (c < right_.columns.size() && right_.columns[c].is_flat()) {
        right_.columns[c] = coded[c] ? *coded[c] : AsCodesIfFewValues(right_.columns[c]);
      }
    }
    if (KeepsUnmatchedRight(spec.kind))
      right_matched_ = std::vector<std::atomic<bool>>(right_rows_);
  }

  std::unique_ptr<Cursor> Open() override;
  uint64_t PieceLimit() const override { return StreamingSource::PieceLimit() + 1; }

 private:
  class Reader;

  void MakeIndexes(const Context& context) {
    std::vector<ExprPtr> conditions = spec_.conditions;
    std::ranges::move(Conjuncts(spec_.mark_test), std::back_inserter(conditions));
    const Batch rows = right_.Slice(0, right_rows_);
    index_.emplace(JoinTerms(conditions, spec_.left_types.size()), rows, context);
    if (spec_.mark_test != nullptr) null_matcher_.emplace(spec_, rows, context);
  }

  const JoinSpec& spec_;
  size_t right_rows_ = 0;
  Batch right_;  // If left rows need NULLs beside them, it has those as one more row.
  std::optional<JoinIndex> index_;
  std::optional<NullMatcher> null_matcher_;

  // The last reader to finish gives the right rows that had no match.
  std::vector<std::atomic<bool>> right_matched_;
  std::atomic<size_t> readers_ = 0;
  std::atomic<bool> unmatched_claimed_ = false;
};

class Probe::Reader final : public Cursor {
 public:
  explicit Reader(Probe& join)
      : join_(join),
        kind_(join.spec_.kind),
        input_(join.OpenInput()),
        matcher_(*join.index_, join.context()) {}

  std::optional<Batch> Next() override {
    while (input_ != nullptr) {
      if (!left_ && !TakeLeftBatch()) break;
      Batch out = !GivesRightColumns(kind_) ? TestForMatches()
                  : IsLookup()              ? LookUp()
                                            : NextPairs();
      if (out.rows > 0) return out;
      join_.context().CheckCancelled();
    }
    return NextUnmatchedRight();
  }

 private:
  bool TakeLeftBatch() {
    left_ = input_->Next();
    if (left_) {
      matcher_.Reset(*left_);
      if (KeepsUnmatchedLeft(kind_) || kind_ == JoinKind::kSemi) matched_.assign(left_->rows, 0);
      return true;
    }
    input_ = nullptr;
    const bool is_last = --join_.readers_ == 0 && !join_.unmatched_claimed_.exchange(true);
    unmatched_at_ = is_last ? 0 : join_.right_matched_.size();
    return false;
  }
  Batch FinishLeftBatch(Batch out) {
    left_.reset();
    return out;
  }

  // Whether each left row comes out exactly once.
  bool IsLookup() const {
    return kind_ == JoinKind::kSingle ||
           (KeepsUnmatchedLeft(kind_) && join_.index_->table.is_unique());
  }

  Batch LookUp() {
    std::vector<uint32_t> partners(left_->rows, join_.right_rows_);
    while (matcher_.NextPairs()) {
      MarkRightRows(matcher_.right_rows());
      for (size_t i = 0; i < matcher_.left_rows().size(); ++i) {
        uint32_t& partner = partners[matcher_.left_rows()[i]];
        if (partner != join_.right_rows_) {
          Fail(ErrorCode::kData, "a subquery that stands for one value gave more than one row; ",
               "aggregate it, or add LIMIT 1");
        }
        partner = matcher_.right_rows()[i];
      }
    }
    return FinishLeftBatch(Output(std::nullopt, partners));
  }

  Batch NextPairs() {
    if (matcher_.NextPairs()) {
      const Rows lefts = matcher_.left_rows();
      MarkRightRows(matcher_.right_rows());
      if (KeepsUnmatchedLeft(kind_)) {
        for (const uint32_t row : lefts) matched_[row] = 1;
      }
      const bool all_once = lefts.size() == left_->rows && join_.index_->table.is_unique();
      return Output(all_once ? std::nullopt : std::optional(lefts), matcher_.right_rows());
    }
    if (!KeepsUnmatchedLeft(kind_)) return FinishLeftBatch({});
    const std::vector<uint32_t> alone = RowsWhoseMatchIs(0);
    return FinishLeftBatch(Output(alone, std::vector<uint32_t>(alone.size(), join_.right_rows_)));
  }

  Batch TestForMatches() {
    matcher_.MarkMatched(matched_);
    if (kind_ != JoinKind::kMark) {
      const std::vector<uint32_t> rows = RowsWhoseMatchIs(kind_ == JoinKind::kSemi ? 1 : 0);
      return FinishLeftBatch(Output(rows, {}));
    }
    mark_ = Vector::Flat(TypeId::kBoolean, left_->rows);
    std::ranges::copy(matched_, mark_.mutable_values<int64_t>());
    if (join_.null_matcher_) join_.null_matcher_->MarkMatched(*left_, matched_);
    for (size_t row = 0; row < left_->rows; ++row) {
      if (matched_[row] != mark_.values<int64_t>()[row]) mark_.SetNull(row);
    }
    return FinishLeftBatch(Output(std::nullopt, {}));
  }

  std::optional<Batch> NextUnmatchedRight() {
    std::vector<uint32_t> rows;
    for (; unmatched_at_ < join_.right_matched_.size() && rows.size() < kBatchRows;
         ++unmatched_at_) {
      if (!join_.right_matched_[unmatched_at_]) rows.push_back(unmatched_at_);
    }
    if (rows.empty()) return std::nullopt;
    left_ = Batch{.rows = rows.size(), .piece = join_.PieceLimit() - 1};
    for (const Type type : join_.spec_.left_types) {
      left_->columns.push_back(Vector::Constant(Datum::Null(type), rows.size()));
    }
    return Output(std::nullopt, rows);
  }

  void MarkRightRows(Rows rows) {
    if (!KeepsUnmatchedRight(kind_)) return;
    for (const uint32_t row : rows) {
      std::atomic<bool>& matched = join_.right_matched_[row];
      if (!matched.load(std::memory_order_relaxed)) matched.store(true, std::memory_order_relaxed);
    }
  }

  std::vector<uint32_t> RowsWhoseMatchIs(uint8_t wanted) const {
    std::vector<uint32_t> rows(matched_.size());
    size_t count = 0;
    for (uint32_t row = 0; row < matched_.size(); ++row) {
      rows[count] = row;
      count += matched_[row] == wanted ? 1 : 0;
    }
    rows.resize(count);
    return rows;
  }

  // No `left_rows` stands for all of them.
  Batch Output(std::optional<Rows> left_rows, Rows right_rows) const {
    Batch out{.rows = left_rows ? left_rows->size() : left_->rows, .piece = left_->piece};
    if (out.rows == 0) return out;
    const std::vector<Vector>& left = left_->columns;
    const std::vector<Vector>& right = join_.right_.columns;
    out.columns.reserve(join_.spec_.outputs.size());
    for (const size_t c : join_.spec_.outputs) {
      if (c < left.size()) {
        out.columns.push_back(left_rows ? left[c].Take(*left_rows) : left[c]);
      } else if (c == left.size() + right.size()) {
        out.columns.push_back(mark_);
      } else if (join_.right_.rows == 1) {
        out.columns.push_back(right[c - left.size()].Repeat(0, out.rows));
      } else {
        out.columns.push_back(right[c - left.size()].Take(right_rows));
      }
    }
    return out;
  }

  Probe& join_;
  const JoinKind kind_;
  std::unique_ptr<Cursor> input_;
  Matcher matcher_;
  std::optional<Batch> left_;
  std::vector<uint8_t> matched_;  // For each row of `left_`.
  Vector mark_;
  size_t unmatched_at_ = 0;
};

std::unique_ptr<Cursor> Probe::Open() {
  ++readers_;
  return std::make_unique<Reader>(*this);
}

}  // namespace

SourcePtr MakeProbe(SourcePtr left, std::vector<Batch> right, const JoinSpec& spec,
                    const Context& context) {
  if (right.empty() && !KeepsUnmatchedLeft(spec.kind)) return MakeBatchSource({});
  return std::make_unique<Probe>(std::move(left), std::move(right), spec, context);
}

}  // namespace quern::internal
