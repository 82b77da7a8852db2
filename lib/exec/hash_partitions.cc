#include "exec/hash_partitions.h"

#include <algorithm>
#include <numeric>

namespace quern::internal {
namespace {

// Moves the rows of some batches to their places in one batch.
class Scatterer {
 public:
  Scatterer(Rows places, SlabAllocator* slabs) : places_(places), slabs_(slabs) {}

  // `pieces` are one column of each part.
  Vector Column(std::span<const Vector* const> pieces) {
    const std::shared_ptr<const Vector>& dictionary = pieces[0]->dictionary();
    const auto shares_it = [&](const Vector* piece) { return piece->dictionary() == dictionary; };
    // Codes are smaller than strings, but a lookup in a large dictionary would miss the cache.
    if (dictionary != nullptr && PhysicalOf(dictionary->type()) == Physical::kBytes &&
        dictionary->size() <= places_.size() &&
        std::all_of(pieces.begin(), pieces.end(), shares_it)) {
      Vector out = Vector::Dictionary(dictionary, places_.size());
      size_t first = 0;
      for (const Vector* piece : pieces)
        first = Move(piece->codes(), piece->size(), first, out.mutable_codes());
      return out;
    }
    Vector out = Allocate(pieces[0]->type());
    size_t first = 0;
    for (const Vector* piece : pieces) {
      const Vector flat = piece->Flatten();
      if (flat.nulls() != nullptr) Move(flat.nulls(), flat.size(), first, out.mutable_nulls());
      if (PhysicalOf(flat.type()) == Physical::kBytes) out.Retain(flat);
      first = WithPhysical(flat.type(), [&]<typename T>(T) {
        return Move(flat.values<T>(), flat.size(), first, out.mutable_values<T>());
      });
    }
    return out;
  }

  Vector Hashes(std::span<const uint64_t> hashes) {
    Vector out = Allocate(TypeId::kBigInt);
    Move(hashes.data(), hashes.size(), 0, out.mutable_values<uint64_t>());
    return out;
  }

 private:
  Vector Allocate(Type type) {
    if (slabs_ == nullptr) return Vector::Flat(type, places_.size());
    return Vector::Adopt(type, places_.size(), slabs_->Allocate(places_.size() * WidthOf(type)),
                         nullptr, nullptr);
  }

  // Returns the number of the next row.
  template <typename T>
  size_t Move(const T* __restrict from, size_t count, size_t first, T* __restrict to) const {
    const uint32_t* places = places_.data() + first;
    for (size_t i = 0; i < count; ++i) to[places[i]] = from[i];
    return first + count;
  }

  Rows places_;
  SlabAllocator* slabs_;
};

}  // namespace

HashPartitions::HashPartitions(std::span<const Batch> parts, std::span<const uint64_t> hashes,
                               bool keeps_hashes, SlabAllocator* slabs)
    : rows_{.rows = hashes.size()} {
  for (const uint64_t hash : hashes) ++starts_[1 + (hash >> 56)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::array<uint32_t, kCount + 1> next = starts_;
  std::vector<uint32_t> places(rows_.rows);
  for (size_t row = 0; row < rows_.rows; ++row) places[row] = next[hashes[row] >> 56]++;

  Scatterer scatter(places, slabs);
  std::vector<const Vector*> pieces(parts.size());
  for (size_t c = 0; c < parts[0].columns.size(); ++c) {
    for (size_t p = 0; p < parts.size(); ++p) pieces[p] = &parts[p].columns[c];
    rows_.columns.push_back(scatter.Column(pieces));
  }
  if (keeps_hashes) rows_.columns.push_back(scatter.Hashes(hashes));
  bytes_ = rows_.Bytes();
}

void HashPartitions::Spill(SpillFile& file) {
  if (file_ != nullptr) return;
  constexpr size_t kPartitionsPerWrite = 16;
  spilled_.reserve(kCount);
  std::vector<Batch> pending;
  for (size_t p = 0; p < kCount; ++p) {
    pending.push_back(rows_.Slice(starts_[p], starts_[p + 1] - starts_[p]));
    if (pending.size() < kPartitionsPerWrite) continue;
    std::ranges::copy(file.Write(pending), std::back_inserter(spilled_));
    pending.clear();
  }
  file_ = &file;
  rows_ = {};
  bytes_ = kCount * sizeof(SpilledBatch);
}

void HashPartitions::Read(size_t from, size_t to, absl::FunctionRef<void(Batch)> visit) const {
  if (file_ != nullptr) {
    for (size_t p = from; p < to; ++p) {
      if (starts_[p] < starts_[p + 1]) visit(file_->Read(spilled_[p]));
    }
    return;
  }
  for (size_t first = starts_[from]; first < starts_[to]; first += kBatchRows) {
    visit(rows_.Slice(first, std::min<size_t>(kBatchRows, starts_[to] - first)));
  }
}

void HashPartitions::Prefetch(size_t from, size_t to) const {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kMostRows = 512;
  const size_t rows = std::min<size_t>(starts_[to] - starts_[from], kMostRows);
  for (const Vector& column : rows_.columns) {
    const size_t width = column.is_flat() ? WidthOf(column.type()) : sizeof(uint32_t);
    const char* bytes =
        column.is_flat() ? column.values<char>() : reinterpret_cast<const char*>(column.codes());
    for (size_t at = 0; at < rows * width; at += kLineBytes) {
      __builtin_prefetch(bytes + starts_[from] * width + at);
    }
  }
}

}  // namespace quern::internal
