#include "segment/segment_column.h"

#include "segment/block_reader.h"
#include "segment/element_index.h"
#include "segment/row_index.h"
#include "simd/vectorized.h"
#include "sketch/theta.h"

namespace quern::internal {

SegmentColumn::SegmentColumn(const SegmentFile& file, ColumnFooter footer)
    : file_(file),
      footer_(std::move(footer)),
      has_nulls_(footer_.has_nulls()),
      pages_(file, footer_.page_table),
      blocks_(footer_.blocks.size()),
      row_indexes_(blocks_.size()),
      element_indexes_(type().id() == TypeId::kList ? blocks_.size() : 0) {
  const bool indexes_chunks = coding().kind == Coding::Kind::kUnsortedDictionary;
  if (footer_.skip_index.buckets > 0) {
    const size_t parts =
        indexes_chunks ? footer_.dictionary.chunks.size()
                       : CeilDiv(file.info().rows, size_t{1} << footer_.skip_index.part_shift);
    skip_index_.emplace(footer_.skip_index, parts, pages_);
  }
  if (coding().has_dictionary()) {
    dictionary_.emplace(footer_, pages_, indexes_chunks && skip_index_ ? &*skip_index_ : nullptr);
  }
}

SegmentColumn::~SegmentColumn() {
  BlockCache& cache = file_.cache();
  cache.Forget(numbers_);
  cache.Forget(first_sketch_);
  cache.Forget(last_sketch_);
  for (auto* slots : {&blocks_, &row_indexes_, &element_indexes_}) {
    for (BlockCache::Slot& slot : *slots) cache.Forget(slot);
  }
}

size_t SegmentColumn::RowsOf(size_t block) const {
  return std::min<size_t>(kBlockRows, file_.info().rows - block * kBlockRows);
}

const SkipIndex* SegmentColumn::skip_index() const {
  return skip_index_ && coding().kind != Coding::Kind::kUnsortedDictionary ? &*skip_index_
                                                                           : nullptr;
}

std::shared_ptr<const Vector> SegmentColumn::ReadAllValues(const Context& context) const {
  if (dictionary_) return dictionary_->ReadAll(context);
  return std::static_pointer_cast<const Vector>(
      file_.cache().Get(numbers_, [this] { return LoadNumbers(); }));
}

void SegmentColumn::ForEachValue(const Context& context,
                                 absl::FunctionRef<bool(const Vector&)> visit) const {
  if (dictionary_) return dictionary_->ForEachPiece(context, visit);
  ForEachSlice(*ReadAllValues(context), context, visit);
}

Vector SegmentColumn::ValuesOf(Vector numbers, bool may_have_nulls,
                               InstructionSet instruction_set) const {
  const simd::Kernels& kernels = simd::KernelsFor(instruction_set);
  const size_t size = numbers.size();
  const auto* from = numbers.values<int64_t>();
  Vector values =
      PhysicalOf(type()) == Physical::kInt ? numbers.As(type()) : Vector::Flat(type(), size);
  if (coding().kind == Coding::Kind::kScaled) {
    kernels.unscale(from, size, coding().divisor(), values.mutable_values<double>());
  } else if (coding().kind == Coding::Kind::kFloatBits) {
    simd::Transform(instruction_set, from, size, values.mutable_values<double>(),
                    [](int64_t bits) { return FromOrderedBits(bits); });
  } else if (PhysicalOf(type()) == Physical::kWide) {
    std::copy_n(from, size, values.mutable_values<Int128>());
  }
  if (may_have_nulls) {
    kernels.flag_equal(from, size, coding().NumberOf(coding().null_code), values.mutable_nulls());
  }
  return values;
}

std::shared_ptr<const RowIndex> SegmentColumn::FindRowIndex(size_t block) const {
  return std::static_pointer_cast<const RowIndex>(file_.cache().Find(row_indexes_[block]));
}

void SegmentColumn::WantRowIndex(size_t block, BlockReader& blocks) const {
  BlockCache& cache = file_.cache();
  if (stats(block).span() >= RowIndex::kMostCodes || !cache.is_roomy()) return;
  const size_t code_count = stats(block).span() + 1;
  const size_t bytes = RowIndex::BytesFor(RowsOf(block), code_count);
  if (!cache.ShouldAdmit(row_indexes_[block], /*cost=*/bytes, bytes)) return;
  const simd::Codes codes = blocks.Unpack(*this, block);
  cache.Get(row_indexes_[block], [&] {
    return BlockCache::Loaded{
        std::make_shared<const RowIndex>(codes, RowsOf(block), code_count, cache.slabs()), bytes};
  });
}

bool SegmentColumn::WantElementIndexes() const {
  return dictionary_ && dictionary_->fits_in_memory() && elements_wanted_.exchange(true) &&
         (file_.cache().is_roomy() || std::ranges::all_of(element_indexes_, BlockCache::Holds));
}

std::shared_ptr<const ElementIndex> SegmentColumn::ReadElementIndex(size_t block,
                                                                    BlockReader& blocks) const {
  std::shared_ptr<const void> index = file_.cache().Find(element_indexes_[block]);
  if (index == nullptr) {
    const std::shared_ptr<const Vector> lists = ReadAllValues({});
    const simd::Codes codes = blocks.Unpack(*this, block);
    index = file_.cache().Get(element_indexes_[block], [&] {
      auto built =
          std::make_shared<const ElementIndex>(*lists, stats(block).low, codes, RowsOf(block));
      return BlockCache::Loaded{built, built->bytes()};
    });
  }
  return std::static_pointer_cast<const ElementIndex>(std::move(index));
}

std::shared_ptr<const ThetaSample> SegmentColumn::ReadSketch(End end) const {
  const size_t full_blocks = file_.info().rows / kBlockRows;
  const size_t block = end == End::kFirst || full_blocks == 0 ? 0 : full_blocks - 1;
  BlockCache::Slot& slot = block == 0 ? first_sketch_ : last_sketch_;
  return std::static_pointer_cast<const ThetaSample>(
      file_.cache().Get(slot, [&] { return LoadSketch(block); }));
}

size_t SegmentColumn::BytesOf(size_t block) const {
  const int bits = stats(block).bits();
  // Only the kernels for codes in sequence read past the end.
  const bool needs_slack = bits > simd::kMostInterleavedBits;
  return simd::PackedBytes(RowsOf(block), bits) + (needs_slack ? simd::kPackedSlack : 0);
}

void SegmentColumn::LoadPages(size_t block, PageSet pages, InstructionSet instruction_set,
                              char* out) const {
  const BlockStats& of_block = stats(block);
  const Extent& extent = of_block.extent;
  const size_t rows = RowsOf(block);
  const bool is_packed = of_block.encoding == Encoding::kPacked;
  if (is_packed) {
    pages_.Read(extent, pages, out);
  } else {
    const std::shared_ptr<char> stored =
        file_.cache().BorrowBuffer(extent.size + simd::kPackedSlack);
    pages_.Read(extent, pages, stored.get());
    const BlockFormat format = {coding(), of_block.low, of_block.span(), of_block.width(),
                                instruction_set};
    pages_.Parse(extent, pages, stored.get(), [&](size_t page, ByteReader& in) {
      const size_t first = page << of_block.page_shift;
      DecodePage(of_block.encoding, in, std::min(rows - first, size_t{1} << of_block.page_shift),
                 format, out + first * format.width);
    });
  }
  std::fill(out + (is_packed ? extent.size : rows * of_block.width()), out + BytesOf(block), 0);
}

void SegmentColumn::Verify() const {
  pages_.VerifyTable();
  if (dictionary_) dictionary_->Verify();
  if (skip_index_) skip_index_->Verify();
  const simd::Kernels& kernels = simd::KernelsFor(BestInstructionSet());
  for (size_t block = 0; block < block_count(); ++block) {
    const BlockStats& of_block = stats(block);
    if (of_block.is_constant()) continue;
    pages_.Verify(of_block.extent);
    const std::shared_ptr<char> codes = file_.cache().BorrowBuffer(BytesOf(block));
    LoadPages(block, of_block.extent.all_pages(), BestInstructionSet(), codes.get());
    const size_t groups = CeilDiv(RowsOf(block), simd::kGroupRows);
    std::vector<uint64_t> in_range(groups * simd::kGroupRows / 64);
    kernels.packing->mask_range({codes.get(), of_block.bits()}, groups, 0, of_block.span(),
                                in_range.data());
    ByteReader({}, file_.description())
        .Expect(kernels.count_bits(in_range.data(), in_range.size()) == groups * simd::kGroupRows,
                "a code is out of range");
  }
}

BlockCache::Loaded SegmentColumn::LoadNumbers() const {
  Vector numbers = Vector::Flat(TypeId::kBigInt, code_count());
  for (uint64_t code = 0; code < code_count(); ++code) {
    numbers.mutable_values<int64_t>()[code] = coding().NumberOf(code);
  }
  const Vector values = ValuesOf(std::move(numbers), has_nulls_, InstructionSet::kBaseline);
  return {std::make_shared<const Vector>(values), sizeof(Vector) + values.Bytes()};
}

BlockCache::Loaded SegmentColumn::LoadSketch(size_t block) const {
  Theta theta(/*lg_k=*/10);
  BlockReader blocks(BestInstructionSet());
  simd::WithCodes(blocks.Unpack(*this, block), [&, low = stats(block).low](const auto* codes) {
    for (const uint64_t code : std::span(codes, RowsOf(block))) {
      theta.Add(DigestOfWord(coding().NumberOf(low + code)));
    }
  });
  const auto sample = std::make_shared<const ThetaSample>(theta.Sample());
  return {sample, sizeof(ThetaSample) + sample->hashes.capacity() * sizeof(uint64_t)};
}

}  // namespace quern::internal
