// Turns one column's codes, in the segment's order, into its part of the file.
#pragma once

#include "segment/column_buffer.h"
#include "segment/segment_info.h"

namespace quern::internal {

struct EncodedColumn {
  ColumnFooter footer;
  std::vector<std::string> pieces;
};

EncodedColumn EncodeColumn(const StoredColumn& stored, const CodedColumn& coded, size_t rows,
                           InstructionSet instruction_set);

}  // namespace quern::internal
