// How fast one thread turns CSV, JSON Lines and Parquet into batches, apart from storing them.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "base/text.h"
#include "format/files.h"

namespace quern::internal {
namespace {

std::string EventsAs(std::string_view format, const std::vector<TargetColumn>& columns) {
  std::mt19937_64 random(1);
  const bool is_json = format == "json";
  const std::string_view quote = format == "csv" ? "" : "\"";
  std::string text;
  for (int row = 0; row < 200'000; ++row) {
    const std::array values = {Concat(quote, "2026-01-15 08:", 10 + row / 5000, ":",
                                      10 + row / 100 % 50, ".", 100 + row % 100, quote),
                               Concat(random() % 2000),
                               Concat(quote, row % 9 == 0 ? "click" : "impression", quote),
                               Concat(quote, "site", random() % 20'000, ".example", quote),
                               Concat(quote, "/news/", random() % 100'000'000, quote),
                               Concat(random() >> 1),
                               Concat(random() % 90'000),
                               Concat(static_cast<double>(random() % 50'000) / 100)};
    for (size_t i = 0; i < values.size(); ++i) {
      text += i > 0 ? "," : is_json ? "{" : "";
      text += is_json ? Concat("\"", columns[i].name, "\":", values[i]) : values[i];
    }
    text += is_json ? "}\n" : "\n";
  }
  return text;
}

void ReadEvents(benchmark::State& state, std::string_view format) {
  const std::vector<TargetColumn> columns = {
      {"ts", TypeId::kTimestamp}, {"tenant", TypeId::kInteger}, {"kind", TypeId::kVarchar},
      {"site", TypeId::kVarchar}, {"page", TypeId::kVarchar},   {"user_id", TypeId::kBigInt},
      {"spend", TypeId::kBigInt}, {"latency", TypeId::kDouble}};
  // Parquet is made from CSV, and its rate is in the bytes of that.
  const std::string_view text_format = format == "parquet" ? "csv" : format;
  const std::string text = EventsAs(text_format, columns);
  std::string path = std::filesystem::temp_directory_path() /
                     Concat("quern-", std::random_device()(), ".", text_format);
  std::ofstream(path) << text;
  std::vector<size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  FileTable table = OpenFiles({.path = path, .target = columns}, {});
  if (format == "parquet") {
    WriteFile(path + ".parquet", {}, table.schema, *table.open(all), {});
    std::filesystem::remove(path);
    path += ".parquet";
    table = OpenFiles({.path = path, .target = columns}, {});
  }
  for ([[maybe_unused]] auto round : state) {
    Drain(*table.open(all), {}, [](size_t, Batch batch) { benchmark::DoNotOptimize(batch); });
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
  std::filesystem::remove(path);
}

BENCHMARK_CAPTURE(ReadEvents, csv, "csv");
BENCHMARK_CAPTURE(ReadEvents, quoted_csv, "quoted.csv");
BENCHMARK_CAPTURE(ReadEvents, json, "json");
BENCHMARK_CAPTURE(ReadEvents, parquet, "parquet");

}  // namespace
}  // namespace quern::internal
