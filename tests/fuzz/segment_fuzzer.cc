// Scans and verifies an edited segment, whose checksums are made right again so that the edits
// reach the decoders. It must be read, or refused as damaged.
#include "../segment/sample.h"
#include "base/error.h"
#include "edits.h"
#include "exec/scan.h"
#include "segment/footer.h"

namespace quern::internal {
namespace {

using segment_tests::Sample;

// Gives the column's extents and pages the checksums of what the file has now.
void Reseal(ColumnFooter& column, std::string& file) {
  const auto reseal = [&](Extent& extent) {
    const std::string_view bytes = std::string_view(file).substr(extent.offset, extent.size);
    extent.checksum = Checksum(bytes);
    for (size_t page = 0, start = 0; extent.pages > 1 && page < extent.pages; ++page) {
      char* place =
          &file[column.page_table.offset + (extent.first_page + page) * sizeof(PageEntry)];
      auto entry = LoadUnaligned<PageEntry>(place);
      if (start > entry.end || entry.end > bytes.size()) break;
      entry.checksum = Checksum(bytes.substr(start, entry.end - start));
      std::memcpy(place, &entry, sizeof(entry));
      start = entry.end;
    }
  };
  for (DictionaryChunk& chunk : column.dictionary.chunks) reseal(chunk.extent);
  for (Extent& extent : column.skip_index.extents) reseal(extent);
  for (BlockStats& block : column.blocks) reseal(block.extent);
  reseal(column.page_table);
}

SegmentInfo Resealed(std::string& file, SegmentInfo info) {
  info.file_bytes = file.size();
  const std::string edited = file.substr(file.size() - info.footer_bytes);
  ByteReader in(edited, info.file);
  ReadSegmentHeader(in, info.file);
  std::vector<ColumnFooter> columns;
  for (const ColumnDescription& description : ListColumns(in)) {
    Reseal(columns.emplace_back(ReadColumnFooter(description, info, info.file)), file);
  }
  const std::string footer = WriteFooter(columns);
  file.replace(file.size() - info.footer_bytes, info.footer_bytes, footer);
  info.file_bytes = file.size();
  info.footer_bytes = footer.size();
  info.footer_checksum = Checksum(footer);
  return info;
}

struct Example {
  StoredColumn column;
  SegmentInfo info;
  std::string bytes;
};

// A segment for each column of the sample, which has rows enough for several pages, for the light
// encodings, for skip indexes and for large dictionaries.
std::vector<Example> MakeExamples(Sample& sample) {
  std::vector<Example> examples;
  for (const StoredColumn& column : sample.shape.columns) {
    SegmentShape shape = {{column}};
    if (std::ranges::count(sample.shape.sort_key, column.id) > 0) shape.sort_key = {column.id};
    const SegmentInfo info = sample.Write("example", shape);
    examples.push_back({column, info, sample.store->ReadRange(info.file, 0, info.file_bytes)});
  }
  return examples;
}

void Fuzz(fuzzing::Edits& input) {
  static Sample sample(/*rows=*/9000, /*cache_bytes=*/size_t{1} << 20);
  static const std::vector<Example> examples = MakeExamples(sample);
  const Example& example = examples[input.Choice() % examples.size()];
  const size_t row = 256 * input.Choice() % sample.rows;
  // Edits reach 64 KiB, so they go either to the start, or to the end with its page table and
  // footer.
  const size_t window = std::min<size_t>(example.bytes.size(), size_t{16} << input.Choice() % 13);
  const size_t start = input.Choice() % 2 == 0 ? 0 : example.bytes.size() - window;
  std::string file = example.bytes;
  file.replace(start, window, input.Apply(file.substr(start, window)));
  if (file.size() < example.info.footer_bytes + SegmentHeader().size()) return;
  const SegmentInfo info = Resealed(file, example.info);
  sample.store->Write(info.file, file);

  const auto segment = std::make_shared<Segment>(info, *sample.store, sample.cache);
  const ExprPtr column = MakeColumn(example.column.id, example.column.type);
  const ExprPtr value = MakeConstant(sample.columns[example.column.id][row]);
  // Before verifying, since queries do not: they must be safe with whatever passes the checksums.
  for (const char* comparison : {"=", ">="}) {
    ScanSpec scan = {
        .segments = std::make_shared<std::vector<LiveSegment>>(1, LiveSegment{segment}),
        .columns = {example.column},
        .conditions = {MakeCall(comparison, {column, value})},
        .outputs = {column}};
    for (const Batch& batch : Collect(*MakeScan(std::move(scan)), {})) {
      std::vector<uint64_t> hashes(batch.rows);
      HashRows(batch.columns[0], /*combine=*/false, hashes.data());
      batch.columns[0].Get(0).ToString();
    }
  }
  segment->Verify();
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
