#include "format/output.h"

#include <zlib.h>
#include <zstd.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace quern::internal {

class Output::Compressor {
 public:
  explicit Compressor(Compression compression) {
    constexpr int kGzipWindow = MAX_WBITS + 16;
    constexpr int kMemoryLevel = 8;
    if (compression == Compression::kZstd) {
      zstd_ = ZSTD_createCCtx();
      if (zstd_ == nullptr) throw std::bad_alloc();
      ZSTD_CCtx_setParameter(zstd_, ZSTD_c_checksumFlag, 1);
    } else if (deflateInit2(&gzip_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kMemoryLevel,
                            Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Compressor() {
    if (zstd_ == nullptr) deflateEnd(&gzip_);
    ZSTD_freeCCtx(zstd_);
  }

  // Empty bytes end the stream.
  void Compress(std::string_view bytes, Output& output) {
    const bool ends = bytes.empty();
    for (bool done = false; !done;) {
      const size_t size = zstd_ != nullptr ? StepZstd(bytes, ends) : StepGzip(bytes, ends);
      output.file_->Append({buffer_.data(), size});
      done = ends ? ended_ : bytes.empty();
    }
  }

 private:
  // Each takes some of `bytes`, and returns how much of the buffer it filled.
  size_t StepZstd(std::string_view& bytes, bool ends) {
    ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
    ZSTD_outBuffer to{buffer_.data(), buffer_.size(), 0};
    const size_t left =
        ZSTD_compressStream2(zstd_, &to, &from, ends ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0) Fail(ErrorCode::kIo, "zstd: ", ZSTD_getErrorName(left));
    ended_ = left == 0;
    bytes.remove_prefix(from.pos);
    return to.pos;
  }

  size_t StepGzip(std::string_view& bytes, bool ends) {
    const size_t offered = std::min(bytes.size(), buffer_.size());
    gzip_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    gzip_.avail_in = static_cast<uInt>(offered);
    gzip_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    gzip_.avail_out = static_cast<uInt>(buffer_.size());
    const int status = deflate(&gzip_, ends ? Z_FINISH : Z_NO_FLUSH);
    QUERN_CHECK(status != Z_STREAM_ERROR);
    ended_ = status == Z_STREAM_END;
    bytes.remove_prefix(offered - gzip_.avail_in);
    return buffer_.size() - gzip_.avail_out;
  }

  ZSTD_CCtx* zstd_ = nullptr;
  z_stream gzip_{};
  std::vector<char> buffer_ = std::vector<char>(size_t{256} << 10);
  bool ended_ = false;
};

Output::Output(std::string path, Compression compression) : path_(std::move(path)) {
  if (compression != Compression::kNone) compressor_ = std::make_unique<Compressor>(compression);
  Open();
}

void Output::Open() {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  // Standard output may be a regular file too, which is not ours to replace.
  if (path_ == "/dev/stdout" || (fs::exists(old) && !fs::is_regular_file(old))) {
    file_.emplace(os::File::OpenStream(path_));
    return;
  }
  // A symbolic link stays one.
  if (const fs::path real = fs::canonical(path_, error); !error) path_ = real.string();
  std::random_device random;
  temporary_ = fs::path(path_).replace_filename(Concat(".quern-", random(), random())).string();
  const fs::perms permissions =
      fs::exists(old) ? old.permissions() & fs::perms::all : fs::perms{0666};
  file_.emplace(os::File::CreateNew(temporary_, permissions, path_));
}

Output::~Output() {
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void Output::Write(std::string_view bytes) {
  if (compressor_ == nullptr) return file_->Append(bytes);
  if (!bytes.empty()) compressor_->Compress(bytes, *this);
}

void Output::Commit() {
  if (compressor_ != nullptr) compressor_->Compress({}, *this);
  if (temporary_.empty()) return;
  file_->SyncWithMetadata();
  std::error_code error;
  std::filesystem::rename(temporary_, path_, error);
  if (error) os::FailOnFile("write", path_, error);
  temporary_.clear();
}

}  // namespace quern::internal
