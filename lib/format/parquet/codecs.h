// The compression of pages.
#pragma once

#include <memory>
#include <span>

#include "format/parquet/metadata.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace quern::internal::parquet {

// One thread at a time. It keeps zstd's working memory from page to page.
class Decompressor {
 public:
  // Throws kCorrupt unless the result fills `out` exactly. Both are shorter than 2 GB.
  void Decompress(Codec codec, std::string_view in, std::span<char> out);

 private:
  bool TryZstd(std::string_view in, std::span<char> out);

  std::shared_ptr<ZSTD_DCtx_s> zstd_;
};

// Likewise.
class Compressor {
 public:
  static constexpr Codec kCodec = Codec::kZstd;

  Compressor();

  // The result is valid until the next call.
  std::string_view Compress(std::string_view in);

 private:
  std::shared_ptr<ZSTD_CCtx_s> zstd_;
  std::string buffer_;
};

}  // namespace quern::internal::parquet
