// For a source that can pass over some rows unread, if it is told which are wanted.
#pragma once

#include "column/source.h"
#include "function/expr.h"

namespace quern::internal {

class Prunable {
 public:
  virtual ~Prunable() = default;
  // Call it before Start. The source may then skip rows for which `condition` is not true, but need
  // not. The condition's columns are positions in the source's batches.
  virtual void NeedOnly(const ExprPtr& condition) = 0;
};

inline void Prune(Source& source, const ExprPtr& condition) {
  if (auto* prunable = dynamic_cast<Prunable*>(&source)) prunable->NeedOnly(condition);
}

}  // namespace quern::internal
