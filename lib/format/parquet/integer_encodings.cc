#include "format/parquet/integer_encodings.h"

#include <algorithm>
#include <array>

namespace quern::internal::parquet {
namespace {

// Eight numbers of any width end on a whole byte.
constexpr size_t kPackedGroup = 8;

// One load reaches a number of up to this many bits, wherever in a byte it starts.
constexpr int kMostBitsInOneLoad = 57;

[[gnu::always_inline]] inline uint64_t LoadBits(const char* packed, size_t first_bit, int bits) {
  return LoadUnaligned<uint64_t>(packed + first_bit / 8) >> first_bit % 8 &
         ((uint64_t{1} << bits) - 1);
}

// With a constant width, every offset and shift within a group is a constant too.
template <typename T, int kBits>
void UnpackGroups(const char* __restrict packed, size_t groups, T* __restrict out) {
  for (; groups > 0; --groups, packed += kBits, out += kPackedGroup) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kPackedGroup; ++i) out[i] = LoadBits(packed, i * kBits, kBits);
  }
}

template <typename T, int... kBits>
constexpr auto GroupUnpackers(std::integer_sequence<int, kBits...> /*widths*/) {
  return std::array{&UnpackGroups<T, kBits>...};
}

template <typename T>
void Unpack(const char* packed, int bits, size_t first, size_t count, T* out) {
  static constexpr auto kUnpackers =
      GroupUnpackers<T>(std::make_integer_sequence<int, 8 * sizeof(T) + 1>());
  const size_t end = first + count;
  for (; first < end && first % kPackedGroup != 0; ++first) {
    *out++ = LoadBits(packed, first * bits, bits);
  }
  const size_t groups = (end - first) / kPackedGroup;
  kUnpackers[bits](packed + first * bits / 8, groups, out);
  for (size_t i = groups * kPackedGroup; first + i < end; ++i) {
    out[i] = LoadBits(packed, (first + i) * bits, bits);
  }
}

template <typename T>
void AppendPackedRun(std::span<const T> numbers, int bits, ByteWriter& out) {
  if (numbers.empty()) return;
  const size_t groups = CeilDiv(numbers.size(), kPackedGroup);
  out.Varint(groups << 1 | 1);
  uint64_t pending = 0;
  int pending_bits = 0;
  for (size_t i = 0; i < groups * kPackedGroup; ++i) {
    pending |= uint64_t{i < numbers.size() ? numbers[i] : T{0}} << pending_bits;
    pending_bits += bits;
    if (pending_bits < 32) continue;
    out.Fixed<uint32_t>(pending);
    pending >>= 32;
    pending_bits -= 32;
  }
  out.Raw({reinterpret_cast<const char*>(&pending), static_cast<size_t>(pending_bits) / 8});
}

}  // namespace

void HybridDecoder::StartRun() {
  const uint64_t header = in_.Varint();
  in_.Expect(header <= UINT32_MAX, "a run is too long");
  run_size_ = header >> 1;
  run_position_ = 0;
  if ((header & 1) == 0) {
    const std::string_view number = in_.Raw(CeilDiv(bits_, 8));
    packed_ = nullptr;
    repeated_ = 0;
    number.copy(reinterpret_cast<char*>(&repeated_), number.size());
    return;
  }
  // Some writers leave out the padding of the last group.
  const std::string_view packed = in_.Raw(std::min(run_size_ * bits_, in_.remaining()));
  run_size_ = bits_ == 0 ? run_size_ * kPackedGroup : packed.size() * 8 / bits_;
  packed_ = packed.data();
}

template <typename T>
void HybridDecoder::Read(size_t count, T* out) {
  while (count > 0) {
    if (run_position_ == run_size_) StartRun();
    const size_t taken = std::min(count, run_size_ - run_position_);
    if (packed_ == nullptr) {
      std::fill_n(out, taken, static_cast<T>(repeated_));
    } else {
      Unpack(packed_, bits_, run_position_, taken, out);
    }
    run_position_ += taken;
    out += taken;
    count -= taken;
  }
}

template void HybridDecoder::Read(size_t, uint8_t*);
template void HybridDecoder::Read(size_t, uint32_t*);

template <typename T>
void EncodeHybrid(std::span<const T> numbers, int bits, ByteWriter& out) {
  size_t written = 0;
  // Only the last packed run may be padded, so a repeated run can start only after whole groups.
  for (size_t at = 0; at < numbers.size();) {
    const T number = numbers[at];
    size_t end = at + 1;
    while (end < numbers.size() && numbers[end] == number) ++end;
    if (end - at < kPackedGroup) {
      at += kPackedGroup;
      continue;
    }
    AppendPackedRun(numbers.subspan(written, at - written), bits, out);
    out.Varint((end - at) << 1);
    out.Raw({reinterpret_cast<const char*>(&number), CeilDiv(bits, 8)});
    written = at = end;
  }
  AppendPackedRun(numbers.subspan(written), bits, out);
}

template void EncodeHybrid(std::span<const uint8_t>, int, ByteWriter&);
template void EncodeHybrid(std::span<const uint32_t>, int, ByteWriter&);

std::string BitPackedAsHybrid(std::string_view bytes, size_t count, int bits) {
  ByteWriter header;
  header.Varint(CeilDiv(count, kPackedGroup) << 1 | 1);
  std::string out = std::move(header.bytes());
  const size_t start = out.size();
  out.resize(start + bytes.size() + kDecoderSlack);
  for (size_t from = 0; from < count * bits; ++from) {
    const size_t to = from / bits * bits + (bits - 1 - from % bits);
    const int bit = bytes[from / 8] >> (7 - from % 8) & 1;
    out[start + to / 8] = static_cast<char>(out[start + to / 8] | bit << to % 8);
  }
  return out;
}

DeltaDecoder::DeltaDecoder(std::string_view bytes) : in_(bytes, "a page") {
  const uint64_t block_capacity = in_.Varint();
  miniblocks_per_block_ = in_.Varint();
  in_.Expect(block_capacity <= UINT32_MAX && miniblocks_per_block_ > 0 &&
                 miniblocks_per_block_ <= block_capacity &&
                 block_capacity % (miniblocks_per_block_ * kPackedGroup) == 0,
             "its blocks of differences have an impossible size");
  miniblock_capacity_ = block_capacity / miniblocks_per_block_;
  const uint64_t count = in_.Varint();
  // The first number is read as a miniblock of its own: one difference from zero, in no bits.
  least_difference_ = in_.Signed();
  packed_ = bytes.data();
  miniblock_size_ = std::min<uint64_t>(count, 1);
  unstarted_ = count - miniblock_size_;
}

void DeltaDecoder::StartMiniblock() {
  in_.Expect(unstarted_ > 0, "it has too few values");
  if (widths_.empty()) {
    least_difference_ = in_.Signed();
    widths_ = in_.Raw(miniblocks_per_block_);
  }
  bits_ = static_cast<uint8_t>(widths_[0]);
  widths_.remove_prefix(1);
  in_.Expect(bits_ <= 64, "a difference has more than 64 bits");
  miniblock_size_ = std::min(miniblock_capacity_, unstarted_);
  miniblock_position_ = 0;
  unstarted_ -= miniblock_size_;
  const size_t used = CeilDiv(miniblock_size_ * bits_, 8);
  packed_ = in_.Raw(used).data();
  in_.Raw(std::min(miniblock_capacity_ * bits_ / 8 - used, in_.remaining()));  // Padding.
}

void DeltaDecoder::Read(size_t count, int64_t* out) {
  while (count > 0) {
    if (miniblock_position_ == miniblock_size_) StartMiniblock();
    const size_t taken = std::min(count, miniblock_size_ - miniblock_position_);
    // Copies, since the compiler must assume that a store to `out` changes the members.
    const char* const packed = packed_;
    const int bits = bits_;
    const uint64_t least = least_difference_;
    uint64_t sum = last_;
    for (size_t i = 0, bit = miniblock_position_ * bits; i < taken; ++i, bit += bits) {
      sum += least + (bits <= kMostBitsInOneLoad ? LoadBits(packed, bit, bits)
                                                 : LoadBits(packed, bit, 32) |
                                                       LoadBits(packed, bit + 32, bits - 32) << 32);
      out[i] = static_cast<int64_t>(sum);
    }
    last_ = sum;
    miniblock_position_ += taken;
    out += taken;
    count -= taken;
  }
}

std::string_view DeltaDecoder::Rest() const {
  DeltaDecoder ahead = *this;
  while (ahead.unstarted_ > 0) ahead.StartMiniblock();
  return ahead.in_.Raw(ahead.in_.remaining());
}

}  // namespace quern::internal::parquet
