#include "exec/spill.h"

#include "base/error.h"
#include "base/os.h"
#include "column/serialize.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// Runs `use`, adding to a failure of the file why it was needed and what to do.
void UseSpillFile(const auto& use) {
  try {
    use();
  } catch (const Error& error) {
    Fail(ErrorCode::kIo, "the query does not fit the memory_limit, and ", error.what(),
         "; raise the limit, or set TMPDIR to a folder with room");
  }
}

}  // namespace

SpillFile::SpillFile() = default;
SpillFile::~SpillFile() = default;

SpilledBatch SpillFile::Write(const Batch& batch) {
  UseSpillFile([&] {
    const MutexLock lock(making_);
    if (file_ == nullptr) file_ = std::make_unique<os::File>(os::File::CreateTemporary());
  });
  ByteWriter out;
  WriteBatch(batch, out);
  const SpilledBatch where = {size_.fetch_add(out.size()), out.size(), Checksum(out.bytes())};
  UseSpillFile([&] { file_->Write(where.offset, out.bytes()); });
  return where;
}

Batch SpillFile::Read(const SpilledBatch& where) const {
  std::string bytes(where.bytes, '\0');
  UseSpillFile([&] { file_->Read(where.offset, bytes.size(), bytes.data()); });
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
