// The bounds of the ranges come from block statistics alone. They need only be roughly even: each
// smaller scan tests its range as a condition, so any bounds give the right rows.
#include "exec/scan/key_ranges.h"

#include <algorithm>
#include <numeric>

#include "exec/sort/row_order.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// A range of this many rows is worked on within the processor's cache.
constexpr size_t kRowsPerKeyRange = 1 << 16;
constexpr size_t kLeastRowsForKeyRanges = 4 * kRowsPerKeyRange;
constexpr size_t kMostKeyRanges = 4096;
// Opening a segment for a range costs about as much as reading this many rows.
constexpr size_t kRowsPerSegmentVisit = 8192;

bool IsSortedBy(const Segment& segment, ColumnId id) {
  const std::vector<ColumnId>& sort_key = segment.info().sort_key;
  return !sort_key.empty() && sort_key[0] == id;
}

// Whether the segment has the column in today's type, with codes that order as its values do.
bool HasOrderedCodes(const Segment& segment, const StoredColumn& stored) {
  const SegmentColumn* column = segment.FindColumn(stored.id);
  if (column == nullptr || column->type() != stored.type) return false;
  const Coding::Kind kind = column->coding().kind;
  return kind == Coding::Kind::kInteger ||
         (kind == Coding::Kind::kDictionary && IsSortedBy(segment, stored.id));
}

// An upper bound on the groups that one segment has, with a guess for computed keys.
double MostGroupsOf(const Segment& segment, const ScanSpec& spec, std::span<const size_t> keys) {
  constexpr double kValuesOfComputedKey = 32;
  double groups = 1;
  for (const size_t key : keys) {
    const Expr& expr = *spec.outputs[key];
    const SegmentColumn* column = expr.is_column() ? segment.FindColumn(expr.column) : nullptr;
    // Long strings are grouped faster by their codes, a whole segment at a time.
    if (column != nullptr && column->coding().kind == Coding::Kind::kUnsortedDictionary) return 0;
    groups *= column != nullptr ? static_cast<double>(column->code_count()) : kValuesOfComputedKey;
  }
  return groups;
}

// The operator above a range runs on one thread, and so takes memory as if it ran alone. Ranges
// must be small enough for one on each thread to fit, as well as for all threads to have work.
size_t MostRowsInKeyRange(size_t rows, const Context& context) {
  constexpr size_t kRoughBytesPerRow = 128;
  const size_t threads = context.threads();
  const size_t most = rows / std::max<size_t>(threads, 2);
  if (context.memory == nullptr || threads == 1) return most;
  return std::min(most, context.memory->limit() / 2 / threads / kRoughBytesPerRow);
}

// Values spread evenly between the least and the greatest of each block that will be read.
class KeySample {
 public:
  KeySample(std::deque<SegmentWork>& work, ColumnId id, const Context& context) {
    std::vector<Batch> parts;
    for (SegmentWork& each : work) {
      const SegmentColumn& column = *each.segment().FindColumn(id);
      const SegmentFilter& filter = each.MakeFilter(context);
      std::vector<uint64_t> codes;
      for (size_t i = 0; i < filter.size(); ++i) {
        AddBlock(column, filter.RangeOf(i), IsSortedBy(each.segment(), id), codes);
      }
      if (codes.empty()) continue;
      sorted_segments_ += IsSortedBy(each.segment(), id) ? 1 : 0;
      parts.push_back({{ValuesOfCodes(column, codes, context)}, codes.size()});
    }
    if (parts.empty()) return;
    values_ = Concatenate(std::move(parts));
    order_ = OrderRows(values_, {{SortKey{0}}}, context);
  }

  // The values at which the second and later ranges start.
  std::optional<Vector> ChooseBounds(size_t rows, size_t most_in_range) const {
    // A block that is not sorted by the key is tested anew for each range that it meets.
    constexpr size_t kMostTestsPerRow = 4;
    const size_t least = std::max(
        {kRowsPerKeyRange, rows / kMostKeyRanges, sorted_segments_ * kRowsPerSegmentVisit});
    for (size_t target = least; target <= 8 * least; target *= 2) {
      const Cut cut = CutEvery(target);
      if (cut.starts.empty() || cut.largest > most_in_range) break;
      if (cut.tested_rows <= kMostTestsPerRow * rows) return values_.columns[0].Take(cut.starts);
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kRowsPerValue = 4096;

  // A block whose segment is not sorted by the key, and its first and last value in the sample.
  struct UnsortedBlock {
    size_t first;
    size_t last;
    size_t rows;
  };

  struct Cut {
    std::vector<uint32_t> starts;  // Positions in the sample.
    size_t largest = 0;            // The rows of the largest range.
    size_t tested_rows = 0;
  };

  void AddBlock(const SegmentColumn& column, BlockRange range, bool is_sorted,
                std::vector<uint64_t>& codes) {
    const BlockStats& stats = column.stats(range.block);
    if (stats.low == column.coding().null_code) return;
    const size_t steps = CeilDiv(range.rows(), kRowsPerValue);
    if (!is_sorted) unsorted_.push_back({weights_.size(), weights_.size() + steps, range.rows()});
    for (size_t step = 0; step <= steps; ++step) {
      codes.push_back(stats.low +
                      static_cast<uint64_t>(UInt128{stats.high - stats.low} * step / steps));
      weights_.push_back(range.rows() / (steps + 1));
    }
  }

  static Vector ValuesOfCodes(const SegmentColumn& column, std::span<const uint64_t> codes,
                              const Context& context) {
    if (const Dictionary* dictionary = column.dictionary()) {
      return dictionary->Take(std::vector<uint32_t>(codes.begin(), codes.end()), context);
    }
    Vector numbers = Vector::Flat(TypeId::kBigInt, codes.size());
    std::ranges::transform(codes, numbers.mutable_values<int64_t>(),
                           [&](uint64_t code) { return column.coding().NumberOf(code); });
    return column.ValuesOf(std::move(numbers), /*may_have_nulls=*/false, context.instruction_set);
  }

  Cut CutEvery(size_t target_rows) const {
    Cut cut;
    std::vector<size_t> range_of(order_.size());
    size_t rows = 0;
    for (size_t i = 0; i < order_.size(); ++i) {
      const Vector& values = values_.columns[0];
      if (rows >= target_rows && CompareRows(values, order_[i - 1], values, order_[i]) != 0) {
        cut.starts.push_back(order_[i]);
        rows = 0;
      }
      rows += weights_[order_[i]];
      cut.largest = std::max(cut.largest, rows);
      range_of[order_[i]] = cut.starts.size();
    }
    for (const UnsortedBlock& block : unsorted_) {
      cut.tested_rows += block.rows * (1 + range_of[block.last] - range_of[block.first]);
    }
    return cut;
  }

  Batch values_;
  std::vector<size_t> weights_;  // The rows that each value stands for.
  std::vector<uint32_t> order_;
  std::vector<UnsortedBlock> unsorted_;
  size_t sorted_segments_ = 0;
};

// The scan of each range. NULL belongs to the last.
class KeyRangeScans {
 public:
  KeyRangeScans(const ScanSpec& spec, const StoredColumn& column, Vector bounds,
                const Context& context)
      : spec_(spec), key_(MakeColumn(column.id, column.type)), bounds_(std::move(bounds)) {
    spec_.counts = nullptr;
    if (!spec_.tail.empty()) DivideTail(std::exchange(spec_.tail, {}), context);
  }

  size_t size() const { return bounds_.size() + 1; }

  SourcePtr Open(size_t range) const {
    const auto compare = [&](std::string_view name, size_t bound) {
      return MakeCall(name, {key_, MakeConstant(bounds_.Get(bound))});
    };
    ScanSpec spec = spec_;
    if (range == bounds_.size()) {
      spec.conditions.push_back(
          MakeCall("or", {compare(">=", range - 1), MakeCall("is_null", {key_})}));
    } else {
      if (range > 0) spec.conditions.push_back(compare(">=", range - 1));
      spec.conditions.push_back(compare("<", range));
    }
    if (!tail_rows_.empty() && !tail_rows_[range].empty()) {
      spec.tail = {tail_.Take(tail_rows_[range])};
    }
    return MakeScan(std::move(spec));
  }

 private:
  // Done once, since each range would otherwise test the whole tail.
  void DivideTail(std::vector<Batch> tail, const Context& context) {
    tail_ = Concatenate(std::move(tail));
    const auto position =
        std::ranges::find(spec_.columns, key_->column, &StoredColumn::id) - spec_.columns.begin();
    const Vector& keys = tail_.columns[position];
    std::vector<uint32_t> range_of(tail_.rows);
    context.ForEach(CeilDiv(tail_.rows, kBatchRows), [&](size_t batch) {
      WithPhysical(keys.type(), [&]<typename T>(T) {
        const std::span bounds(bounds_.values<T>(), bounds_.size());
        const size_t end = std::min(tail_.rows, (batch + 1) * kBatchRows);
        for (size_t row = batch * kBatchRows; row < end; ++row) {
          range_of[row] = keys.IsNull(row)
                              ? bounds.size()
                              : std::ranges::upper_bound(bounds, keys.At<T>(row)) - bounds.begin();
        }
      });
    });
    tail_rows_.resize(size());
    for (uint32_t row = 0; row < tail_.rows; ++row) tail_rows_[range_of[row]].push_back(row);
  }

  ScanSpec spec_;  // Without the tail.
  const ExprPtr key_;
  const Vector bounds_;
  Batch tail_;
  std::vector<std::vector<uint32_t>> tail_rows_;  // Of each range.
};

// The tail's row ids count its rows in order, which dividing it would change.
bool ReadsRowIds(const ScanSpec& spec) {
  const auto reads = [](const ExprPtr& expr) {
    return std::ranges::count(ColumnsOf(*expr), kRowIdColumn) > 0;
  };
  return std::ranges::any_of(spec.outputs, reads) || std::ranges::any_of(spec.conditions, reads);
}

bool IsWorthPartitioning(const ScanSpec& spec, const std::deque<SegmentWork>& work,
                         const PartitionRequest& request) {
  constexpr double kMostGroupsInArray = 1 << 17;
  size_t rows = 0;
  for (const SegmentWork& each : work) rows += each.segment().info().rows;
  if (rows < kLeastRowsForKeyRanges) return false;
  const Segment& largest = std::ranges::max_element(work, {}, [](const SegmentWork& each) {
                             return each.segment().info().rows;
                           })->segment();
  // A remote store is read ahead in large requests, which ranges would cut into small ones.
  if (largest.store().is_remote()) return false;
  if (spec.ends && LeavesFewRows(*spec.ends, largest)) return false;
  const double few_groups = request.keys.size() == 1 ? kMostGroupsInArray : 8 * kMostGroupsInArray;
  if (request.only_many_groups && MostGroupsOf(largest, spec, request.keys) <= few_groups) {
    return false;
  }
  return true;
}

}  // namespace

std::optional<Partitions> PartitionByKeyRanges(const ScanSpec& spec, std::deque<SegmentWork>& work,
                                               const PartitionRequest& request,
                                               const Context& context) {
  if (!IsWorthPartitioning(spec, work, request)) return std::nullopt;
  for (const size_t key : request.keys) {
    const Expr& output = *spec.outputs[key];
    if (!output.is_column() || output.type == TypeId::kInterval || IsFloat(output.type)) continue;
    const StoredColumn column = FindStored(spec.columns, output.column);
    const auto is_ordered = [&](const SegmentWork& w) {
      return HasOrderedCodes(w.segment(), column);
    };
    if (!std::ranges::all_of(work, is_ordered)) continue;

    size_t rows = 0;
    for (SegmentWork& each : work) rows += each.Estimate(context);
    if (rows < kLeastRowsForKeyRanges || ReadsRowIds(spec)) return std::nullopt;
    std::optional<Vector> bounds =
        KeySample(work, column.id, context).ChooseBounds(rows, MostRowsInKeyRange(rows, context));
    if (!bounds) continue;

    for (SegmentWork& each : work) each.CountAsRead(each.MakeFilter(context));
    const auto scans = std::make_shared<KeyRangeScans>(spec, column, *std::move(bounds), context);
    return Partitions{scans->size(), [scans](size_t range) { return scans->Open(range); }};
  }
  return std::nullopt;
}

}  // namespace quern::internal
