#include "exec/window/in_memory.h"

#include <algorithm>

#include "exec/stream.h"
#include "exec/window/frame_states.h"
#include "exec/window/functions.h"
#include "exec/window/ordering.h"

namespace quern::internal {
namespace {

// Whether the window's order or calls read each column of the input.
std::vector<bool> ColumnsReadBy(const WindowSpec& spec, size_t columns) {
  std::vector<bool> is_read(columns);
  const auto note = [&](const ExprPtr& expr) {
    for (const ColumnId column : ColumnsOf(*expr)) is_read[column] = true;
    return expr;
  };
  for (const SortKey& key : spec.order_by) is_read[key.column] = true;
  for (const WindowCall& call : spec.calls) {
    std::ranges::for_each(call.args, note);
    if (call.state) RewriteState(*call.state, note);
  }
  return is_read;
}

// The wanted columns of all batches, flat. The others are left as constants, which cost nothing.
Batch ConcatenateWanted(std::span<const Batch> batches, const std::vector<bool>& is_wanted) {
  std::vector<Batch> parts;
  parts.reserve(batches.size());
  for (const Batch& batch : batches) {
    Batch& part = parts.emplace_back(Batch{.rows = batch.rows});
    for (size_t c = 0; c < is_wanted.size(); ++c) {
      if (is_wanted[c]) part.columns.push_back(batch.columns[c]);
    }
  }
  Batch all = Concatenate(std::move(parts));
  for (size_t c = 0; c < is_wanted.size(); ++c) {
    if (is_wanted[c]) continue;
    all.columns.insert(all.columns.begin() + static_cast<ptrdiff_t>(c),
                       batches[0].columns[c].Repeat(0, all.rows));
  }
  return all;
}

WindowRows SortedRows(Batch rows, WindowOrder& order, const WindowSpec& spec) {
  return {order.rows.empty() ? std::move(rows) : rows.Take(order.rows),
          std::move(order.partition_starts), spec.order_by};
}

// Sorts all columns. States may be large, so they are made a batch at a time.
class SortedWindow final : public Cursor {
 public:
  SortedWindow(WindowRows rows, const WindowSpec& spec, const Context& context)
      : rows_(std::move(rows)) {
    for (const WindowCall& call : spec.calls) {
      Column& column = columns_.emplace_back();
      if (HasLargeStates(call)) {
        column.states = std::make_unique<FrameStates>(call, rows_, context);
      } else {
        column.values = ComputeWindowCall(call, rows_, context);
      }
    }
  }

  std::optional<Batch> Next() override {
    size_t count = std::min(kBatchRows, rows_.batch.rows - at_);
    if (count == 0) return std::nullopt;
    for (const Column& column : columns_) {
      if (column.states != nullptr) count = column.states->RowsThatFit(at_, count);
    }
    Batch out = rows_.batch.Slice(at_, count);
    for (Column& column : columns_) {
      out.columns.push_back(column.states != nullptr ? column.states->Compute(at_, count)
                                                     : column.values.Slice(at_, count));
    }
    at_ += count;
    return out;
  }

 private:
  struct Column {
    Vector values;
    std::unique_ptr<FrameStates> states;
  };

  const WindowRows rows_;
  std::vector<Column> columns_;
  size_t at_ = 0;
};

// Gives the input's batches as they came, with their dictionaries, and adds the calls' values.
class InPlaceWindow final : public Cursor {
 public:
  InPlaceWindow(std::vector<Batch> batches, const WindowSpec& spec, const Context& context)
      : batches_(std::move(batches)) {
    Batch read = ConcatenateWanted(batches_, ColumnsReadBy(spec, batches_[0].columns.size()));
    WindowOrder order = OrderForWindow(batches_, read, spec, /*sorts_partitions=*/false, context);
    const WindowRows rows = SortedRows(std::move(read), order, spec);
    for (const WindowCall& call : spec.calls) {
      values_.push_back(ComputeWindowCall(call, rows, context));
    }
    place_of_row_.resize(order.rows.size());
    for (uint32_t place = 0; place < order.rows.size(); ++place) {
      place_of_row_[order.rows[place]] = place;
    }
  }

  std::optional<Batch> Next() override {
    if (next_ == batches_.size()) return std::nullopt;
    Batch out = std::move(batches_[next_++]);
    for (const Vector& values : values_) {
      out.columns.push_back(place_of_row_.empty()
                                ? values.Slice(at_, out.rows)
                                : values.Take(Rows(place_of_row_).subspan(at_, out.rows)));
    }
    at_ += out.rows;
    return out;
  }

 private:
  std::vector<Batch> batches_;
  std::vector<Vector> values_;          // For each call, in the window's order.
  std::vector<uint32_t> place_of_row_;  // In that order. Empty if no row has moved.
  size_t next_ = 0;
  size_t at_ = 0;
};

}  // namespace

size_t WindowBytesOf(const Batch& batch, const WindowSpec& spec) {
  constexpr size_t kBytesPerRowAndCall = 32;
  return 2 * FlatBytes(batch) + batch.rows * (1 + spec.calls.size()) * kBytesPerRowAndCall;
}

std::unique_ptr<Cursor> ComputeWindow(std::vector<Batch> batches, const WindowSpec& spec,
                                      WindowOutput output, const Context& context) {
  if (output == WindowOutput::kAnyOrder && std::ranges::none_of(spec.calls, HasLargeStates)) {
    return std::make_unique<InPlaceWindow>(std::move(batches), spec, context);
  }
  std::vector<Batch> all;
  all.push_back(Concatenate(std::move(batches), context));
  WindowOrder order = OrderForWindow(all, all[0], spec, output == WindowOutput::kSorted, context);
  return std::make_unique<SortedWindow>(SortedRows(std::move(all[0]), order, spec), spec, context);
}

}  // namespace quern::internal
