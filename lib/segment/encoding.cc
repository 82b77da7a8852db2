#include "segment/encoding.h"

#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/error.h"

namespace quern::internal {
namespace {

// What is done to a block's codes before they are split into byte planes. Each plane is compressed
// apart, since the high bytes of codes are far more predictable than the low ones.
enum class Transform : uint8_t {
  kNone,
  kDelta,  // Each code less the one before, wrapping: for sorted columns and runs.
};

enum class Packing : uint8_t { kRaw, kZstd };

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

// Returns the `size` bytes, in the input or in `room`.
std::string_view Unpack(ByteReader& in, size_t size, std::string& room) {
  const auto packing = in.Fixed<Packing>();
  if (packing == Packing::kRaw) return in.Raw(size);
  const std::string_view frame = in.Text();
  constexpr size_t kBestRatio = 1 << 15;  // zstd needs four bytes for 128 KiB.
  in.Expect(packing == Packing::kZstd && size / kBestRatio <= frame.size(), "a size is impossible");
  room.resize(size);
  in.Expect(ZSTD_decompress(room.data(), size, frame.data(), frame.size()) == size,
            "a block does not decompress");
  return room;
}

std::string_view UnpackSized(ByteReader& in, std::string& room) {
  return Unpack(in, in.Varint(), room);
}

// The lengths are, for each string, what it shares with the one before and what it adds.
void DecodeStrings(ByteReader& in, size_t count, Vector& out) {
  constexpr std::string_view kDictionary = "a segment's dictionary";
  std::string lengths_room;
  std::string suffixes_room;
  ByteReader lengths(UnpackSized(in, lengths_room), kDictionary);
  ByteReader suffixes(UnpackSized(in, suffixes_room), kDictionary);
  std::string_view previous;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t shared = lengths.Varint();
    const std::string_view suffix = suffixes.Raw(lengths.Varint());
    in.Expect(shared <= previous.size(), "a dictionary is malformed");
    char* text = out.arena().Allocate(shared + suffix.size());
    std::copy(suffix.begin(), suffix.end(), std::copy_n(previous.data(), shared, text));
    previous = out.mutable_values<std::string_view>()[i] = {text, shared + suffix.size()};
  }
}

}  // namespace

void Encoder::Free::operator()(ZSTD_CCtx_s* context) const { ZSTD_freeCCtx(context); }

Encoder::Encoder() : zstd_(ZSTD_createCCtx()) {
  if (zstd_ == nullptr) throw std::bad_alloc();
}

void Encoder::Compress(std::string_view bytes, ByteWriter& out) {
  constexpr int kLevel = 1;  // The fastest that still codes entropy, which is where the gain is.
  scratch_.resize(std::max(scratch_.size(), ZSTD_compressBound(bytes.size())));
  const size_t size = ZSTD_compressCCtx(zstd_.get(), scratch_.data(), scratch_.size(), bytes.data(),
                                        bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) Fail(ErrorCode::kLimit, "zstd: ", ZSTD_getErrorName(size));
  if (size + size / 32 < bytes.size()) {
    out.Fixed(Packing::kZstd);
    out.Text({scratch_.data(), size});
  } else {
    out.Fixed(Packing::kRaw);
    out.Raw(bytes);
  }
}

std::string Encoder::EncodeBlock(simd::Codes codes, size_t rows) {
  ByteWriter out;
  simd::WithCodes(codes, [&]<typename T>(const T* data) {
    const Transform transform = ChooseTransform(data, rows);
    out.Fixed(transform);
    std::vector<T> deltas;
    if (transform == Transform::kDelta) {
      deltas.resize(rows, data[0]);
      for (size_t row = 1; row < rows; ++row) deltas[row] = data[row] - data[row - 1];
      data = deltas.data();
    }
    std::string plane(rows, '\0');
    for (size_t byte = 0; byte < sizeof(T); ++byte) {
      std::transform(data, data + rows, plane.data(),
                     [byte](T code) { return static_cast<char>(code >> (8 * byte)); });
      Compress(plane, out);
    }
  });
  return std::move(out.bytes());
}

void DecodeBlock(ByteReader& in, size_t rows, size_t width, uint64_t greatest, void* out) {
  const auto transform = in.Fixed<Transform>();
  in.Expect(transform <= Transform::kDelta, "a block's encoding is unknown");
  simd::WithCodes({out, width}, [&]<typename T>(const T*) {
    T* codes = static_cast<T*>(out);
    std::fill_n(codes, rows, 0);
    std::string room;
    for (size_t byte = 0; byte < sizeof(T); ++byte) {
      std::transform(
          codes, codes + rows, Unpack(in, rows, room).data(), codes, [byte](T code, char c) {
            return static_cast<T>(code | static_cast<T>(static_cast<uint8_t>(c)) << (8 * byte));
          });
    }
    if (transform == Transform::kDelta) {
      T sum = 0;
      for (size_t row = 0; row < rows; ++row) codes[row] = sum += codes[row];
    }
    T most = 0;
    for (size_t row = 0; row < rows; ++row) most = std::max(most, codes[row]);
    in.Expect(most <= greatest, "a code is out of range");
  });
}

std::string Encoder::EncodeDictionary(const Vector& values) {
  ByteWriter out;
  if (PhysicalOf(values.type()) != Physical::kBytes) {
    Compress({values.values<char>(), values.size() * WidthOf(values.type())}, out);
    return std::move(out.bytes());
  }
  ByteWriter lengths;
  ByteWriter suffixes;
  std::string_view previous;
  const auto* texts = values.values<std::string_view>();
  for (size_t i = 0; i < values.size(); ++i) {
    // They lie in the order that they were first seen.
    __builtin_prefetch(texts[std::min(i + 16, values.size() - 1)].data());
    const std::string_view text = texts[i];
    const size_t shared =
        std::mismatch(text.begin(), text.end(), previous.begin(), previous.end()).first -
        text.begin();
    lengths.Varint(shared);
    lengths.Varint(text.size() - shared);
    suffixes.Raw(text.substr(shared));
    previous = text;
  }
  for (ByteWriter* part : {&lengths, &suffixes}) {
    out.Varint(part->size());
    Compress(part->bytes(), out);
  }
  return std::move(out.bytes());
}

Vector DecodeDictionary(ByteReader& in, Type type, size_t count, bool with_null) {
  Vector values = Vector::Flat(type, count + (with_null ? 1 : 0));
  if (PhysicalOf(type) == Physical::kBytes) {
    DecodeStrings(in, count, values);
  } else {
    std::string room;
    const std::string_view bytes = Unpack(in, count * WidthOf(type), room);
    std::copy(bytes.begin(), bytes.end(), values.mutable_values<char>());
  }
  if (with_null) values.SetNull(count);
  return values;
}

}  // namespace quern::internal
