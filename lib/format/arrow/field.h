// What an ArrowSchema says of one column: how its values lie in memory, and their SQL type.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "column/batch.h"
#include "quern/arrow_abi.h"
#include "quern/error.hpp"

namespace quern::internal {

struct ArrowField {
  enum class Layout {
    kNull,
    kBits,
    kSigned,  // Also decimals and times.
    kUnsigned,
    kFloat,
    kFixedBytes,
    kBytes,
    kByteViews,
    kDaysAndMillis,
    kMonthsDaysAndNanos,
    kMonths,
    kList,
    kListViews,
    kFixedList,
    kStruct,
    kMap,
    kRuns,
    kDictionary,  // Its children are the indexes and the values.
  };

  std::string name;
  Type type;
  Layout layout = Layout::kNull;
  // Bytes of a value or of an offset, or the length of a fixed list.
  size_t width = 0;
  // For times, the physical value is value * times / per.
  int64_t times = 1;
  int64_t per = 1;
  std::vector<ArrowField> children;
  std::optional<Error>
      error;  // Set if SQL has no type for the column, which is then listed as VARCHAR.
};

// The columns of a record batch. One that has no SQL type fails only when it is read.
std::vector<ArrowField> ParseArrowSchema(const ArrowSchema& schema);

Schema SchemaOf(const std::vector<ArrowField>& fields);

}  // namespace quern::internal
