#include "format/parquet/dataset.h"

#include "format/column_names.h"
#include "format/parquet/errors.h"
#include "format/parquet/file.h"
#include "format/parquet/hive_folders.h"

namespace quern::internal::parquet {
namespace {

// One file, before its columns are matched to the table's.
struct FileSummary {
  uint64_t footer_checksum = 0;
  std::vector<std::string> names;
  std::vector<Dataset::FileColumn> columns;
  std::vector<uint64_t> group_rows;
};

// A reader holds a page as it is stored, the same decompressed, and a dictionary. Writers that do
// not count their pages may have made a single one.
size_t PageBytesOf(const ColumnChunk& chunk) {
  const uint64_t page = chunk.uncompressed_bytes / std::max<uint64_t>(chunk.data_pages, 1);
  return std::min<uint64_t>(
      {chunk.uncompressed_bytes + chunk.compressed_bytes, 3 * std::min<uint64_t>(page, INT32_MAX)});
}

FileSummary Summarize(const InputFile& input, MemoryBudget* memory) {
  if (input.is_pipe) Fail(ErrorCode::kInvalid, "this is a pipe; save Parquet to a file");
  const File file(input, memory);
  FileSummary summary{file.footer_checksum()};
  for (const RowGroup& group : file.groups()) summary.group_rows.push_back(group.rows);
  for (const Column& column : file.columns()) {
    size_t most_bytes = 0;
    for (const RowGroup& group : file.groups()) {
      size_t bytes = 0;
      for (size_t i = 0; group.rows > 0 && i < column.leaves; ++i) {
        bytes += PageBytesOf(group.chunks[column.node.first_leaf + i]);
      }
      most_bytes = std::max(most_bytes, bytes);
    }
    summary.names.push_back(column.node.name);
    summary.columns.push_back(
        {summary.columns.size(), column.node.type, !column.error, column.leaves, most_bytes});
  }
  return summary;
}

class DatasetBuilder {
 public:
  DatasetBuilder(const ReadOptions& options, const std::vector<TargetColumn>& target)
      : names_(target, options), dataset_{target} {}

  void AddFile(const InputFile& input, const FileSummary& summary) {
    Dataset::Member file{input, summary.footer_checksum};
    const std::vector<std::optional<size_t>> resolved = names_.ResolveAll(summary.names);
    for (size_t position = 0; position < resolved.size(); ++position) {
      const std::string& name = summary.names[position];
      const std::optional<size_t> column = resolved[position];
      if (!column && names_.refuses_unknown()) Fail(ErrorCode::kData, names_.ExplainUnknown(name));
      if (!column) continue;
      const Dataset::FileColumn& own = summary.columns[position];
      if (!file.columns.emplace(*column, own).second) {
        Fail(ErrorCode::kData, "the file has the column ", Quoted(name), " twice");
      }
      Widen(*column, own.is_readable ? own.type : TypeId::kNull);
      if (!own.is_readable) text_if_untyped_.push_back(*column);
    }
    uint64_t rows_before = 0;
    for (size_t index = 0; const uint64_t rows : summary.group_rows) {
      if (rows > 0) dataset_.groups.push_back({dataset_.files.size(), index, rows, rows_before});
      rows_before += rows;
      ++index;
    }
    dataset_.files.push_back(std::move(file));
  }

  // Their columns come last. A file's own column counts before a folder of that name, and a folder
  // is left out if the target has no column for it.
  void AddFolderValues() {
    const size_t first_new = dataset_.columns.size();
    for (Dataset::Member& file : dataset_.files) {
      NamingPlaceIn(file.input.path, [&] {
        for (const FolderValue& value : FolderValuesOf(file.input.path)) {
          const std::optional<size_t> column = names_.Resolve(value.column);
          if (!column || file.columns.contains(*column)) continue;
          file.folder_values[*column] = value.text ? Datum::Varchar(*value.text) : Datum();
          if (*column < first_new) continue;
          Type& type = ColumnAt(*column).type;
          type = CommonFolderType(type, TypeOfFolderValue(value));
        }
      });
    }
    for (size_t i = first_new; i < dataset_.columns.size(); ++i) text_if_untyped_.push_back(i);
  }

  Dataset Finish() && {
    for (const size_t column : text_if_untyped_) {
      Type& type = dataset_.columns[column].type;
      if (type == TypeId::kNull) type = TypeId::kVarchar;
    }
    if (dataset_.columns.empty()) {
      Fail(ErrorCode::kData, dataset_.files[0].input.path, " has no columns");
    }
    return std::move(dataset_);
  }

 private:
  TargetColumn& ColumnAt(size_t column) {
    if (column == dataset_.columns.size()) dataset_.columns.push_back({names_.name(column)});
    return dataset_.columns[column];
  }

  void Widen(size_t position, Type type) {
    if (position < names_.target_size()) return;
    TargetColumn& column = ColumnAt(position);
    const std::optional<Type> common = CommonType(column.type, type);
    if (!common) {
      Fail(ErrorCode::kData, "the column ", Quoted(column.name), " is ", type, ", but ",
           column.type, " in an earlier file");
    }
    column.type = *common;
  }

  ColumnNames names_;
  Dataset dataset_;
  std::vector<size_t> text_if_untyped_;  // Columns that are VARCHAR if nothing gives them a type.
};

}  // namespace

Dataset OpenDataset(const std::vector<InputFile>& files, const ReadOptions& options,
                    const std::vector<TargetColumn>& target, const Context& context) {
  std::vector<FileSummary> summaries(files.size());
  context.ForEach(files.size(), [&](size_t i) {
    summaries[i] =
        NamingPlaceIn(files[i].path, [&] { return Summarize(files[i], context.memory); });
  });
  DatasetBuilder builder(options, target);
  for (size_t i = 0; i < files.size(); ++i) {
    NamingPlaceIn(files[i].path, [&] { builder.AddFile(files[i], summaries[i]); });
    summaries[i] = {};
  }
  if (options.hive_partitioning) builder.AddFolderValues();
  return std::move(builder).Finish();
}

}  // namespace quern::internal::parquet
