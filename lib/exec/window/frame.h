// The rows of its partition that a window function sees from one row.
#pragma once

#include "column/datum.h"

namespace quern::internal {

struct WindowFrame {
  enum class Unit { kRows, kRange, kGroups };
  enum class Edge { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };
  // What EXCLUDE leaves out: the current row, it and its peers, or only its peers.
  enum class Exclusion { kNoOthers, kCurrentRow, kGroup, kTies };
  struct Bound {
    Edge edge;
    Datum offset;  // For kPreceding and kFollowing.

    friend bool operator==(const Bound&, const Bound&) = default;
  };
  Unit unit = Unit::kRange;
  Bound start = {Edge::kUnboundedPreceding};
  Bound end = {Edge::kCurrentRow};
  Exclusion exclusion = Exclusion::kNoOthers;

  friend bool operator==(const WindowFrame&, const WindowFrame&) = default;
};

}  // namespace quern::internal
