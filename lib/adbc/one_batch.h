// One Arrow record batch as a stream.
#pragma once

#include <functional>

#include "format/arrow/owner.h"
#include "quern/arrow_abi.h"

namespace quern::internal::adbc {

void StreamOfOneBatch(std::function<void(ArrowSchema*)> export_schema, ArrowOwner<ArrowArray> batch,
                      ArrowArrayStream* out);

}  // namespace quern::internal::adbc
