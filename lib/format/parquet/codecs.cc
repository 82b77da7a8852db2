#include "format/parquet/codecs.h"

#include <brotli/decode.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "format/parquet/errors.h"

namespace quern::internal::parquet {
namespace {

// Each of these returns whether `in` is sound and fills `out` exactly.

bool TrySnappy(std::string_view in, std::span<char> out) {
  size_t size = out.size();
  return snappy_uncompress(in.data(), in.size(), out.data(), &size) == SNAPPY_OK &&
         size == out.size();
}

bool TryBrotli(std::string_view in, std::span<char> out) {
  size_t size = out.size();
  return BrotliDecoderDecompress(in.size(), reinterpret_cast<const uint8_t*>(in.data()), &size,
                                 reinterpret_cast<uint8_t*>(out.data())) ==
             BROTLI_DECODER_RESULT_SUCCESS &&
         size == out.size();
}

// A page may have several members.
bool TryGzip(std::string_view in, std::span<char> out) {
  constexpr int kGzipOrZlibWrapper = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipOrZlibWrapper) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  int status = inflate(&stream, Z_FINISH);
  while (status == Z_STREAM_END && stream.avail_out > 0) {
    inflateReset(&stream);
    status = inflate(&stream, Z_FINISH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

// The size of the result, or a negative number.
int DecompressLz4Block(std::string_view in, std::span<char> out) {
  return LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()),
                             static_cast<int>(out.size()));
}

bool TryLz4(std::string_view in, std::span<char> out) {
  return DecompressLz4Block(in, out) == std::ssize(out);
}

// Hadoop writes frames. Each is its uncompressed size, and then blocks with their compressed sizes
// before them. The sizes are big-endian.
bool TryHadoopLz4(std::string_view in, std::span<char> out) {
  const auto take_size = [&]() -> size_t {
    if (in.size() < sizeof(uint32_t)) return SIZE_MAX;
    const uint32_t size = __builtin_bswap32(LoadUnaligned<uint32_t>(in.data()));
    in.remove_prefix(sizeof(size));
    return size;
  };
  while (!out.empty()) {
    size_t left_in_frame = take_size();
    if (left_in_frame > out.size()) return false;
    while (left_in_frame > 0) {
      const size_t stored = take_size();
      if (stored > in.size()) return false;
      const int size = DecompressLz4Block(in.substr(0, stored), out.first(left_in_frame));
      if (size < 0) return false;
      in.remove_prefix(stored);
      out = out.subspan(size);
      left_in_frame -= size;
    }
  }
  return true;
}

}  // namespace

bool Decompressor::TryZstd(std::string_view in, std::span<char> out) {
  if (zstd_ == nullptr) zstd_ = {ZSTD_createDCtx(), ZSTD_freeDCtx};
  if (zstd_ == nullptr) throw std::bad_alloc();
  return ZSTD_decompressDCtx(zstd_.get(), out.data(), out.size(), in.data(), in.size()) ==
         out.size();
}

void Decompressor::Decompress(Codec codec, std::string_view in, std::span<char> out) {
  if (out.empty()) return;  // Some writers compress nothing to nothing, which no codec takes.
  const auto expect = [](bool is_sound) {
    ExpectIn("a page", is_sound, "it does not decompress to the size in its header");
  };
  switch (codec) {
    case Codec::kNone:
      return expect(in.size() == out.size() && in.copy(out.data(), out.size()) == out.size());
    case Codec::kSnappy:
      return expect(TrySnappy(in, out));
    case Codec::kGzip:
      return expect(TryGzip(in, out));
    case Codec::kBrotli:
      return expect(TryBrotli(in, out));
    case Codec::kLz4Hadoop:  // Early versions of Arrow wrote a bare block under this number.
      return expect(TryHadoopLz4(in, out) || TryLz4(in, out));
    case Codec::kZstd:
      return expect(TryZstd(in, out));
    case Codec::kLz4:
      return expect(TryLz4(in, out));
    default:
      Fail(ErrorCode::kUnsupported, "it is compressed with ",
           codec == Codec::kLzo ? "LZO" : Concat("the unknown codec ", static_cast<int>(codec)),
           "; write the file with snappy, gzip, brotli, lz4 or zstd");
  }
}

Compressor::Compressor() : zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (zstd_ == nullptr) throw std::bad_alloc();
}

std::string_view Compressor::Compress(std::string_view in) {
  constexpr int kLevel = 1;
  buffer_.resize(std::max(buffer_.size(), ZSTD_compressBound(in.size())));
  const size_t size =
      ZSTD_compressCCtx(zstd_.get(), buffer_.data(), buffer_.size(), in.data(), in.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // There is room, so nothing else can fail.
  return {buffer_.data(), size};
}

}  // namespace quern::internal::parquet
