#include "exec/repeat.h"

#include <algorithm>

#include "column/list.h"
#include "exec/project.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// Makes several batches of each one. `step` gives the next of them from `position`, which starts
// at 0 for each input batch, and moves it on; it returns nothing once that batch is used up.
class Repeater final : public StreamingSource {
 public:
  using Step = std::function<std::optional<Batch>(const Batch& input, const Batch& values,
                                                  size_t& position)>;

  Repeater(SourcePtr input, std::vector<ExprPtr> values, Step step)
      : StreamingSource(std::move(input)), values_(std::move(values)), step_(std::move(step)) {}

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(Repeater& source) : source(source), input(source.OpenInput()) {}

    std::optional<Batch> Next() override {
      while (true) {
        if (batch) {
          if (std::optional<Batch> out = source.step_(*batch, values, position)) return out;
          source.context().CheckCancelled();
        }
        batch = input->Next();
        if (!batch) return std::nullopt;
        values = Project(source.values_, *batch, source.context());
        position = 0;
      }
    }

    Repeater& source;
    std::unique_ptr<Cursor> input;
    std::optional<Batch> batch;
    Batch values;
    size_t position = 0;
  };

  const std::vector<ExprPtr> values_;
  const Step step_;
};

}  // namespace

std::optional<Batch> UnnestFrom(const Batch& input, const Batch& lists, size_t& row) {
  std::vector<VectorBuilder> elements;
  for (const Vector& list : lists.columns) {
    elements.emplace_back(list.type().id() == TypeId::kList ? list.type().element() : list.type());
  }
  std::vector<uint32_t> origins;
  for (; row < input.rows && origins.size() < kBatchRows; ++row) {
    size_t end = origins.size();
    for (size_t i = 0; i < elements.size(); ++i) {
      const Vector& list = lists.columns[i];
      if (!list.IsNull(row)) AppendElements(list.At<std::string_view>(row), elements[i]);
      end = std::max(end, elements[i].size());
    }
    for (VectorBuilder& column : elements) {
      while (column.size() < end) column.AddNull();
    }
    origins.resize(end, row);
  }
  if (origins.empty()) return std::nullopt;
  Batch out = input.Take(origins);
  for (VectorBuilder& column : elements) out.columns.push_back(column.Finish());
  return out;
}

SourcePtr MakeUnnest(SourcePtr input, std::vector<ExprPtr> lists) {
  return std::make_unique<Repeater>(std::move(input), std::move(lists), UnnestFrom);
}

SourcePtr MakeExpand(SourcePtr input, std::vector<ExprPtr> keys,
                     std::vector<std::vector<bool>> sets) {
  auto step = [sets = std::move(sets)](const Batch& batch, const Batch& values,
                                       size_t& set) -> std::optional<Batch> {
    if (set == sets.size()) return std::nullopt;
    Batch out = batch;
    for (size_t k = 0; k < values.columns.size(); ++k) {
      const Vector& key = values.columns[k];
      out.columns.push_back(sets[set][k] ? key
                                         : Vector::Constant(Datum::Null(key.type()), out.rows));
    }
    out.columns.push_back(Vector::Constant(Datum::BigInt(static_cast<int64_t>(set++)), out.rows));
    return out;
  };
  return std::make_unique<Repeater>(std::move(input), std::move(keys), std::move(step));
}

}  // namespace quern::internal
