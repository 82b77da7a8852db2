// Verifies and scans an edited segment, whose checksums are made right again so that the edits
// reach the decoders. It must be read, or refused as damaged.
#include "../segment/sample.h"
#include "base/error.h"
#include "edits.h"
#include "exec/scan.h"
#include "segment/footer.h"

namespace quern::internal {
namespace {

using segment_tests::Sample;

SegmentInfo Resealed(std::string& file, SegmentInfo info) {
  info.file_bytes = file.size();
  const size_t footer_at = file.size() - info.footer_bytes;
  std::vector<ColumnFooter> columns = ReadFooter(file.substr(footer_at), info, info.file);
  const auto reseal = [&](Extent& extent) {
    extent.checksum = Checksum(std::string_view(file).substr(extent.offset, extent.size));
  };
  for (ColumnFooter& column : columns) {
    reseal(column.dictionary);
    reseal(column.block_index);
    for (BlockStats& block : column.blocks) reseal(block.extent);
  }
  const std::string footer = WriteFooter(columns);
  file.replace(footer_at, info.footer_bytes, footer);
  info.file_bytes = file.size();
  info.footer_bytes = footer.size();
  info.footer_checksum = Checksum(footer);
  return info;
}

void Fuzz(fuzzing::Edits& input) {
  static Sample sample(/*rows=*/24, /*cache_bytes=*/size_t{1} << 20);
  std::string file = input.Apply(sample.bytes);
  if (file.size() < sample.info.footer_bytes + SegmentHeader().size()) return;
  const SegmentInfo info = Resealed(file, sample.info);
  sample.store->Write(info.file, file);

  const auto segment = std::make_shared<Segment>(info, *sample.store, sample.cache);
  segment->Verify();
  ScanSpec scan = {.segments = std::make_shared<std::vector<LiveSegment>>(1, LiveSegment{segment}),
                   .columns = sample.shape.columns};
  for (const StoredColumn& column : scan.columns) {
    scan.outputs.push_back(MakeColumn(column.id, column.type));
  }
  for (const Batch& batch : Collect(*MakeScan(std::move(scan)), {})) {
    for (const Vector& column : batch.columns) {
      for (size_t row = 0; row < batch.rows; ++row) column.Get(row).ToString();
    }
  }
}

}  // namespace
}  // namespace quern::internal

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  quern::fuzzing::Edits input(data, size);
  try {
    quern::internal::Fuzz(input);
  } catch (const quern::Error& error) {
    if (error.code() == quern::ErrorCode::kInternal) throw;
  }
  return 0;
}
