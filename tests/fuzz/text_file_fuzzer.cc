// Reads any text as CSV, a dump, a log or JSON, with inferred types or into a column of every type.
// Only a crash, an internal error or a value that is not UTF-8 is a failure.
#include <fstream>
#include <numeric>

#include "../support/scratch_folder.h"
#include "base/error.h"
#include "column/text.h"
#include "edits.h"
#include "format/files.h"

namespace quern::internal {
namespace {

constexpr std::array<std::string_view, 8> kExamples = {
    "",
    "a,b,c,d,e,f,g,h,i,j,k\n1,2.5,\"x\"\"\ny\",2026-01-31,2026-01-31 08:00:00+01,yes,1.25,"
    "\"[1,2]\",{},1 day,\\xFF\n",
    "Title\r\n\r\nA;B;D;E\r\n1.234;0,5;31.01.2026;Sat, 31 Jan 2026 8:00 PM\r\nNA;-;;1700000000\r\n",
    "{\"a\":1,\"c\":\"\\u00e9\",\"e\":\"2026-01-31T08:00Z\",\"h\":[1,null],\"i\":{\"k\":[]}}\n{"
    "\"b\":1e3}",
    "1\t2.5\ta\\nb\\\tc\\101\t3/25/26\t2026013108\tt\t\\N\t{1,NULL}\t{}\t1 day\t\\\\x00ff\n\\.\n",
    "# note\na,c,h,l,A\n1,\"x\\\"y\\\\\",\"[1, None]\",\"[['a\\u00e9'], {\\\"b\\\"}]\",2\n# end\n",
    "#Version: 1.0\n#Fields: d time c\n2026-01-31 08:00:00 \"a \"\"b\"\n#Fields: a,c\n-,x\n",
    "#separator \\x09\n#set_separator\t,\n#unset_field\t-\n#fields\te\th\tc\tj\tk\n"
    "#types\ttime\tset[count]\tstring\tinterval\tstring\n1.5\t1,-\t\\x09\t0.5\t\\xff\n#close\n",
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
  const auto dialect = input.Choice();
  ReadRequest request = {.path = "input", .format = (choices & 64) != 0 ? "json" : "csv"};
  const auto add_option = [&](int is_chosen, std::string name, std::string_view value) {
    if (is_chosen != 0) request.options.push_back({std::move(name), Datum::Varchar(value)});
  };
  if ((choices & 8) != 0) request.target = EveryType();
  if ((choices & 8) != 0 && (choices & 128) != 0) {
    request.target.push_back({"l", Type::List(Type::List(TypeId::kVarchar))});
    add_option(1, "add_columns", "true");
  }
  add_option(choices & 16, "on_error", "skip");
  add_option(choices & 32, "time_zone", "Asia/Tehran");
  add_option(dialect & 1, "timestampformat", "%Y%m%d%H");
  if (request.format == "csv") {
    add_option(dialect & 2, "format", "text");
    add_option((dialect & 2) == 0 ? dialect & 4 : 0, "escape", "\\");
    add_option(dialect & 8, "comment", "#");
    add_option(dialect & 16, "quote", "\"");
  }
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
