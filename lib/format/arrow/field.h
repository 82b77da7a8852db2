// What an ArrowSchema says of one column: how its values lie in memory, and their SQL type.
#pragma once

#include <string>
#include <vector>

#include "column/batch.h"
#include "quern/arrow_abi.h"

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
  // Of a time: value * times / per is the physical value.
  int64_t times = 1;
  int64_t per = 1;
  std::vector<ArrowField> children;
};

// The columns of a record batch. Throws kUnsupported for one that has no SQL type.
std::vector<ArrowField> ParseArrowSchema(const ArrowSchema& schema);

Schema SchemaOf(const std::vector<ArrowField>& fields);

}  // namespace quern::internal
