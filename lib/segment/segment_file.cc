#include "segment/segment_file.h"

#include "simd/kernels.h"

namespace quern::internal {

std::shared_ptr<const ReadableFile> SegmentFile::KeepOpen() const {
  const MutexLock lock(mutex_);
  std::shared_ptr<const ReadableFile> file = open_file_.lock();
  if (file == nullptr) open_file_ = file = store_.OpenToRead(info_.file);
  return file;
}

void SegmentFile::Read(std::span<const Piece> pieces, char* out) const {
  const simd::Kernels& kernels = simd::KernelsFor(BestInstructionSet());
  const uint64_t start = pieces.front().offset;
  if (!store_.is_remote()) {
    KeepOpen()->Read(start, pieces.back().offset + pieces.back().size - start, out);
  }
  for (const Piece& piece : pieces) {
    char* const bytes = out + (piece.offset - start);
    if (store_.is_remote()) store_.ReadPiece(piece, bytes);
    ByteReader({}, description_)
        .Expect(kernels.checksum(bytes, piece.size) == piece.checksum, "a checksum does not match");
  }
}

std::string SegmentFile::Read(const Extent& extent) const {
  std::string bytes(extent.size, '\0');
  Read({{PieceOf(extent)}}, bytes.data());
  return bytes;
}

}  // namespace quern::internal
