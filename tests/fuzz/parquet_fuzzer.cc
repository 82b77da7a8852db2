// Reads an edited copy of one of the files in tests/format/parquet, and writes one of its columns.
// A failure is a crash, an internal error, a value that is not UTF-8, or one that does not come
// back from Quern's own file.
#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>

#include "../support/scratch_folder.h"
#include "base/error.h"
#include "column/text.h"
#include "edits.h"
#include "format/files.h"
#include "function/prunable.h"

namespace quern::internal {
namespace {

std::vector<std::string> LoadExamples() {
  std::set<std::filesystem::path> paths;
  for (const auto& entry :
       std::filesystem::directory_iterator(QUERN_SOURCE_DIR "/tests/format/parquet")) {
    if (entry.path().extension() == ".parquet") paths.insert(entry.path());
  }
  std::vector<std::string> examples;
  for (const std::filesystem::path& path : paths) {
    examples.push_back((std::ostringstream() << std::ifstream(path).rdbuf()).str());
  }
  return examples;
}

// A few bytes can stand for billions of rows.
std::vector<Batch> FirstBatches(Source& source, const Context& context) {
  source.Start(context);
  const std::unique_ptr<Cursor> cursor = source.Open();
  std::vector<Batch> batches;
  while (batches.size() < 3) {
    std::optional<Batch> batch = cursor->Next();
    if (!batch) break;
    batches.push_back(*std::move(batch));
  }
  return batches;
}

std::string TextOf(const std::vector<Batch>& batches) {
  std::string text;
  for (const Batch& batch : batches) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (const Vector& column : batch.columns) AppendText(column, row, text += ';');
    }
  }
  return text;
}

// Returns false if `work` refuses its input.
bool Succeeds(absl::FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    QUERN_CHECK(error.code() != ErrorCode::kInternal && error.code() != ErrorCode::kCorrupt);
    return false;
  }
}

void CheckRoundTrip(const FileTable& table, size_t column, const Context& context) {
  const Type type = table.schema[column].type;
  const SourcePtr source = table.open({column});
  Prune(*source, MakeCall("not", {MakeCall("is_null", {MakeColumn(0, type)})}));
  std::vector<Batch> batches;
  if (!Succeeds([&] { batches = FirstBatches(*source, context); })) return;
  const std::string text = TextOf(batches);
  const auto write = [&] {
    WriteFile("copy.parquet", {}, {{"v", type}}, *MakeBatchSource(batches), context);
  };
  if (!Succeeds(write)) return;
  const FileTable copy = OpenFiles({.path = "copy.parquet", .target = {{"v", type}}}, context);
  QUERN_CHECK(TextOf(Collect(*copy.open({0}), context)) == text);
}

void Fuzz(fuzzing::Edits& input) {
  static const std::vector<std::string> examples = LoadExamples();
  static const testing::ScratchFolder folder;
  const std::string& example = examples[input.Choice() % examples.size()];
  const size_t written_column = input.Choice();
  std::ofstream("input.parquet") << input.Apply(example);
  MemoryBudget memory(16 << 20);
  const Context context{.memory = &memory};
  FileTable table;
  if (!Succeeds([&] { table = OpenFiles({.path = "input.parquet"}, context); })) return;
  std::vector<size_t> all(table.schema.size());
  std::iota(all.begin(), all.end(), 0);
  Succeeds([&] { QUERN_CHECK(IsValidUtf8(TextOf(FirstBatches(*table.open(all), context)))); });
  if (written_column < all.size()) CheckRoundTrip(table, written_column, context);
}

}  // namespace
}  // namespace quern::internal

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  quern::fuzzing::Edits input(data, size);
  quern::internal::Fuzz(input);
  return 0;
}
