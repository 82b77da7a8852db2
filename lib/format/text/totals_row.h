// Recognizes the row of totals that ends a spreadsheet's table. As data, it would double each sum.
#pragma once

#include "format/text/csv_sniffer.h"

namespace quern::internal {

// Total, Totals, Grand Total or Sum, in any letter case.
bool IsTotalsLabel(std::string_view text);

// The last line of `data`, if it starts with such a label, unquoted, and one of its numbers is the
// sum of those above it. `data` starts below the header. Nothing unless it is the rest of the file.
std::optional<std::string_view> FindTotalsRow(const FileHead& data, const CsvDialect& dialect);

}  // namespace quern::internal
