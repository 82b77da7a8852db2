#include "slt/record.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>

namespace quern::testing {
namespace {

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

void ReadHeadLine(const std::string& line, Record& record) {
  if (line.starts_with('#')) return;
  std::vector<std::string> words = Split(line, ' ');
  std::erase(words, "");
  if (words[0] == "onlyif" || words[0] == "skipif") {
    (words[0] == "onlyif" ? record.only_if : record.skip_if).push_back(words.at(1));
  } else {
    record.head = std::move(words);
  }
}

bool IsClose(std::string_view found, std::string_view expected) {
  constexpr double kTolerance = 1e-9;
  const auto number = [](std::string_view text) {
    double value = NAN;
    return std::from_chars(text.begin(), text.end(), value).ptr == text.end() ? value : NAN;
  };
  return std::abs(number(found) - number(expected)) <= kTolerance * std::abs(number(expected));
}

bool HasExpectedRows(const Result& result, const Record& record) {
  const std::string& kinds = record.head.at(1);
  if (result.row_count() != record.expected.size()) return false;
  for (size_t r = 0; r < result.row_count(); ++r) {
    const std::vector<std::string> wanted = Split(record.expected[r], '\t');
    if (wanted.size() != kinds.size() || result.column_count() != kinds.size()) return false;
    for (size_t c = 0; c < kinds.size(); ++c) {
      const std::string_view found = result.Text(r, c).empty() ? "(empty)" : result.Text(r, c);
      if (found != wanted[c] && (kinds[c] != 'R' || !IsClose(found, wanted[c]))) return false;
    }
  }
  return true;
}

std::string WithCode(const Error& error) {
  static constexpr std::array kCodes = {"SYNTAX",   "INVALID",     "DATA",      "NOT_ANSWERABLE",
                                        "CONFLICT", "LIMIT",       "CANCELLED", "IO",
                                        "CORRUPT",  "UNSUPPORTED", "INTERNAL"};
  return std::string("QUERN_") + kCodes.at(static_cast<size_t>(error.code()) - 1) + ": " +
         error.what();
}

}  // namespace

std::vector<Record> ReadRecords(const std::string& path) {
  std::vector<Record> records(1);
  bool past_sql = false;
  std::ifstream file(path);
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    Record& record = records.back();
    if (line.find_first_not_of(" \t") == std::string::npos) {
      records.emplace_back();
      past_sql = false;
    } else if (record.head.empty()) {
      record.line = number;
      ReadHeadLine(line, record);
    } else if (past_sql) {
      record.expected.push_back(line);
    } else if (line == "----") {
      past_sql = true;
    } else {
      record.sql += (record.sql.empty() ? "" : "\n") + line;
    }
  }
  std::erase_if(records, [](const Record& record) { return record.head.empty(); });
  return records;
}

std::optional<std::string> Judge(const Record& record, const std::function<Result()>& run) {
  if (record.head.size() < 2 || (record.head[0] != "statement" && record.head[0] != "query")) {
    return "this is no kind of record";
  }
  const bool must_fail = record.head[1] == "error";
  try {
    const Result result = run();
    if (must_fail) return "expected an error, and got\n" + result.ToString();
    if (record.head[0] == "statement" || HasExpectedRows(result, record)) return std::nullopt;
    std::string problem = "got\n" + result.ToString() + "instead of\n";
    for (const std::string& line : record.expected) problem += line + '\n';
    return problem;
  } catch (const Error& error) {
    const std::string message = WithCode(error);
    if (!must_fail || error.code() == ErrorCode::kInternal) return "refused: " + message;
    for (const std::string& word : std::span(record.head).subspan(2)) {
      if (strcasestr(message.c_str(), word.c_str()) == nullptr) {
        return "\"" + word + "\" is not in " + message;
      }
    }
    return std::nullopt;
  }
}

}  // namespace quern::testing
