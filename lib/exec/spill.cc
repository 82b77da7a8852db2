#include "exec/spill.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "column/serialize.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailSpill(std::string_view action, int error) {
  Fail(ErrorCode::kIo, "the query does not fit the memory_limit, and cannot ", action,
       " a temporary file: ", std::generic_category().message(error),
       "; raise the limit, or set TMPDIR to a folder with room");
}

int MakeNamelessFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "quern-spill-XXXXXX";
  if (error) FailSpill("make", error.value());
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) FailSpill("make", errno);
  unlink(path.c_str());
  return descriptor;
}

// Repeats pread or pwrite until all of `bytes` is moved.
template <typename Move>
void MoveAllBytes(Move move, std::string_view action, int descriptor, std::string& bytes,
                  uint64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t moved = move(descriptor, bytes.data() + done, bytes.size() - done,
                               static_cast<off_t>(offset + done));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) FailSpill(action, moved < 0 ? errno : EIO);
    done += moved;
  }
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

SpilledBatch SpillFile::Write(const Batch& batch) {
  {
    const MutexLock lock(making_);
    if (descriptor_ < 0) descriptor_ = MakeNamelessFile();
  }
  ByteWriter out;
  WriteBatch(batch, out);
  const SpilledBatch where = {size_.fetch_add(out.size()), out.size(), Checksum(out.bytes())};
  MoveAllBytes(pwrite, "write", descriptor_, out.bytes(), where.offset);
  return where;
}

Batch SpillFile::Read(const SpilledBatch& where) const {
  std::string bytes(where.bytes, '\0');
  MoveAllBytes(pread, "read", descriptor_, bytes, where.offset);
  ByteReader in(bytes, "a temporary file");
  in.Expect(Checksum(bytes) == where.checksum, "its checksum is wrong");
  return ReadBatch(in);
}

bool GrowWithinShare(Reservation& memory, size_t bytes, size_t lanes, const Context& context) {
  const size_t total = memory.bytes() + bytes;
  if (context.memory != nullptr && total > context.memory->limit() / 2 / lanes) return false;
  return memory.TryResize(total);
}

SourcePtr MakeSpillSource(std::shared_ptr<const SpillFile> file,
                          std::vector<SpilledBatch> batches) {
  const size_t count = batches.size();
  return MakePieceSource(count, [file = std::move(file), batches = std::move(batches)](size_t i) {
    return file->Read(batches[i]);
  });
}

}  // namespace quern::internal
