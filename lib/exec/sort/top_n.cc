#include <algorithm>
#include <numeric>

#include "column/vector_builder.h"
#include "exec/limit.h"
#include "exec/scan/top_bound.h"
#include "exec/sort/row_order.h"
#include "exec/sort/sort.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// The first `count` of `rows`, whose last column has their pieces.
std::vector<uint32_t> OrderWithPieces(const Batch& rows, std::span<const SortKey> keys,
                                      const Context& context, size_t count) {
  std::vector<SortKey> all(keys.begin(), keys.end());
  all.push_back({rows.columns.size() - 1});
  return OrderRows(rows, all, context, count);
}

// The best rows that one cursor has given. Once it has enough, the last of them is a bound, and
// nearly every later row costs one comparison with its first key.
class LocalTopN {
 public:
  LocalTopN(std::span<const SortKey> keys, size_t count, TopBound* shared, const Context& context)
      : keys_(keys), count_(count), shared_(shared), context_(context), memory_(context.memory) {}

  void Consume(Batch batch) {
    AddPieceColumn(batch);
    if (bound_) {
      FindRowsBeforeBound(batch);
      if (before_.empty()) return;
      batch = batch.Take(before_);
    }
    rows_ += batch.rows;
    memory_.Resize(memory_.bytes() + FlatBytes(batch), "ORDER BY with LIMIT");
    batches_.push_back(std::move(batch));
    constexpr size_t kLeastSurplus = 64;
    if (rows_ >= 2 * count_ + kLeastSurplus) Trim();
  }

  std::vector<Batch>& batches() { return batches_; }

 private:
  void Trim() {
    const Batch all = Concatenate(std::exchange(batches_, {}));
    const std::vector<uint32_t> order = OrderWithPieces(all, keys_, context_, count_);
    Batch kept{.rows = rows_ = count_};
    for (const Vector& column : all.columns) {
      VectorBuilder copy(column.type());  // Lets go of the strings of the rows that lost.
      copy.Append(column, order);
      kept.columns.push_back(copy.Finish());
    }
    bound_ = kept.Slice(count_ - 1, 1);
    const Vector& last = bound_->columns[keys_[0].column];
    if (shared_ != nullptr && !last.IsNull(0)) shared_->Tighten(last.Get(0));
    memory_.Resize(FlatBytes(kept), "ORDER BY with LIMIT");
    batches_.push_back(std::move(kept));
  }

  void FindRowsBeforeBound(const Batch& batch) {
    before_.clear();
    FindContenders(batch.columns[keys_[0].column], *bound_);
    for (const SortKey& key : keys_) {
      if (undecided_.empty()) break;
      Decide(key, batch.columns[key.column], bound_->columns[key.column]);
    }
    // Of rows that tie, the one that is first in the input wins.
    Decide({batch.columns.size() - 1}, batch.columns.back(), bound_->columns.back());
    std::sort(before_.begin(), before_.end());
  }

  // Leaves undecided at least the rows whose first key is not after the bound's.
  void FindContenders(const Vector& column, const Batch& bound_row) {
    const Vector& bound = bound_row.columns[keys_[0].column];
    const size_t rows = column.size();
    undecided_.resize(rows);
    if (column.nulls() != nullptr || column.is_constant() || bound.IsNull(0)) {
      return std::iota(undecided_.begin(), undecided_.end(), 0);
    }
    if (column.is_dictionary() && PhysicalOf(column.type()) == Physical::kBytes &&
        RemembersLosersOf(column)) {
      return FindContendersByCode(column, bound.At<std::string_view>(0));
    }
    const Vector flat = column.Flatten();
    uint32_t* out = undecided_.data();
    WithPhysical(column.type(), [&]<typename T>(T) {
      const T* values = flat.values<T>();
      const T limit = bound.At<T>(0);
      const auto keep_unless = [&](auto loses) {
        for (uint32_t row = 0; row < rows; ++row) {
          if (!loses(values[row])) *out++ = row;
        }
      };
      if (keys_[0].descending) return keep_unless([&](T value) { return Less(value, limit); });
      keep_unless([&](T value) { return Less(limit, value); });
    });
    undecided_.resize(out - undecided_.data());
  }

  // Whether `has_lost_` is for this column's dictionary, which it is once enough rows have used
  // that.
  bool RemembersLosersOf(const Vector& column) {
    if (dictionary_ != column.dictionary()) {
      dictionary_ = column.dictionary();
      rows_with_dictionary_ = 0;
      has_lost_.clear();
    }
    rows_with_dictionary_ += column.size();
    if (rows_with_dictionary_ < dictionary_->size() / 64) return false;
    has_lost_.resize(dictionary_->size());
    return true;
  }

  // The bound only tightens, so a string that has lost once need never be compared again.
  void FindContendersByCode(const Vector& column, std::string_view limit) {
    const uint32_t* codes = column.codes();
    uint8_t* has_lost = has_lost_.data();
    size_t count = 0;
    for (uint32_t row = 0, rows = column.size(); row < rows; ++row) {
      undecided_[count] = row;
      count += has_lost[codes[row]] ^ 1;
    }
    undecided_.resize(count);
    std::erase_if(undecided_, [&, texts = column.values<std::string_view>()](uint32_t row) {
      const std::string_view text = texts[codes[row]];
      return (has_lost[codes[row]] = keys_[0].descending ? text < limit : limit < text) != 0;
    });
  }

  // Leaves undecided only the rows that tie on this key.
  void Decide(const SortKey& key, const Vector& column, const Vector& bound) {
    size_t ties = 0;
    WithPhysical(column.type(), [&]<typename T>(T) {
      const T* values = column.values<T>();
      const T limit = bound.At<T>(0);
      const uint8_t* nulls = column.nulls();
      const bool null_bound = bound.IsNull(0);
      for (const uint32_t row : undecided_) {
        const size_t index = column.Index(row);
        const int order = null_bound || (nulls != nullptr && nulls[index] != 0)
                              ? CompareByKey(key, column, row, bound, 0)
                          : key.descending ? Compare(limit, values[index])
                                           : Compare(values[index], limit);
        if (order < 0) before_.push_back(row);
        undecided_[ties] = row;
        ties += order == 0;
      }
    });
    undecided_.resize(ties);
  }

  const std::span<const SortKey> keys_;
  const size_t count_;
  TopBound* const shared_;
  const Context& context_;
  Reservation memory_;
  std::vector<Batch> batches_;  // Each with its piece as the last column.
  size_t rows_ = 0;
  std::optional<Batch> bound_;
  std::vector<uint32_t> undecided_;
  std::vector<uint32_t> before_;

  std::shared_ptr<const Vector> dictionary_;  // Of the first key, in the last batch.
  size_t rows_with_dictionary_ = 0;
  std::vector<uint8_t> has_lost_;  // By code.
};

class TopN final : public BlockingSource {
 public:
  TopN(SourcePtr input, std::vector<SortKey> keys, uint64_t count, std::shared_ptr<TopBound> bound)
      : input_(std::move(input)), keys_(std::move(keys)), count_(count), bound_(std::move(bound)) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    std::vector<std::unique_ptr<LocalTopN>> lanes(context.threads());
    Drain(*input_, context, [&](size_t lane, Batch batch) {
      if (lanes[lane] == nullptr)
        lanes[lane] = std::make_unique<LocalTopN>(keys_, count_, bound_.get(), context);
      lanes[lane]->Consume(std::move(batch));
    });
    input_ = nullptr;
    std::vector<Batch> batches;
    for (const std::unique_ptr<LocalTopN>& lane : lanes) {
      if (lane != nullptr) std::ranges::move(lane->batches(), std::back_inserter(batches));
    }
    if (batches.empty()) return MakeBatchSource({});
    Batch all = Concatenate(std::move(batches));
    const std::vector<uint32_t> order = OrderWithPieces(all, keys_, context, count_);
    all.columns.pop_back();
    return MakeBatchSource({all.Take(order)});
  }

  SourcePtr input_;
  std::vector<SortKey> keys_;
  const uint64_t count_;
  const std::shared_ptr<TopBound> bound_;
};

}  // namespace

SourcePtr MakeTopN(SourcePtr input, std::vector<SortKey> keys, uint64_t count,
                   std::shared_ptr<TopBound> bound) {
  if (count == 0 || count > kMostInTopN || keys.empty()) {
    return MakeLimit(MakeSort(std::move(input), std::move(keys)), count, 0);
  }
  return std::make_unique<TopN>(std::move(input), std::move(keys), count, std::move(bound));
}

}  // namespace quern::internal
