// Reads any text as CSV or as JSON, with inferred types or into a column of every type. Only a
// crash, an internal error or a value that is not UTF-8 is a failure.
#include <fstream>
#include <numeric>

#include "../support/scratch_folder.h"
#include "base/error.h"
#include "column/text.h"
#include "edits.h"
#include "format/files.h"

namespace quern::internal {
namespace {

constexpr std::array<std::string_view, 4> kExamples = {
    "",
    "a,b,c,d,e,f,g,h,i,j,k\n1,2.5,\"x\"\"\ny\",2026-01-31,2026-01-31 08:00:00+01,yes,1.25,"
    "\"[1,2]\",{},1 day,\\xFF\n",
    "Title\r\n\r\nA;B;D;E\r\n1.234;0,5;31.01.2026;Sat, 31 Jan 2026 8:00 PM\r\nNA;-;;1700000000\r\n",
    "{\"a\":1,\"c\":\"\\u00e9\",\"e\":\"2026-01-31T08:00Z\",\"h\":[1,null],\"i\":{\"k\":[]}}\n{"
    "\"b\":1e3}",
};

std::vector<TargetColumn> EveryType() {
  return {{"a", TypeId::kInteger},    {"b", TypeId::kDouble},
          {"c", TypeId::kVarchar},    {"d", TypeId::kDate},
          {"e", TypeId::kTimestamp},  {"f", TypeId::kBoolean},
          {"g", Type::Decimal(9, 2)}, {"h", Type::List(TypeId::kBigInt)},
          {"i", TypeId::kJson},       {"j", TypeId::kInterval},
          {"k", TypeId::kBlob}};
}

void ReadAll(ReadRequest request) {
  const Context context;
  const FileTable table = OpenFiles(std::move(request), context);
  std::vector<size_t> all(table.schema.size());
  std::iota(all.begin(), all.end(), 0);
  for (const Batch& batch : Collect(*table.open(all), context)) {
    for (const Vector& column : batch.columns) {
      for (size_t r = 0; r < batch.rows; ++r) QUERN_CHECK(IsValidUtf8(column.Get(r).ToString()));
    }
  }
}

void Fuzz(fuzzing::Edits& input) {
  static const testing::ScratchFolder folder;
  const auto choices = input.Choice();
  ReadRequest request = {.path = "input", .format = (choices & 4) != 0 ? "json" : "csv"};
  if ((choices & 8) != 0) request.target = EveryType();
  if ((choices & 16) != 0) request.options.push_back({"on_error", Datum::Varchar("skip")});
  if ((choices & 32) != 0) request.options.push_back({"time_zone", Datum::Varchar("Asia/Tehran")});
  const std::string example(kExamples[choices % kExamples.size()]);
  std::ofstream(request.path) << input.Apply(example);
  ReadAll(std::move(request));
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
