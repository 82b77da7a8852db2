#include "exec/window/ordering.h"

#include <algorithm>
#include <numeric>

#include "exec/aggregation/group_index.h"
#include "exec/runs.h"
#include "exec/sort/row_order.h"

namespace quern::internal {
namespace {

// The number of each row's partition.
struct PartitionNumbers {
  std::vector<uint32_t> of_row;
  size_t count = 0;
};

PartitionNumbers NumberPartitions(std::span<const Batch> batches, size_t rows,
                                  std::span<const SortKey> partition_by, bool in_key_order,
                                  const Context& context) {
  std::vector<Type> types;
  for (const SortKey& key : partition_by) types.push_back(batches[0].columns[key.column].type());
  GroupIndex index(types, context, KeyTable::Strings::kBorrowed);
  PartitionNumbers numbers;
  numbers.of_row.reserve(rows);
  std::vector<Vector> keys(types.size());
  for (const Batch& batch : batches) {
    context.CheckCancelled();
    for (size_t k = 0; k < keys.size(); ++k) keys[k] = batch.columns[partition_by[k].column];
    const Groups groups = index.Find(keys, batch.rows);
    if (groups.ids == nullptr) {
      numbers.of_row.insert(numbers.of_row.end(), batch.rows, groups.only);
    } else {
      numbers.of_row.insert(numbers.of_row.end(), groups.ids, groups.ids + batch.rows);
    }
  }
  numbers.count = index.size();
  if (!in_key_order || numbers.count == 1) return numbers;

  Batch distinct = {index.Keys(0, numbers.count), numbers.count};
  std::vector<SortKey> by_position;
  for (Vector& key : distinct.columns) {
    key = key.Flatten();
    by_position.push_back({by_position.size()});
  }
  std::vector<uint32_t> rank_of(numbers.count);
  for (uint32_t rank = 0; const uint32_t number : OrderRows(distinct, by_position, context)) {
    rank_of[number] = rank++;
  }
  for (uint32_t& number : numbers.of_row) number = rank_of[number];
  return numbers;
}

// A stable counting sort, which moves whole runs where the partitions come in runs.
WindowOrder GroupByPartition(const PartitionNumbers& numbers, InstructionSet instruction_set) {
  constexpr size_t kLeastRunRows = 8;
  const std::span<const uint32_t> of_row = numbers.of_row;
  std::vector<uint32_t> run_ends;
  const bool has_runs = FindLongRuns(of_row, kLeastRunRows, instruction_set, run_ends);
  const auto for_each_run = [&](auto visit) {
    for (uint32_t begin = 0; const uint32_t end : run_ends) visit(std::exchange(begin, end), end);
  };

  WindowOrder order = {.partition_starts = std::vector<uint32_t>(numbers.count + 1)};
  uint32_t* sizes = order.partition_starts.data() + 1;
  if (has_runs) {
    for_each_run([&](uint32_t begin, uint32_t end) { sizes[of_row[begin]] += end - begin; });
  } else {
    for (const uint32_t number : of_row) ++sizes[number];
  }
  std::partial_sum(sizes, sizes + numbers.count, sizes);
  if (std::ranges::is_sorted(of_row)) return order;

  std::vector<uint32_t> next = order.partition_starts;
  order.rows.resize(of_row.size());
  uint32_t* rows = order.rows.data();
  if (has_runs) {
    for_each_run([&](uint32_t begin, uint32_t end) {
      uint32_t* to = rows + std::exchange(next[of_row[begin]], next[of_row[begin]] + end - begin);
      std::iota(to, to + (end - begin), begin);
    });
  } else {
    for (uint32_t row = 0; row < of_row.size(); ++row) rows[next[of_row[row]]++] = row;
  }
  return order;
}

// How a partition's rows stand to the order that is wanted.
enum class Sortedness : uint8_t { kSorted, kReversed, kUnsorted };

class SortednessTest {
 public:
  SortednessTest(const Batch& keys, std::span<const SortKey> order_by, Rows rows)
      : keys_(keys), order_by_(order_by), rows_(rows) {}

  // kReversed is only for rows of which no two tie.
  Sortedness Of(RowRange range) const {
    const Vector& first = keys_.columns[order_by_[0].column];
    if (first.nulls() != nullptr)
      return Of(
          range, [](uint32_t, uint32_t) { return 0; }, 0);
    const int sign = order_by_[0].descending ? -1 : 1;
    return WithPhysical(first.type(), [&]<typename T>(T) {
      const auto compare = [sign, values = first.values<T>()](uint32_t a, uint32_t b) {
        return sign * std::clamp(Compare(values[a], values[b]), -1, 1);
      };
      return Of(range, compare, 1);
    });
  }

 private:
  // `compare` stands for the first `keys_compared` keys.
  template <typename Comparison>
  Sortedness Of(RowRange range, Comparison compare, size_t keys_compared) const {
    const std::span<const SortKey> other_keys = order_by_.subspan(keys_compared);
    const auto order_before = [&](uint32_t at) {
      const uint32_t a = rows_.empty() ? at - 1 : rows_[at - 1];
      const uint32_t b = rows_.empty() ? at : rows_[at];
      const int order = compare(a, b);
      return order != 0 || other_keys.empty() ? order
                                              : CompareByKeys(other_keys, keys_, a, keys_, b);
    };
    uint32_t at = range.begin + 1;
    while (at < range.end && order_before(at) <= 0) ++at;
    if (at == range.end) return Sortedness::kSorted;
    if (at > range.begin + 1) return Sortedness::kUnsorted;
    while (at < range.end && order_before(at) > 0) ++at;
    return at == range.end ? Sortedness::kReversed : Sortedness::kUnsorted;
  }

  const Batch& keys_;
  const std::span<const SortKey> order_by_;
  const Rows rows_;
};

}  // namespace

WindowOrder OrderForWindow(std::span<const Batch> batches, const Batch& order_keys,
                           const WindowSpec& spec, bool sorts_partitions, const Context& context) {
  const auto rows = static_cast<uint32_t>(order_keys.rows);
  WindowOrder order = {.partition_starts = {0, rows}};
  if (!spec.partition_by.empty()) {
    order = GroupByPartition(
        NumberPartitions(batches, rows, spec.partition_by, sorts_partitions, context),
        context.instruction_set);
  }
  if (spec.order_by.empty()) return order;

  std::vector<RowRange> reversed;
  std::vector<RowRange> unsorted;
  const SortednessTest test(order_keys, spec.order_by, order.rows);
  for (size_t p = 0; p + 1 < order.partition_starts.size(); ++p) {
    const RowRange range = {order.partition_starts[p], order.partition_starts[p + 1]};
    if (range.size() < 2) continue;
    const Sortedness sortedness = test.Of(range);
    if (sortedness == Sortedness::kReversed) reversed.push_back(range);
    if (sortedness == Sortedness::kUnsorted) unsorted.push_back(range);
  }
  if (order.rows.empty() && !(reversed.empty() && unsorted.empty())) {
    order.rows.resize(rows);
    std::iota(order.rows.begin(), order.rows.end(), 0);
  }
  for (const auto [begin, end] : reversed)
    std::reverse(&order.rows[begin], order.rows.data() + end);
  if (!unsorted.empty()) SortRanges(order_keys, spec.order_by, unsorted, order.rows, context);
  return order;
}

}  // namespace quern::internal
