#include "segment/encoding.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <numeric>

#include "base/error.h"
#include "column/batch.h"
#include "segment/bit_packing.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// What is done to a block's codes before they are split into byte planes. Each plane is compressed
// apart, since the high bytes of codes are far more predictable than the low ones.
// These numbers are stored: add to the end only.
enum class Transform : uint8_t {
  kNone,
  kDelta,  // Each code less the one before, wrapping: for sorted columns and runs.
};

// These numbers are stored: add to the end only.
enum class Packing : uint8_t { kRaw, kZstd, kBits };

// Compares the bits that a sample takes each way.
template <typename T>
Transform ChooseTransform(const T* codes, size_t rows) {
  size_t plain_bits = 0;
  size_t delta_bits = 0;
  for (size_t row = 1; row < rows; row += 1 + rows / 512) {
    plain_bits += std::bit_width(codes[row]);
    delta_bits += std::bit_width(static_cast<T>(codes[row] - codes[row - 1]));
  }
  return 4 * delta_bits < 3 * plain_bits ? Transform::kDelta : Transform::kNone;
}

size_t SharedPrefix(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  if (most < 8) return std::ranges::mismatch(a, b).in1 - a.begin();
  for (size_t at = 0;; at = std::min(at + 8, most - 8)) {
    const uint64_t differences = LoadUnaligned<uint64_t>(&a[at]) ^ LoadUnaligned<uint64_t>(&b[at]);
    if (differences != 0) return at + std::countr_zero(differences) / 8;
    if (at == most - 8) return most;
  }
}

// In pieces, since a dictionary may be tens of megabytes.
bool Decompress(std::string_view frame, std::span<char> bytes, const Context& context) {
  constexpr size_t kPiece = 1 << 19;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (zstd == nullptr) throw std::bad_alloc();
  ZSTD_inBuffer in = {frame.data(), frame.size(), 0};
  ZSTD_outBuffer out = {bytes.data(), 0, 0};
  while (true) {
    out.size = std::min(bytes.size(), out.pos + kPiece);
    const size_t before = in.pos + out.pos;
    const size_t more = ZSTD_decompressStream(zstd.get(), &out, &in);
    if (more == 0) return in.pos == in.size && out.pos == bytes.size();
    if (ZSTD_isError(more) != 0 || in.pos + out.pos == before) return false;
    context.CheckCancelled();
  }
}

// Returns the `size` bytes, in the input or in `room`.
std::string_view Unpack(ByteReader& in, size_t size, Arena& room, const Context& context) {
  const auto packing = in.Fixed<Packing>();
  if (packing == Packing::kRaw) return in.Raw(size);
  const std::string_view frame = in.Text();
  constexpr size_t kBestRatio = 1 << 15;  // zstd needs four bytes for 128 KiB.
  in.Expect(packing == Packing::kZstd && size / kBestRatio <= frame.size(), "a size is impossible");
  char* const bytes = room.Allocate(size);
  in.Expect(Decompress(frame, {bytes, size}, context), "a block does not decompress");
  return {bytes, size};
}

std::string_view UnpackPlane(ByteReader& in, size_t rows, Arena& room) {
  if (ByteReader(in).Fixed<Packing>() != Packing::kBits) return Unpack(in, rows, room, {});
  in.Fixed<Packing>();
  const auto bits = in.Fixed<uint8_t>();
  in.Expect(bits < 8, "a block's encoding is unknown");
  char* const bytes = room.Allocate(BitPackedSize(rows, 8));
  UnpackBits(in.Raw(BitPackedSize(rows, bits)).data(), rows, bits, bytes);
  return {bytes, rows};
}

template <size_t kWidth>
void Interleave(std::array<const char*, kWidth> planes, size_t rows, char* __restrict out) {
  static_assert(std::endian::native == std::endian::little);
  for (size_t row = 0; row < rows; ++row) {
#pragma GCC unroll 8
    for (size_t byte = 0; byte < kWidth; ++byte) out[row * kWidth + byte] = planes[byte][row];
  }
}

// The lengths are, for each string, what it shares with the one before and what it adds.
void DecodeStrings(ByteReader& in, size_t count, Vector& out, const Context& context) {
  constexpr std::string_view kDictionary = "a segment's dictionary";
  Arena room;
  ByteReader lengths(Unpack(in, in.Varint(), room, context), kDictionary);
  ByteReader suffixes(Unpack(in, in.Varint(), room, context), kDictionary);
  std::string_view previous;
  for (size_t i = 0; i < count; ++i) {
    if (i % (8 * kBatchRows) == 0) context.CheckCancelled();
    const uint64_t shared = lengths.Varint();
    const std::string_view suffix = suffixes.Raw(lengths.Varint());
    in.Expect(shared <= previous.size(), "a dictionary is malformed");
    char* text = out.arena().Allocate(shared + suffix.size());
    CopyBytes(suffix, CopyBytes(previous.substr(0, shared), text) + shared);
    previous = out.mutable_values<std::string_view>()[i] = {text, shared + suffix.size()};
  }
}

}  // namespace

void Encoder::Free::operator()(ZSTD_CCtx_s* context) const { ZSTD_freeCCtx(context); }

Encoder::Encoder(InstructionSet instruction_set)
    : instruction_set_(instruction_set), zstd_(ZSTD_createCCtx()) {
  if (zstd_ == nullptr) throw std::bad_alloc();
  // The fastest level that still codes entropy, which is where the gain is.
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 1);
}

std::string_view Encoder::Zstd(std::string_view bytes, Content content) {
  // Short or far matches among codes are mostly chance, and not worth the search. 0 is the default.
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_minMatch, content == Content::kCodes ? 7 : 0);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_hashLog, content == Content::kCodes ? 9 : 0);
  scratch_.resize(std::max(scratch_.size(), ZSTD_compressBound(bytes.size())));
  const size_t size =
      ZSTD_compress2(zstd_.get(), scratch_.data(), scratch_.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) Fail(ErrorCode::kLimit, "zstd: ", ZSTD_getErrorName(size));
  return {scratch_.data(), size};
}

void Encoder::Compress(std::string_view bytes, ByteWriter& out) {
  if (const std::string_view frame = Zstd(bytes, Content::kValues);
      frame.size() + frame.size() / 32 < bytes.size()) {
    out.Fixed(Packing::kZstd);
    out.Text(frame);
  } else {
    out.Fixed(Packing::kRaw);
    out.Raw(bytes);
  }
}

// Unpacking bits is some twenty times as fast as zstd, which therefore has to save a fifth more.
void Encoder::EncodePlane(std::string_view plane, bool& took_zstd, ByteWriter& out) {
  constexpr size_t kPieces = 4;
  constexpr size_t kPieceBytes = 1024;
  const int bits = std::bit_width(simd::Vectorized(instruction_set_, [plane] {
    uint8_t used = 0;
    for (const char byte : plane) used |= byte;
    return used;
  }));
  const auto is_worth_zstd = [&](std::string_view bytes, std::string_view frame) {
    return 5 * frame.size() < 4 * std::min(bytes.size(), BitPackedSize(bytes.size(), bits));
  };
  bool may_gain = bits > 0;
  if (may_gain && !took_zstd && plane.size() > 4 * kPieces * kPieceBytes) {
    std::string sample;
    for (size_t piece = 0; piece < kPieces; ++piece) {
      sample += plane.substr((2 * piece + 1) * plane.size() / (2 * kPieces), kPieceBytes);
    }
    may_gain = is_worth_zstd(sample, Zstd(sample, Content::kCodes));
  }
  const std::string_view frame = may_gain ? Zstd(plane, Content::kCodes) : "";
  took_zstd = may_gain && is_worth_zstd(plane, frame);
  if (took_zstd) {
    out.Fixed(Packing::kZstd);
    out.Text(frame);
  } else if (BitPackedSize(plane.size(), bits) + 1 < plane.size()) {
    out.Fixed(Packing::kBits);
    out.Fixed<uint8_t>(bits);
    out.Raw(PackBits(plane, bits));
  } else {
    out.Fixed(Packing::kRaw);
    out.Raw(plane);
  }
}

std::string Encoder::EncodeBlock(simd::Codes codes, size_t rows) {
  ByteWriter& out = block_;
  out.bytes().clear();
  simd::WithCodes(codes, [&]<typename T>(const T* data) {
    const Transform transform = ChooseTransform(data, rows);
    out.Fixed(transform);
    std::unique_ptr<T[]> deltas;
    if (transform == Transform::kDelta) {
      deltas = std::make_unique_for_overwrite<T[]>(rows);
      simd::Vectorized(instruction_set_, [=, to = deltas.get()] {
        to[0] = data[0];
        for (size_t row = 1; row < rows; ++row) to[row] = data[row] - data[row - 1];
      });
      data = deltas.get();
    }
    const auto plane = std::make_unique_for_overwrite<char[]>(rows);
    for (unsigned shift = 0; shift < 8 * sizeof(T); shift += 8) {
      simd::Transform(instruction_set_, data, rows, plane.get(),
                      [shift](T code) { return static_cast<char>(code >> shift); });
      EncodePlane({plane.get(), rows}, took_zstd_[shift / 8], out);
    }
  });
  return out.bytes();
}

void DecodeBlock(ByteReader& in, size_t rows, size_t width, uint64_t greatest, void* out) {
  const auto transform = in.Fixed<Transform>();
  in.Expect(transform <= Transform::kDelta, "a block's encoding is unknown");
  simd::WithCodes({out, width}, [&]<typename T>(const T*) {
    T* codes = static_cast<T*>(out);
    Arena room;
    std::array<const char*, sizeof(T)> planes;
    for (const char*& plane : planes) plane = UnpackPlane(in, rows, room).data();
    Interleave(planes, rows, static_cast<char*>(out));
    if (transform == Transform::kDelta) std::partial_sum(codes, codes + rows, codes);
    T beyond = 0;
    for (size_t row = 0; row < rows; ++row) beyond |= codes[row] > static_cast<T>(greatest);
    in.Expect(beyond == 0, "a code is out of range");
  });
}

std::string Encoder::EncodeDictionary(const Vector& values) {
  ByteWriter out;
  if (PhysicalOf(values.type()) != Physical::kBytes) {
    Compress({values.values<char>(), values.size() * WidthOf(values.type())}, out);
    return std::move(out.bytes());
  }
  ByteWriter lengths;
  Arena room;
  char* const suffixes = room.Allocate(values.Bytes() - values.size() * sizeof(std::string_view));
  char* end = suffixes;
  std::string_view previous;
  const auto* texts = values.values<std::string_view>();
  for (size_t i = 0; i < values.size(); ++i) {
    // They lie in the order that they were first seen.
    __builtin_prefetch(texts[std::min(i + 24, values.size() - 1)].data());
    const std::string_view text = texts[i];
    const size_t shared = SharedPrefix(text, previous);
    lengths.Varint(shared);
    lengths.Varint(text.size() - shared);
    end = CopyBytes(text.substr(shared), end) + text.size() - shared;
    previous = text;
  }
  for (const std::string_view part : {std::string_view(lengths.bytes()), {suffixes, end}}) {
    out.Varint(part.size());
    Compress(part, out);
  }
  return std::move(out.bytes());
}

Vector DecodeDictionary(ByteReader& in, Type type, size_t count, bool with_null,
                        const Context& context) {
  Vector values = Vector::Flat(type, count + (with_null ? 1 : 0));
  if (PhysicalOf(type) == Physical::kBytes) {
    DecodeStrings(in, count, values, context);
  } else {
    Arena room;
    const std::string_view bytes = Unpack(in, count * WidthOf(type), room, context);
    std::copy(bytes.begin(), bytes.end(), values.mutable_values<char>());
  }
  if (with_null) values.SetNull(count);
  return values;
}

}  // namespace quern::internal
