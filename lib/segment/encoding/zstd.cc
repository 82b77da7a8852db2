#include "segment/encoding/zstd.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <new>

#include "base/error.h"

namespace quern::internal {

std::string CompressZstd(std::string_view bytes) {
  constexpr int kLevel = 1;  // The fastest that still codes entropy.
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) Fail(ErrorCode::kLimit, "zstd: ", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::string_view ReadZstd(ByteReader& in, size_t size, Arena& arena) {
  constexpr size_t kBestRatio = 1 << 15;  // zstd needs four bytes for 128 KiB.
  const std::string_view frame = in.Text();
  in.Expect(size / kBestRatio <= frame.size(), "a size is impossible");
  char* const bytes = arena.Allocate(size);
  const size_t got = ZSTD_decompress(bytes, size, frame.data(), frame.size());
  if (ZSTD_getErrorCode(got) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  in.Expect(got == size, "a page does not decompress");
  return {bytes, size};
}

}  // namespace quern::internal
