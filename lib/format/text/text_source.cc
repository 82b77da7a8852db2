#include <algorithm>

#include "base/error.h"
#include "base/mutex.h"
#include "format/text/text_table.h"

namespace quern::internal {
namespace {

class TextSource final : public Source {
 public:
  TextSource(std::shared_ptr<TextTable> table, std::vector<size_t> positions)
      : table_(std::move(table)), read_(std::move(positions)), given_(read_.size()) {
    // Which rows are skipped must not depend on the columns that a query uses.
    for (size_t i = 0; table_->options.skip_errors && i < table_->columns.size(); ++i) {
      if (std::ranges::count(read_, i) == 0) read_.push_back(i);
    }
  }

  size_t Start(const Context& context) override {
    context_ = &context;
    return table_->rows > 2 * kBatchRows ? context.threads() : 1;
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(TextSource& source) : source_(source), table_(*source.table_) {}

    std::optional<Batch> Next() override {
      for (;;) {
        source_.context_->CheckCancelled();
        if (chunk_ && chunk_->Next(records_)) {
          if (Batch batch = Convert(); batch.rows > 0) return batch;
        } else if (std::optional<Piece> piece = source_.NextPiece()) {
          piece_ = piece->number;
          chunk_.emplace(std::move(piece->file), std::move(piece->chunk));
        } else {
          return std::nullopt;
        }
      }
    }

   private:
    Batch Convert() {
      Batch batch{.rows = records_.rows(), .piece = piece_};
      for (const size_t column : source_.read_) {
        batch.columns.push_back(table_.columns[column].Read(records_, column));
      }
      batch.columns.resize(source_.given_);
      if (!records_.errors.empty()) batch = batch.Take(RejectBadRows());
      rows_read_ += records_.rows();
      return batch;
    }

    // Returns the other rows.
    std::vector<uint32_t> RejectBadRows() {
      std::vector<RowError>& errors = records_.errors;
      std::ranges::stable_sort(errors, {}, &RowError::row);
      std::vector<uint32_t> good;
      auto error = errors.begin();
      for (uint32_t row = 0; row < records_.rows(); ++row) {
        if (error == errors.end() || error->row != row) {
          good.push_back(row);
          continue;
        }
        RejectedRow rejected = chunk_->Describe(records_, *error);
        if (!table_.options.skip_errors) {
          // A host's JSON array is often all on one line.
          const std::string place =
              table_.options.is_appended ? Concat("row ", rows_read_ + row + 1, ", in ") : "";
          Fail(ErrorCode::kData, place, rejected.file, " line ", rejected.line,
               rejected.column.empty() ? "" : ", column " + Quoted(rejected.column), ": ",
               rejected.reason);
        }
        table_.rejected->Add(std::move(rejected));
        while (error != errors.end() && error->row == row) ++error;
      }
      return good;
    }

    TextSource& source_;
    TextTable& table_;
    std::optional<ChunkRecords> chunk_;
    uint64_t piece_ = 0;
    uint64_t rows_read_ = 0;  // By this cursor, which is the only one for an appender's text.
    Records records_;
  };

  struct Piece {
    std::shared_ptr<const TextFile> file;
    Chunk chunk;
    uint64_t number;
  };

  std::optional<Piece> NextPiece() {
    const MutexLock lock(mutex_);
    // After one cursor's failure, the others must not go on with a stream in an unknown state.
    if (failure_) std::rethrow_exception(failure_);
    try {
      for (;; file_ = table_->Open(next_file_++, *context_)) {
        std::optional<Chunk> chunk = file_ != nullptr ? file_->NextChunk() : std::nullopt;
        if (chunk) return Piece{file_, *std::move(chunk), pieces_++};
        if (next_file_ == table_->files.size()) return std::nullopt;
      }
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  const std::shared_ptr<TextTable> table_;
  std::vector<size_t> read_;  // The columns that are given, and then those that are only checked.
  const size_t given_;
  const Context* context_ = nullptr;

  Mutex mutex_;
  std::shared_ptr<TextFile> file_ ABSL_GUARDED_BY(mutex_);
  size_t next_file_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t pieces_ ABSL_GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<TextFile> TextTable::Open(size_t file, const Context& context) {
  if (pipes[file].sampled != nullptr) return std::move(pipes[file].sampled);
  const std::string& path = files[file].path;
  if (files[file].is_pipe && std::exchange(pipes[file].was_opened, true)) {
    Fail(ErrorCode::kInvalid, path, " is a pipe, and can be read only once; load it into a table");
  }
  // A short text gets a small buffer. The extra byte lets the first read see its end.
  const size_t chunk_bytes = text ? std::min(kChunkBytes, text->size() + 1) : kChunkBytes;
  return std::make_shared<TextFile>(
      text ? InputOf(*text) : OpenInput(files[file], options.encoding, context.memory), path,
      options, names, simd::KernelsFor(context.instruction_set), chunk_bytes);
}

SourcePtr MakeTextSource(std::shared_ptr<TextTable> table, std::vector<size_t> positions) {
  return std::make_unique<TextSource>(std::move(table), std::move(positions));
}

}  // namespace quern::internal
