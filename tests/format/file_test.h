// Reads and writes files in a scratch folder.
#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <numeric>
#include <sstream>

#include "base/error.h"
#include "base/worker_pool.h"
#include "column/text.h"
#include "format/files.h"
#include "support/scratch_folder.h"

namespace quern::internal {

using ::testing::AllOf;
using ::testing::HasSubstr;

using TextOptions = std::vector<std::pair<std::string, std::string>>;
using Target = std::vector<TargetColumn>;

class FileTest : public ::testing::Test {
 protected:
  static void Save(const std::string& path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  static std::string Contents(const std::string& path) {
    return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  }

  static std::vector<FileOption> OptionsOf(const TextOptions& options) {
    std::vector<FileOption> out;
    for (const auto& [name, value] : options) out.push_back({name, Datum::Varchar(value)});
    return out;
  }

  // Rows end in semicolons, and bars part their values.
  static std::string Shown(const std::vector<Batch>& batches) {
    std::string text;
    for (const Batch& batch : batches) {
      for (size_t row = 0; row < batch.rows; ++row) {
        for (const Vector& column : batch.columns) {
          AppendText(column, row, text);
          text += &column == &batch.columns.back() ? ';' : '|';
        }
      }
    }
    return text;
  }

  FileTable Open(const std::string& path, const TextOptions& options = {}, Target target = {}) {
    rejected_ = std::make_shared<RejectedRows>();
    return OpenFiles({path, "", OptionsOf(options), std::move(target), rejected_}, context_);
  }

  static SourcePtr AllColumns(const FileTable& table) {
    std::vector<size_t> all(table.schema.size());
    std::iota(all.begin(), all.end(), 0);
    return table.open(all);
  }

  // The rows, after the columns that are not the target's; or else "error: " and the message.
  std::string Read(const std::string& path, const TextOptions& options = {},
                   const Target& target = {}) {
    try {
      const FileTable table = Open(path, options, target);
      std::string text;
      for (const Field& field : std::span(table.schema).subspan(target.size())) {
        text += Concat(field.name, " ", field.type, &field == &table.schema.back() ? ": " : ", ");
      }
      return text + Shown(Collect(*AllColumns(table), context_));
    } catch (const Error& error) {
      return Concat("error: ", error.what());
    }
  }

  std::string Csv(std::string_view text, const TextOptions& options = {},
                  const Target& target = {}) {
    Save("t.csv", text);
    return Read("t.csv", options, target);
  }
  std::string Json(std::string_view text, const TextOptions& options = {},
                   const Target& target = {}) {
    Save("t.json", text);
    return Read("t.json", options, target);
  }

  void Copy(const FileTable& from, const std::string& to, const TextOptions& options = {}) {
    WriteFile(to, OptionsOf(options), from.schema, *AllColumns(from), context_);
  }

  // A column of every type, with the extremes of each, awkward text and a row of NULLs.
  FileTable EveryType() {
    Save("every.json", R"(
{"b":true,"i8":-128,"i16":-32768,"i32":-2147483648,"i64":-9223372036854775808,"u":0,"r":0.1,"d":5e-324,"p":-9999999.99,"w":-9999999999999999999999999999.9999999999,"s":"","x":"","day":"0001-01-01","at":"1969-12-31 23:59:59.999999","span":"-1 year 2 days","id":"00000000-0000-0000-0000-000000000000","j":{"a":[1,null]},"l":[],"ll":[[1],[],null]}
{}
{"b":false,"i8":127,"i16":32767,"i32":2147483647,"i64":9223372036854775807,"u":18446744073709551615,"r":"inf","d":"nan","p":0.01,"w":1,"s":" a,\"b\"\r\n;|\té ","x":"\\x00\\xFF,","day":"9999-12-31","at":"2026-01-31 08:00:00.25","span":"04:05:06.000007","id":"ffffffff-0102-0304-0506-0708090a0b0c","j":"text","l":["a, b",null,"NULL","\"",""],"ll":[[null]],"clock":"23:59:59.999999"}
{"s":"\\N","d":0.30000000000000004}
{"s":"NA","x":"NA","j":[]})");
    every_type_ = {{"b", TypeId::kBoolean},
                   {"i8", TypeId::kTinyInt},
                   {"i16", TypeId::kSmallInt},
                   {"i32", TypeId::kInteger},
                   {"i64", TypeId::kBigInt},
                   {"u", TypeId::kUBigInt},
                   {"r", TypeId::kReal},
                   {"d", TypeId::kDouble},
                   {"p", Type::Decimal(9, 2)},
                   {"w", Type::Decimal(38, 10)},
                   {"s", TypeId::kVarchar},
                   {"x", TypeId::kBlob},
                   {"day", TypeId::kDate},
                   {"at", TypeId::kTimestamp},
                   {"span", TypeId::kInterval},
                   {"id", TypeId::kUuid},
                   {"j", TypeId::kJson},
                   {"l", Type::List(TypeId::kVarchar)},
                   {"ll", Type::List(Type::List(TypeId::kBigInt))},
                   {"clock", TypeId::kTime}};
    return Open("every.json", {}, every_type_);
  }

  quern::testing::ScratchFolder folder_;
  WorkerPool pool_{3};
  Context context_{.pool = &pool_};
  std::shared_ptr<RejectedRows> rejected_;
  Target every_type_;
};

}  // namespace quern::internal
