#include "exec/stream.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/error.h"
#include "exec/partitionwise.h"

namespace quern::internal {
namespace {

class PieceSource final : public Source {
 public:
  PieceSource(uint64_t pieces, std::function<Batch(uint64_t)> make)
      : pieces_(pieces), make_(std::move(make)) {}

  size_t Start(const Context& /*context*/) override {
    constexpr size_t kPiecesPerCursor = 8;
    return 1 + pieces_ / kPiecesPerCursor;
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }
  uint64_t PieceLimit() const override { return pieces_; }

 private:
  struct Reader final : Cursor {
    explicit Reader(PieceSource& source) : source(source) {}

    std::optional<Batch> Next() override {
      const uint64_t piece = source.next_++;
      if (piece >= source.pieces_) return std::nullopt;
      Batch batch = source.make_(piece);
      batch.piece = piece;
      return batch;
    }

    PieceSource& source;
  };

  const uint64_t pieces_;
  const std::function<Batch(uint64_t)> make_;
  std::atomic<uint64_t> next_ = 0;
};

class Transform final : public StreamingSource, public Partitionable {
 public:
  Transform(SourcePtr input, std::function<Batch(Batch, const Context&)> transform,
            ColumnOrigin origin)
      : StreamingSource(std::move(input)),
        transform_(std::move(transform)),
        origin_(std::move(origin)) {}

  std::optional<Partitions> Partition(const PartitionRequest& request,
                                      const Context& context) override {
    if (origin_ == nullptr) return std::nullopt;
    PartitionRequest below = {.only_many_groups = request.only_many_groups};
    for (const size_t key : request.keys) {
      if (const std::optional<size_t> column = origin_(key)) below.keys.push_back(*column);
    }
    std::optional<Partitions> partitions = TryPartition(input(), below, context);
    if (!partitions) return std::nullopt;
    return MapPartitions(*std::move(partitions), [this](SourcePtr partition) {
      return MakeTransform(std::move(partition), std::cref(transform_));
    });
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(Transform& source) : source(source), input(source.OpenInput()) {}

    std::optional<Batch> Next() override {
      while (std::optional<Batch> batch = input->Next()) {
        const uint64_t piece = batch->piece;
        Batch out = source.transform_(*std::move(batch), source.context());
        out.piece = piece;
        if (out.rows > 0) return out;
        source.context().CheckCancelled();
      }
      return std::nullopt;
    }

    Transform& source;
    std::unique_ptr<Cursor> input;
  };

  const std::function<Batch(Batch, const Context&)> transform_;
  const ColumnOrigin origin_;
};

class SerialSource final : public Source {
 public:
  explicit SerialSource(std::unique_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}

  size_t Start(const Context& /*context*/) override { return 1; }
  std::unique_ptr<Cursor> Open() override {
    return std::make_unique<Reader>(opened_.exchange(true) ? nullptr : std::move(cursor_));
  }
  uint64_t PieceLimit() const override { return 1; }

 private:
  struct Reader final : Cursor {
    explicit Reader(std::unique_ptr<Cursor> input) : input(std::move(input)) {}

    std::optional<Batch> Next() override {
      std::optional<Batch> batch = input == nullptr ? std::nullopt : input->Next();
      if (batch) batch->piece = 0;
      return batch;
    }

    std::unique_ptr<Cursor> input;
  };

  std::unique_ptr<Cursor> cursor_;
  std::atomic<bool> opened_ = false;
};

}  // namespace

SourcePtr MakeSerialSource(std::unique_ptr<Cursor> cursor) {
  return std::make_unique<SerialSource>(std::move(cursor));
}

SourcePtr MakePieceSource(uint64_t pieces, std::function<Batch(uint64_t)> make) {
  return std::make_unique<PieceSource>(pieces, std::move(make));
}

SourcePtr MakeTransform(SourcePtr input, std::function<Batch(Batch, const Context&)> transform,
                        ColumnOrigin origin) {
  return std::make_unique<Transform>(std::move(input), std::move(transform), std::move(origin));
}

Batch Concatenate(std::vector<Batch> batches) {
  return Concatenate(std::move(batches), {.instruction_set = InstructionSet::kBaseline});
}

Batch Concatenate(std::vector<Batch> batches, const Context& context) {
  constexpr size_t kLeastRowsForThreads = 1 << 16;
  if (batches.size() == 1) {
    for (Vector& column : batches[0].columns) column = column.Flatten();
    return std::move(batches[0]);
  }
  Batch all = {std::vector<Vector>(batches[0].columns.size())};
  for (const Batch& batch : batches) all.rows += batch.rows;
  if (all.rows >= UINT32_MAX - 1) {
    Fail(ErrorCode::kLimit, "a sort, join or window holds at most 4 billion rows in memory");
  }
  const auto copy_column = [&](size_t c) {
    Vector& column = all.columns[c] = Vector::Flat(batches[0].columns[c].type(), all.rows);
    const size_t width = WidthOf(column.type());
    size_t at = 0;
    for (Batch& batch : batches) {
      if (batch.rows == 0) continue;
      const Vector part = std::exchange(batch.columns[c], {}).Flatten();
      std::memcpy(column.mutable_values<char>() + at * width, part.values<char>(),
                  batch.rows * width);
      if (part.nulls() != nullptr) {
        std::memcpy(column.mutable_nulls() + at, part.nulls(), batch.rows);
      }
      if (PhysicalOf(column.type()) == Physical::kBytes) column.Retain(part);
      at += batch.rows;
    }
  };
  if (all.rows >= kLeastRowsForThreads && context.threads() > 1) {
    context.ForEach(all.columns.size(), copy_column);
  } else {
    for (size_t c = 0; c < all.columns.size(); ++c) copy_column(c);
  }
  return all;
}

size_t FlatBytes(const Batch& batch) {
  size_t bytes = 0;
  for (const Vector& column : batch.columns) {
    bytes += std::max(column.Bytes(), batch.rows * WidthOf(column.type()));
  }
  return bytes;
}

void SortByPiece(std::vector<Batch>& batches) {
  if (!std::ranges::is_sorted(batches, {}, &Batch::piece)) {
    std::stable_sort(batches.begin(), batches.end(),
                     [](const Batch& a, const Batch& b) { return a.piece < b.piece; });
  }
}

}  // namespace quern::internal
