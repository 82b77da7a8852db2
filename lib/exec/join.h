// Joins. The right input is held in a hash table, and the left streams past it.
#pragma once

#include "column/source.h"
#include "exec/join/key_filter.h"
#include "exec/join/kind.h"
#include "exec/scan.h"

namespace quern::internal {

// Columns are positions: the left input's, then the right's, then the mark.
struct JoinSpec {
  struct Filter {
    ExprPtr key;
    std::shared_ptr<KeyFilter> values;
  };

  JoinKind kind = JoinKind::kInner;
  std::vector<Type> left_types;
  std::vector<Type> right_types;
  std::vector<ExprPtr> conditions;
  ExprPtr mark_test;  // As in JoinNode.
  std::vector<size_t> outputs;
  // Filled before the left input starts, unless the join spills. Their keys count positions in the
  // right input alone.
  std::vector<Filter> filters;
};

SourcePtr MakeJoin(SourcePtr left, SourcePtr right, JoinSpec spec);

// A scan that, when it starts, adds the conditions of `filters`, whose keys are of stored columns.
SourcePtr MakeKeyFilteredScan(ScanSpec spec, std::vector<JoinSpec::Filter> filters);

}  // namespace quern::internal
