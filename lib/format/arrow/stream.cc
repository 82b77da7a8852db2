#include "format/arrow/stream.h"

#include <system_error>

#include "base/error.h"
#include "base/mutex.h"
#include "column/refused_row.h"
#include "format/arrow/import.h"
#include "function/evaluate.h"

namespace quern::internal {

class ArrowStream::Rows final : public Source {
 public:
  Rows(ArrowStream stream, std::vector<size_t> positions)
      : stream_(std::move(stream)), positions_(std::move(positions)) {}

  size_t Start(const Context& context) override {
    context_ = &context;
    return context.threads();
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(Rows& rows) : rows(rows) {}
    std::optional<Batch> Next() override { return rows.Next(); }
    Rows& rows;
  };

  // Some rows of the host's batch, which one cursor converts.
  struct Share {
    std::shared_ptr<ImportedBatch> from;
    size_t first;
    size_t rows;
    uint64_t rows_before;  // In the whole stream.
    uint64_t piece;
  };

  std::optional<Share> TakeShare() {
    const MutexLock lock(mutex_);
    while (current_ == nullptr || taken_ == current_->rows()) {
      if (!Fetch()) return std::nullopt;
    }
    const size_t rows = std::min(2 * kBatchRows, current_->rows() - taken_);
    return Share{current_, std::exchange(taken_, taken_ + rows), rows,
                 std::exchange(rows_given_, rows_given_ + rows), pieces_++};
  }

  std::optional<Batch> Next() {
    context_->CheckCancelled();
    const std::optional<Share> share = TakeShare();
    if (!share) return std::nullopt;
    Batch batch{.rows = share->rows, .piece = share->piece};
    for (const size_t column : positions_) {
      const auto read = [&](size_t skipped, size_t count) {
        return share->from->Read(stream_.fields_[column], column, share->first + skipped, count);
      };
      const auto conversion = stream_.conversions_.find(column);
      if (conversion == stream_.conversions_.end()) {
        batch.columns.push_back(read(0, batch.rows));
        continue;
      }
      batch.columns.push_back(
          NamingRowIn(batch.rows, share->rows_before, [&](size_t skipped, size_t count) {
            return Converted(read(skipped, count), conversion->second);
          }));
    }
    return batch;
  }

  Vector Converted(const Vector& values, const Conversion& conversion) const {
    Vector converted = NamingColumnIn(conversion.to.name, [&] {
      return Evaluate(*conversion.cast, {{values}, values.size()}, *context_);
    });
    if (conversion.to.not_null) RequireNoNulls(converted, conversion.to.name);
    return converted;
  }

  bool Fetch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    // A stream that has failed or ended may not be called again.
    if (std::exchange(ended_, true)) return false;
    ArrowOwner<ArrowArray> array;
    stream_.Check(stream_.stream_->get_next(stream_.stream_.get(), array.get()));
    if (array.empty()) return false;
    current_ = std::make_shared<ImportedBatch>(std::move(array), stream_.fields_.size());
    taken_ = 0;
    ended_ = false;
    return true;
  }

  ArrowStream stream_;
  const std::vector<size_t> positions_;
  const Context* context_ = nullptr;
  Mutex mutex_;
  std::shared_ptr<ImportedBatch> current_ ABSL_GUARDED_BY(mutex_);
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t rows_given_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t pieces_ ABSL_GUARDED_BY(mutex_) = 0;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

ArrowStream::ArrowStream(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) {
    Fail(ErrorCode::kInvalid, "the Arrow stream is null, or has been released");
  }
  stream_ = ArrowOwner(stream);
  ArrowOwner<ArrowSchema> schema;
  Check(stream_->get_schema(stream_.get(), schema.get()));
  fields_ = ParseArrowSchema(*schema);
  if (fields_.empty()) Fail(ErrorCode::kInvalid, "the Arrow stream has no columns");
}

Schema ArrowStream::schema() const {
  Schema schema = SchemaOf(fields_);
  for (const auto& [position, conversion] : conversions_)
    schema[position].type = conversion.to.type;
  return schema;
}

void ArrowStream::Convert(size_t position, const ColumnDefinition& to) {
  if (const std::optional<Error>& error = fields_[position].error) throw Error(*error);
  const ExprPtr given = MakeColumn(0, fields_[position].type);
  conversions_[position] = {
      to, NamingColumnIn(to.name, [&] { return MakeCast(given, to.type, CastMode::kAssign); })};
}

SourcePtr ArrowStream::Read(std::vector<size_t> positions) && {
  return std::make_unique<Rows>(std::move(*this), std::move(positions));
}

void ArrowStream::Check(int status) {
  if (status == 0) return;
  const char* const message = stream_->get_last_error(stream_.get());
  Fail(ErrorCode::kData, "the Arrow stream failed: ",
       message != nullptr ? message : std::generic_category().message(status));
}

}  // namespace quern::internal
