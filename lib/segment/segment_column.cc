#include "segment/segment_column.h"

#include "segment/element_index.h"
#include "segment/encoding.h"
#include "sketch/theta.h"

namespace quern::internal {

SegmentColumn::SegmentColumn(const Segment& segment, ColumnFooter footer)
    : segment_(segment),
      footer_(std::move(footer)),
      has_nulls_(footer_.has_nulls()),
      blocks_(footer_.blocks.size()),
      element_indexes_(type().id() == TypeId::kList ? blocks_.size() : 0) {}

SegmentColumn::~SegmentColumn() {
  BlockCache& cache = segment_.cache_;
  cache.Forget(dictionary_);
  cache.Forget(block_index_);
  cache.Forget(first_sketch_);
  cache.Forget(last_sketch_);
  for (BlockSlots& slots : blocks_) {
    cache.Forget(slots.codes);
    cache.Forget(slots.index);
  }
  for (BlockCache::Slot& slot : element_indexes_) cache.Forget(slot);
}

size_t SegmentColumn::RowsOf(size_t block) const {
  return std::min<size_t>(kBlockRows, segment_.info().rows - block * kBlockRows);
}

Block SegmentColumn::ReadBlock(size_t block) const {
  BlockSlots& slots = blocks_[block];
  const auto load = [&] {
    const bool is_first = !std::exchange(slots.was_loaded, true);
    return LoadBlock(block, /*on_trial=*/is_first && !segment_.store_.is_remote());
  };
  return {segment_.cache_.Get(slots.codes, load), stats(block).width()};
}

std::shared_ptr<const Vector> SegmentColumn::ReadDictionary(const Context& context) const {
  return std::static_pointer_cast<const Vector>(
      segment_.cache_.Get(dictionary_, [&] { return LoadDictionary(context); }));
}

std::shared_ptr<const RowSet> SegmentColumn::ReadBlockIndex() const {
  if (footer_.block_index.size == 0) return nullptr;
  return std::static_pointer_cast<const RowSet>(
      segment_.cache_.Get(block_index_, [&] { return LoadBlockIndex(); }));
}

std::shared_ptr<const RowIndex> SegmentColumn::WantRowIndex(size_t block,
                                                            const simd::Kernels& kernels) const {
  constexpr uint8_t kWishesBeforeBuilding = 2;
  BlockCache& cache = segment_.cache_;
  BlockSlots& slots = blocks_[block];
  std::shared_ptr<const void> index = BlockCache::Peek(slots.index);
  if (index == nullptr && ++slots.index_wishes > kWishesBeforeBuilding && cache.is_roomy()) {
    slots.index_wishes = 0;
    const Block codes = ReadBlock(block);
    index = cache.Get(slots.index, [&] {
      auto built = std::make_shared<const RowIndex>(codes.codes(), RowsOf(block),
                                                    stats(block).top - stats(block).low + 1,
                                                    kernels, cache.slabs());
      return BlockCache::Loaded{built, built->bytes()};
    });
  }
  return std::static_pointer_cast<const RowIndex>(std::move(index));
}

bool SegmentColumn::WantElementIndexes() const {
  const auto is_built = [](BlockCache::Slot& slot) { return BlockCache::Peek(slot) != nullptr; };
  return elements_wanted_.exchange(true) &&
         (segment_.cache_.is_roomy() ||
          std::all_of(element_indexes_.begin(), element_indexes_.end(), is_built));
}

std::shared_ptr<const ElementIndex> SegmentColumn::ReadElementIndex(size_t block) const {
  std::shared_ptr<const void> index = BlockCache::Peek(element_indexes_[block]);
  if (index == nullptr) {
    const std::shared_ptr<const Vector> lists = ReadDictionary({});
    const Block codes = stats(block).is_constant()
                            ? Block{std::make_shared<std::array<uint8_t, kBlockRows>>(), 1}
                            : ReadBlock(block);
    index = segment_.cache_.Get(element_indexes_[block], [&] {
      auto built = std::make_shared<const ElementIndex>(*lists, stats(block).low, codes.codes(),
                                                        RowsOf(block));
      return BlockCache::Loaded{built, built->bytes()};
    });
  }
  return std::static_pointer_cast<const ElementIndex>(std::move(index));
}

std::shared_ptr<const ThetaSample> SegmentColumn::ReadSketch(End end) const {
  const size_t full_blocks = segment_.info().rows / kBlockRows;
  const size_t block = end == End::kFirst || full_blocks == 0 ? 0 : full_blocks - 1;
  BlockCache::Slot& slot = block == 0 ? first_sketch_ : last_sketch_;
  return std::static_pointer_cast<const ThetaSample>(
      segment_.cache_.Get(slot, [&] { return LoadSketch(block); }));
}

Vector SegmentColumn::ValuesOf(Vector numbers, bool may_have_nulls,
                               const simd::Kernels& kernels) const {
  const size_t size = numbers.size();
  const auto* from = numbers.values<int64_t>();
  Vector values =
      PhysicalOf(type()) == Physical::kInt ? numbers.As(type()) : Vector::Flat(type(), size);
  if (coding().kind == Coding::Kind::kScaled) {
    kernels.unscale(from, size, coding().divisor(), values.mutable_values<double>());
  } else if (coding().kind == Coding::Kind::kFloatBits) {
    std::transform(from, from + size, values.mutable_values<double>(), FromOrderedBits);
  } else if (PhysicalOf(type()) == Physical::kWide) {
    std::copy_n(from, size, values.mutable_values<Int128>());
  }
  if (may_have_nulls) {
    kernels.flag_equal(from, size, coding().NumberOf(coding().null_code), values.mutable_nulls());
  }
  return values;
}

WantedPiece SegmentColumn::WantBlock(size_t block) const {
  return {segment_.PieceOf(stats(block).extent), BlockCache::Holds(blocks_[block].codes)};
}

WantedPiece SegmentColumn::WantDictionary() const {
  return {segment_.PieceOf(footer_.dictionary), BlockCache::Holds(dictionary_)};
}

WantedPiece SegmentColumn::WantBlockIndex() const {
  return {segment_.PieceOf(footer_.block_index), BlockCache::Holds(block_index_)};
}

void SegmentColumn::Verify() const {
  if (coding().kind == Coding::Kind::kDictionary) LoadDictionary({});
  if (footer_.block_index.size > 0) LoadBlockIndex();
  for (size_t block = 0; block < block_count(); ++block) {
    if (!stats(block).is_constant()) LoadBlock(block, /*on_trial=*/true);
  }
}

BlockCache::Loaded SegmentColumn::LoadBlock(size_t block, bool on_trial) const {
  const BlockStats& block_stats = stats(block);
  const size_t rows = RowsOf(block);
  const size_t width = block_stats.width();
  const size_t bytes = CeilDiv(rows, 64) * 64 * width;
  const std::shared_ptr<void> memory =
      on_trial ? SlabAllocator::AllocateOnHeap(bytes) : segment_.cache_.slabs().Allocate(bytes);
  char* codes = static_cast<char*>(memory.get());
  segment_.Read(block_stats.extent, [&](ByteReader& in) {
    DecodeBlock(in, rows, width, block_stats.top - block_stats.low, codes);
  });
  std::fill(codes + rows * width, codes + bytes, 0);
  return {memory, on_trial ? bytes : SlabAllocator::Footprint(bytes), on_trial};
}

BlockCache::Loaded SegmentColumn::LoadDictionary(const Context& context) const {
  Vector values;
  if (coding().kind == Coding::Kind::kDictionary) {
    segment_.Read(footer_.dictionary, [&](ByteReader& in) {
      values = DecodeDictionary(in, type(), coding().null_code, has_nulls_, context);
    });
  } else {
    Vector numbers = Vector::Flat(TypeId::kBigInt, code_count());
    for (uint64_t code = 0; code < code_count(); ++code) {
      numbers.mutable_values<int64_t>()[code] = coding().NumberOf(code);
    }
    values = ValuesOf(std::move(numbers), has_nulls_, simd::KernelsFor(InstructionSet::kBaseline));
  }
  return {std::make_shared<const Vector>(values), sizeof(Vector) + values.Bytes()};
}

BlockCache::Loaded SegmentColumn::LoadBlockIndex() const {
  std::shared_ptr<const RowSet> index;
  segment_.Read(footer_.block_index,
                [&](ByteReader& in) { index = std::make_shared<const RowSet>(RowSet::Read(in)); });
  return {index, footer_.block_index.size};
}

BlockCache::Loaded SegmentColumn::LoadSketch(size_t block) const {
  Theta theta(/*lg_k=*/10);
  const auto add = [&, low = stats(block).low](uint64_t code) {
    theta.Add(DigestOfWord(coding().NumberOf(low + code)));
  };
  if (stats(block).is_constant()) {
    add(0);
  } else {
    const Block read = ReadBlock(block);
    simd::WithCodes(read.codes(),
                    [&](const auto* codes) { std::for_each_n(codes, RowsOf(block), add); });
  }
  const auto sample = std::make_shared<const ThetaSample>(theta.Sample());
  return {sample, sizeof(ThetaSample) + sample->hashes.capacity() * sizeof(uint64_t)};
}

}  // namespace quern::internal
