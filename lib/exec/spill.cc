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

std::vector<SpilledBatch> SpillFile::Write(std::span<const Batch> batches) {
  UseSpillFile([&] {
    const MutexLock lock(making_);
    if (file_ == nullptr) file_ = std::make_unique<os::File>(os::File::CreateTemporary());
  });
  ByteWriter out;
  std::vector<SpilledBatch> places;
  for (const Batch& batch : batches) {
    const size_t start = out.size();
    WriteBatch(batch, out);
    const std::string_view bytes = std::string_view(out.bytes()).substr(start);
    places.push_back({start, bytes.size(), Checksum(bytes)});
  }
  const uint64_t offset = size_.fetch_add(out.size());
  UseSpillFile([&] { file_->Write(offset, out.bytes()); });
  for (SpilledBatch& place : places) place.offset += offset;
  return places;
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
