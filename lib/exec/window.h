// Window functions.
#pragma once

#include "exec/sort/sort.h"
#include "exec/window/frame.h"
#include "function/aggregate.h"

namespace quern::internal {

// As WindowNode::Call, with positions in the input for columns. The optimizer adds the functions
// mode, window_funnel and session_count, with SQL's arguments, and quantile_cont and quantile_disc,
// of a value, a fraction and whether values are DISTINCT.
struct WindowCall {
  std::string function;
  std::vector<ExprPtr> args;
  bool ignore_nulls = false;
  std::optional<State> state;
  WindowFrame frame;
};

struct WindowSpec {
  std::vector<SortKey> partition_by;
  std::vector<SortKey> order_by;
  std::vector<WindowCall> calls;
  // If set, only the rows whose rank is at most this are needed, and no call looks at later rows.
  std::optional<size_t> top;
};

// Gives the input's rows with one more column for each call. A small input comes by partition and
// in order. Rows that tie count in the input's order.
SourcePtr MakeWindow(SourcePtr input, WindowSpec spec);

}  // namespace quern::internal
