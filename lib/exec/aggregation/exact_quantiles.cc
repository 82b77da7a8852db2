#include "exec/aggregation/exact_quantiles.h"

#include <algorithm>
#include <cstring>

#include "base/slab_allocator.h"
#include "column/list.h"
#include "exec/aggregation/radix_select.h"
#include "exec/aggregation/value_chunks.h"
#include "function/quantile.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// Doubles are held as their OrderedBits. A group's values are some full chunks and one buffer. The
// exported state is the number of chunks, their numbers and the buffer's values, each as 64 bits.
class QuantileSelector final : public Accumulator {
 public:
  QuantileSelector(Type element, std::span<const Quantile> quantiles, ValueChunks& chunks,
                   const Context& context)
      : element_(element), quantiles_(quantiles), chunks_(chunks), context_(context) {}

  void Resize(size_t groups) override { groups_.resize(groups); }

  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector flat = args[0].Flatten();
    const int64_t* values = IsFloat(element_) ? BitsOf(flat) : flat.values<int64_t>();
    if (groups.ids == nullptr) return Append(groups_[groups.only], values, groups.rows);
    for (size_t row = 0; row < groups.rows; ++row) {
      Group& group = groups_[groups.ids[row]];
      if (group.size == group.capacity) [[unlikely]] {
        MakeRoom(group, 1);
      }
      group.values()[group.size++] = values[row];
    }
  }

  void Merge(Groups groups, const Vector& states) override {
    for (size_t row = 0; row < groups.rows; ++row) {
      ByteReader in(states.At<std::string_view>(row), "a partial result of a quantile");
      Group& group = groups_[groups[row]];
      for (auto chunks = in.Fixed<uint64_t>(); chunks > 0; --chunks) {
        group.chunks.push_back(in.Fixed<uint64_t>());
      }
      const std::string_view values = in.Raw(in.remaining());
      Append(group, values.data(), values.size() / sizeof(int64_t));
    }
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(TypeId::kBlob);
    ByteWriter out;
    for (const Group& group : std::span(groups_).subspan(first, count)) {
      if (group.size == 0 && group.chunks.empty()) {
        states.AddNull();
        continue;
      }
      out.bytes().clear();
      out.Fixed<uint64_t>(group.chunks.size());
      for (const uint32_t chunk : group.chunks) out.Fixed<uint64_t>(chunk);
      out.Raw({static_cast<const char*>(group.buffer.get()), group.size * sizeof(int64_t)});
      states.Add<std::string_view>(out.bytes());
    }
    return states.Finish();
  }

  Vector Finish(size_t first, size_t count) override {
    VectorBuilder lists(Type::List(element_));
    ListWriter list;
    for (Group& group : std::span(groups_).subspan(first, count)) {
      const size_t values = group.chunks.size() * ValueChunks::kValues + group.size;
      if (values == 0) {
        lists.AddNull();
        continue;
      }
      ListRanks(values);
      Select(group);
      list.Clear();
      IsFloat(element_) ? AddQuantiles(values, FromOrderedBits, list)
                        : AddQuantiles(
                              values, [](int64_t value) { return value; }, list);
      lists.Add(list.bytes());
    }
    return lists.Finish();
  }

  size_t Bytes() const override { return groups_.capacity() * sizeof(Group) + buffer_bytes_; }

 private:
  struct Group {
    int64_t* values() const { return static_cast<int64_t*>(buffer.get()); }

    std::shared_ptr<void> buffer;
    uint32_t size = 0;
    uint32_t capacity = 0;
    std::vector<uint32_t> chunks;
  };

  const int64_t* BitsOf(const Vector& floats) {
    bits_.resize(floats.size());
    simd::Transform(context_.instruction_set, floats.values<double>(), floats.size(), bits_.data(),
                    [](double value) { return OrderedBits(value + 0.0); });
    return bits_.data();
  }

  // `values` need not be aligned.
  void Append(Group& group, const void* values, size_t count) {
    for (const auto* from = static_cast<const char*>(values); count > 0;) {
      if (group.size == group.capacity) MakeRoom(group, count);
      const size_t taken = std::min<size_t>(count, group.capacity - group.size);
      std::memcpy(group.values() + group.size, from, taken * sizeof(int64_t));
      group.size += taken;
      from += taken * sizeof(int64_t);
      count -= taken;
    }
  }

  // Replaces a full buffer with a larger one or, if it is a whole chunk, with an empty one.
  void MakeRoom(Group& group, size_t wanted) {
    constexpr size_t kLeastCapacity = 8;
    const size_t capacity = std::clamp<size_t>(
        std::bit_ceil(std::max<size_t>(group.size + wanted, size_t{4} * group.size)),
        kLeastCapacity, ValueChunks::kValues);
    const size_t bytes = capacity * sizeof(int64_t);
    std::shared_ptr<void> buffer = context_.slabs != nullptr ? context_.slabs->Allocate(bytes)
                                                             : SlabAllocator::AllocateOnHeap(bytes);
    if (group.size == ValueChunks::kValues) {
      group.chunks.push_back(chunks_.Add(std::move(group.buffer), context_));
      group.size = 0;
    }
    std::copy_n(group.values(), group.size, static_cast<int64_t*>(buffer.get()));
    buffer_bytes_ += bytes - group.capacity * sizeof(int64_t);
    group.buffer = std::move(buffer);
    group.capacity = capacity;
  }

  // Sets `ranks_` to those that the quantiles of `count` values are made from.
  void ListRanks(size_t count) {
    ranks_.clear();
    for (const Quantile& quantile : quantiles_) {
      ExactQuantile(count, quantile.fraction, quantile.interpolates, [&](size_t rank) {
        ranks_.push_back({rank});
        return int64_t{0};
      });
    }
    std::ranges::sort(ranks_, {}, &RankedValue::rank);
  }

  void Select(Group& group) {
    const std::span<int64_t> buffered(group.values(), group.size);
    if (group.chunks.empty()) return SelectRanks(buffered, ranks_, context_);
    std::vector<ValueChunks::Chunk> chunks;
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    if (!buffered.empty()) {
      std::tie(least, greatest) =
          simd::ExtremesOf(context_.instruction_set, buffered.data(), buffered.size());
    }
    for (const uint32_t number : std::exchange(group.chunks, {})) {
      chunks.push_back(chunks_.Take(number));
      least = std::min(least, chunks.back().least);
      greatest = std::max(greatest, chunks.back().greatest);
    }
    const auto read = [&](size_t piece, IntegerPieces::Visit visit) {
      piece < chunks.size() ? chunks_.Read(chunks[piece], visit) : visit(buffered);
    };
    SelectRanks({chunks.size() + 1, read, least, greatest}, ranks_, context_);
  }

  template <typename Decode>
  void AddQuantiles(size_t count, Decode decode, ListWriter& list) const {
    for (const Quantile& quantile : quantiles_) {
      list.Add(ExactQuantile(count, quantile.fraction, quantile.interpolates, [&](size_t rank) {
        return decode(std::ranges::lower_bound(ranks_, rank, {}, &RankedValue::rank)->value);
      }));
    }
  }

  const Type element_;
  const std::span<const Quantile> quantiles_;
  ValueChunks& chunks_;
  const Context& context_;
  std::vector<Group> groups_;
  size_t buffer_bytes_ = 0;

  // Members, so that their capacity is reused.
  std::vector<int64_t> bits_;
  std::vector<RankedValue> ranks_;
};

}  // namespace

bool CanSelectQuantiles(const State& values) {
  if (values.name != "values" || values.merges) return false;
  const Physical physical = PhysicalOf(values.args[0]->type);
  return physical == Physical::kInt || physical == Physical::kFloat;
}

State MakeQuantileState(State values, std::vector<Quantile> quantiles) {
  StateKind kind = *values.kind;
  kind.make = [element = values.args[0]->type, quantiles = std::move(quantiles),
               chunks = std::make_shared<ValueChunks>()](const Context& context) {
    return std::make_unique<QuantileSelector>(element, quantiles, *chunks, context);
  };
  values.name = "quantiles";
  values.kind = std::make_shared<const StateKind>(std::move(kind));
  return values;
}

}  // namespace quern::internal
