// For a source that can pass over some rows unread, if it is told which are wanted.
#pragma once

#include "column/source.h"
#include "function/expr.h"

namespace quern::internal {

class Prunable {
 public:
  virtual ~Prunable() = default;
  // Before Start: it need not give rows for which `condition`, over the positions of its columns,
  // is not true. It may still give them.
  virtual void NeedOnly(const ExprPtr& condition) = 0;
};

inline void Prune(Source& source, const ExprPtr& condition) {
  if (auto* prunable = dynamic_cast<Prunable*>(&source)) prunable->NeedOnly(condition);
}

}  // namespace quern::internal
