// CSV or JSON files as one table.
#pragma once

#include <functional>

#include "format/text/column_reader.h"
#include "format/text/text_file.h"

namespace quern::internal {

// The columns that sampling found, and the state that the readers of the files share.
struct TextTable {
  struct Pipe {
    bool was_opened = false;
    std::shared_ptr<TextFile> sampled;  // With the chunks that sampling took put back.
  };

  TextTable(std::vector<InputFile> files, ReadOptions options, const ReadRequest& request)
      : files(std::move(files)),
        options(std::move(options)),
        names(request.target, this->options),
        rejected(request.rejected),
        pipes(this->files.size()) {}

  // Returns the file positioned at its first record.
  std::shared_ptr<TextFile> Open(size_t file, const Context& context);

  const std::vector<InputFile> files;
  const ReadOptions options;
  std::optional<std::string_view> text;  // Stands in for the one file, if it is set.
  ColumnNames names;
  std::shared_ptr<RejectedRows> rejected;
  std::vector<Pipe> pipes;  // By file.
  std::vector<ColumnReader> columns;
  double rows = 0;
};

// Reads the first rows, and sets the table's columns and its estimate of rows.
void SampleTextTable(TextTable& table, const std::vector<TargetColumn>& target,
                     const Context& context);

SourcePtr MakeTextSource(std::shared_ptr<TextTable> table, std::vector<size_t> positions);

}  // namespace quern::internal
