// The sqllogictest files of tests/sql. Records stand between blank lines:
//
//   statement ok                 query TIR                  statement error QUERN_DATA overflow
//   CREATE TABLE ...             SELECT ...                 SELECT ...
//                                ----
//   restart                      text<tab>1<tab>2.5
//
// A query has a letter for each column. Values are compared as text, those of R as numbers; NULL is
// "NULL" and empty text "(empty)". The words after `error` must be in the code or the message.
// `restart` reopens the database. Lines of `onlyif NAME` or `skipif NAME` before a record name an
// engine ("quern") or one of the plans in plans.cc.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "quern/quern.hpp"

namespace quern::testing {

struct Record {
  size_t line = 0;
  std::vector<std::string> only_if;
  std::vector<std::string> skip_if;
  std::vector<std::string> head;
  std::string sql;
  std::vector<std::string> expected;
};

std::vector<Record> ReadRecords(const std::string& path);

// Runs the record's SQL through `run`, and says what is wrong with the outcome, if anything.
std::optional<std::string> Judge(const Record& record, const std::function<Result()>& run);

}  // namespace quern::testing
