#include "format/input.h"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <span>
#include <system_error>

#include "base/error.h"
#include "base/memory_budget.h"
#include "base/os.h"
#include "format/options.h"
#include "store/location.h"

namespace quern::internal {
namespace {

constexpr size_t kMagicBytes = 10;

Compression CompressionOfFile(std::string_view first_bytes, const std::string& path) {
  if (first_bytes.starts_with("\x1F\x8B")) return Compression::kGzip;
  if (first_bytes.starts_with("\x28\xB5\x2F\xFD")) return Compression::kZstd;
  // A skippable frame, with which pzstd starts its files.
  if (first_bytes.size() >= 4 && (first_bytes[0] & 0xF0) == 0x50 &&
      first_bytes.substr(1, 3) == "\x2A\x4D\x18") {
    return Compression::kZstd;
  }
  const auto refuse_if = [&](bool matches, std::string_view tool) {
    if (!matches) return;
    Fail(ErrorCode::kUnsupported, path, " was packed with ", tool,
         "; unpack it first, or compress it with gzip or zstd");
  };
  refuse_if(first_bytes.starts_with("PK\x03\x04"), "zip");
  refuse_if(first_bytes.starts_with("\xFD"
                                    "7zXZ"),
            "xz");
  refuse_if(first_bytes.starts_with("\x04\x22\x4D\x18"), "lz4");
  refuse_if(first_bytes.starts_with("\x1F\x9D"), "compress");
  refuse_if(first_bytes.starts_with("BZh") && first_bytes.find("1AY&SY") == 4, "bzip2");
  return CompressionOfName(path);
}

class FileInput final : public Input {
 public:
  explicit FileInput(std::string path) : file_(os::File::OpenToRead(std::move(path))) {}

  // Goes by the first bytes, since a pipe has no telling name. Read still returns them.
  Compression DetectCompression() {
    std::string magic(kMagicBytes, 0);
    magic.resize(Read(magic.data(), magic.size()));
    unread_ = magic;
    return CompressionOfFile(magic, file_.path());
  }

  size_t Read(char* out, size_t size) override {
    size_t done = unread_.copy(out, size);
    unread_.erase(0, done);
    while (done < size && !ended_) {
      const size_t count = file_.ReadSome(out + done, size - done);
      ended_ = count == 0;
      done += count;
      position_ += count;
    }
    if (!ended_) HintNextReads();
    return done;
  }

  uint64_t stored_bytes_read() const override { return position_; }

 private:
  // Keeps the disk busy while the threads parse. A sample reads little, and so is given little.
  void HintNextReads() {
    constexpr uint64_t kMostAhead = 32 << 20;
    const uint64_t from = std::max(hinted_, position_);
    hinted_ = position_ + std::min(position_, kMostAhead);
    file_.StartReading(from, hinted_ - from);
  }

  os::File file_;
  std::string unread_;
  uint64_t position_ = 0;
  uint64_t hinted_ = 0;
  bool ended_ = false;
};

// The read-ahead grows as the file is read, since sampling needs little and loading needs all.
class RemoteInput final : public Input {
 public:
  explicit RemoteInput(InputFile file) : file_(std::move(file)) { Refill(); }

  Compression DetectCompression() const {
    return CompressionOfFile(unread_.substr(0, kMagicBytes), file_.path);
  }

  size_t Read(char* out, size_t size) override {
    size_t done = 0;
    while (done < size && (!unread_.empty() || Refill())) {
      const size_t count = unread_.copy(out + done, size - done);
      unread_.remove_prefix(count);
      done += count;
    }
    return done;
  }

  uint64_t stored_bytes_read() const override { return fetched_ - unread_.size(); }

 private:
  bool Refill() {
    const auto ahead = std::clamp<uint64_t>(4 * fetched_, 2 << 20, 32 << 20);
    buffer_.resize(std::min(ahead, file_.bytes - fetched_));
    file_.read_remote(fetched_, buffer_.size(), buffer_.data());
    fetched_ += buffer_.size();
    unread_ = buffer_;
    return !unread_.empty();
  }

  const InputFile file_;
  std::string buffer_;
  std::string_view unread_;
  uint64_t fetched_ = 0;
};

class MemoryInput final : public Input {
 public:
  explicit MemoryInput(std::string_view text) : text_(text) {}

  size_t Read(char* out, size_t size) override {
    const size_t count = text_.copy(out, size, position_);
    position_ += count;
    return count;
  }
  uint64_t stored_bytes_read() const override { return position_; }

 private:
  const std::string_view text_;
  size_t position_ = 0;
};

// Turns one stream of bytes into another.
class Decoder : public Input {
 public:
  Decoder(std::unique_ptr<Input> source, std::string path)
      : path_(std::move(path)), source_(std::move(source)) {}

  size_t Read(char* out, size_t size) final {
    std::span room(out, size);
    while (!room.empty()) {
      const size_t before = room.size() + waiting_.size();
      Decode(waiting_, room);
      if (room.size() + waiting_.size() < before || Refill()) continue;
      if (!waiting_.empty() || !IsWhole()) {
        Fail(ErrorCode::kData, path_, " is cut off before its end; fetch or write it again");
      }
      break;
    }
    return size - room.size();
  }

  uint64_t stored_bytes_read() const final { return source_->stored_bytes_read(); }

 protected:
  // Decodes as much as fits, and advances `in` and `out` past the bytes that it used.
  virtual void Decode(std::span<char>& in, std::span<char>& out) = 0;
  // Whether the stream may end here.
  virtual bool IsWhole() const = 0;

  const std::string path_;

 private:
  bool Refill() {
    const size_t kept = waiting_.size();
    std::ranges::copy(waiting_, buffer_.begin());
    waiting_ = {buffer_.data(), kept + source_->Read(&buffer_[kept], buffer_.size() - kept)};
    return waiting_.size() > kept;
  }

  const std::unique_ptr<Input> source_;
  std::vector<char> buffer_ = std::vector<char>(size_t{128} << 10);
  std::span<char> waiting_;
};

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder(std::unique_ptr<Input> source, std::string path)
      : Decoder(std::move(source), std::move(path)) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

 private:
  void Decode(std::span<char>& in, std::span<char>& out) override {
    if (whole_) {
      // Tapes and `dd` pad a file with zeros to a whole block.
      in = {std::ranges::find_if(in, [](char c) { return c != 0; }), in.end()};
      if (in.empty()) return;
      inflateReset(&stream_);  // Another member follows, as when files are joined with cat.
    }
    stream_.next_in = reinterpret_cast<Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      Fail(ErrorCode::kData, path_,
           " is not valid gzip: ", stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    whole_ = status == Z_STREAM_END;
    in = in.last(stream_.avail_in);
    out = out.last(stream_.avail_out);
  }
  bool IsWhole() const override { return whole_; }

  z_stream stream_{};
  bool whole_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder(std::unique_ptr<Input> source, std::string path, MemoryBudget* memory)
      : Decoder(std::move(source), std::move(path)), window_(memory) {
    if (stream_ == nullptr) throw std::bad_alloc();
    constexpr int kLongestWindowLog = 31;
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, kLongestWindowLog);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(stream_); }

 private:
  void Decode(std::span<char>& in, std::span<char>& out) override {
    if (whole_ && in.empty()) return;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(status) != 0) {
      Fail(ErrorCode::kData, path_, " is not valid zstd: ", ZSTD_getErrorName(status));
    }
    whole_ = status == 0;
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    // The window is allocated whole, but takes up memory only as output passes through it.
    decoded_ += to.pos;
    window_.Resize(std::min<uint64_t>(decoded_, ZSTD_sizeof_DCtx(stream_)),
                   "the zstd window of " + path_);
  }
  bool IsWhole() const override { return whole_; }

  ZSTD_DCtx* const stream_ = ZSTD_createDCtx();
  Reservation window_;
  uint64_t decoded_ = 0;
  bool whole_ = false;
};

class EncodingDecoder final : public Decoder {
 public:
  EncodingDecoder(std::unique_ptr<Input> source, std::string path, std::string encoding)
      : Decoder(std::move(source), std::move(path)),
        encoding_(std::move(encoding)),
        converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      Fail(ErrorCode::kInvalid, "unknown encoding ", Quoted(encoding_),
           "; use a name from `iconv -l`, such as 'windows-1252', 'latin1' or 'utf-16'");
    }
  }
  ~EncodingDecoder() override { iconv_close(converter_); }

 private:
  // Through a buffer, since `out` may end within a character.
  void Decode(std::span<char>& in, std::span<char>& out) override {
    if (ready_.empty() && !in.empty()) {
      char* from = in.data();
      size_t left = in.size();
      char* to = converted_.data();
      size_t room = converted_.size();
      const bool invalid =
          iconv(converter_, &from, &left, &to, &room) == static_cast<size_t>(-1) && errno == EILSEQ;
      in = in.last(left);
      ready_ = {converted_.data(), to};
      line_ += std::ranges::count(ready_, '\n');
      if (invalid) {
        Fail(ErrorCode::kData, path_, " line ", line_, ": the text is not ", encoding_,
             "; name the file's own encoding with ENCODING");
      }
    }
    const size_t count = ready_.copy(out.data(), out.size());
    ready_.remove_prefix(count);
    out = out.subspan(count);
  }
  bool IsWhole() const override { return true; }

  const std::string encoding_;
  iconv_t converter_;
  std::vector<char> converted_ = std::vector<char>(size_t{128} << 10);
  std::string_view ready_;
  int64_t line_ = 1;
};

InputFile ExamineFile(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) os::FailOnFile("open", path, error);
  if (std::filesystem::is_directory(status)) {
    Fail(ErrorCode::kIo, path, " is a folder; name its files with a glob, such as '*.csv'");
  }
  if (!std::filesystem::is_regular_file(status)) return {.path = path, .is_pipe = true};
  const uint64_t bytes = std::filesystem::file_size(path, error);
  if (error) os::FailOnFile("open", path, error);
  return {path, bytes};
}

// The paths, from `folder` on, of the files at any depth below it. It is empty or ends in a slash.
std::vector<std::string> FilesBelow(const std::string& folder) {
  namespace fs = std::filesystem;
  const std::string start = folder.empty() ? "./" : folder;
  std::vector<std::string> files;
  std::error_code error;
  fs::recursive_directory_iterator next(start, fs::directory_options::follow_directory_symlink,
                                        error);
  for (; !error && next != fs::end(next); next.increment(error)) {
    std::error_code broken_link;
    if (next->is_directory(broken_link)) continue;
    files.push_back(next->path().generic_string().substr(start.size()));
  }
  if (error) os::FailOnFile("list", start, error);
  return files;
}

std::vector<std::string> FindPaths(const std::string& pattern, FolderUse folders) {
  std::error_code error;
  std::vector<std::string> paths;
  const size_t wildcard = pattern.find_first_of("*?[");
  if (folders == FolderUse::kReadAsTable && std::filesystem::is_directory(pattern, error)) {
    const std::string folder = pattern.ends_with('/') ? pattern : pattern + '/';
    for (const std::string& name : FilesBelow(folder)) {
      if (HoldsRowsOfTable(pattern, name)) paths.push_back(folder + name);
    }
  } else if (wildcard == std::string::npos || std::filesystem::exists(pattern, error)) {
    paths = {pattern};
  } else if (IsRecursiveGlob(pattern)) {
    const std::string folder = pattern.substr(0, pattern.rfind('/', wildcard) + 1);
    for (const std::string& name : FilesBelow(folder)) {
      if (MatchesFilePattern(pattern.substr(folder.size()), name)) paths.push_back(folder + name);
    }
  } else {
    paths = os::Glob(pattern);
  }
  return paths;
}

}  // namespace

std::vector<InputFile> FindFiles(const std::string& pattern, FolderUse folders) {
  RequireLocal(pattern, "reading a file");
  std::vector<InputFile> files;
  for (const std::string& path : FindPaths(pattern, folders)) files.push_back(ExamineFile(path));
  if (files.empty()) Fail(ErrorCode::kIo, "no file matches ", pattern);
  std::ranges::sort(files, {}, &InputFile::path);
  return files;
}

ReadAt OpenForRandomReads(const InputFile& file) {
  if (file.read_remote) return file.read_remote;
  return std::bind_front(&os::File::Read,
                         std::make_shared<const os::File>(os::File::OpenToRead(file.path)));
}

std::unique_ptr<Input> OpenInput(const InputFile& file, const std::string& encoding,
                                 MemoryBudget* memory) {
  const std::string& path = file.path;
  std::unique_ptr<Input> input;
  const auto take = [&](auto stored) {
    const Compression found = stored->DetectCompression();
    input = std::move(stored);
    return found;
  };
  const Compression compression = file.read_remote ? take(std::make_unique<RemoteInput>(file))
                                                   : take(std::make_unique<FileInput>(path));
  if (compression == Compression::kGzip) {
    input = std::make_unique<GzipDecoder>(std::move(input), path);
  } else if (compression == Compression::kZstd) {
    input = std::make_unique<ZstdDecoder>(std::move(input), path, memory);
  }
  if (encoding.empty()) return input;
  return std::make_unique<EncodingDecoder>(std::move(input), path, encoding);
}

std::unique_ptr<Input> InputOf(std::string_view text) {
  return std::make_unique<MemoryInput>(text);
}

}  // namespace quern::internal
