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
    explicit Reader(Repeater& source)
        : source(source), step(source.step_), input(source.OpenInput()) {}

    std::optional<Batch> Next() override {
      while (true) {
        if (batch) {
          if (std::optional<Batch> out = step(*batch, values, position)) return out;
          source.context().CheckCancelled();
        }
        batch = input->Next();
        if (!batch) return std::nullopt;
        values = Project(source.values_, *batch, source.context());
        position = 0;
      }
    }

    Repeater& source;
    Step step;  // A copy, since a step may remember things between batches.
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

namespace {

// Where the lists are codes into a dictionary, each entry is decoded once, and the elements come
// out as codes too.
class Unnester {
 public:
  std::optional<Batch> operator()(const Batch& input, const Batch& lists, size_t& row) {
    if (lists.columns.size() > 1 || !TryDecode(lists.columns[0], row == 0 ? input.rows : 0)) {
      return UnnestFrom(input, lists, row);
    }
    const uint32_t* entries = lists.columns[0].codes();
    size_t end = row;
    size_t count = 0;
    for (; end < input.rows && count < 4 * kBatchRows; ++end) count += SizeOf(entries[end]);
    if (count == 0) return std::nullopt;

    // Most lists are short, so a fixed number of places is filled without a branch.
    constexpr uint32_t kShortList = 4;
    std::vector<uint32_t> origins(count + kShortList);
    Vector elements = Vector::Dictionary(elements_, count + kShortList);
    uint32_t* codes = elements.mutable_codes();
    for (size_t at = 0; row < end; at += SizeOf(entries[row++])) {
      const uint32_t start = starts_[entries[row]];
      const auto fill = [&](uint32_t i) {
        origins[at + i] = row;
        codes[at + i] = start + i;
      };
      for (uint32_t i = 0; i < kShortList; ++i) fill(i);
      for (uint32_t i = kShortList; i < SizeOf(entries[row]); ++i) fill(i);
    }
    Batch out = input.Take(Rows(origins).first(count));
    out.columns.push_back(elements.Slice(0, count));
    return out;
  }

 private:
  uint32_t SizeOf(uint32_t entry) const { return starts_[entry + 1] - starts_[entry]; }

  // A dictionary is decoded once it has come with as many rows as it has entries.
  bool TryDecode(const Vector& lists, size_t new_rows) {
    constexpr size_t kMostEntries = 1 << 16;
    if (!lists.is_dictionary() || lists.type().id() != TypeId::kList) return false;
    if (dictionary_ != lists.dictionary()) *this = Unnester();
    dictionary_ = lists.dictionary();
    rows_ += new_rows;
    if (elements_ != nullptr) return true;
    if (dictionary_->size() > std::min(rows_, kMostEntries)) return false;
    VectorBuilder elements(lists.type().element());
    starts_ = {0};
    for (size_t entry = 0; entry < dictionary_->size(); ++entry) {
      if (!dictionary_->IsNull(entry)) {
        AppendElements(dictionary_->At<std::string_view>(entry), elements);
      }
      starts_.push_back(elements.size());
    }
    elements_ = std::make_shared<const Vector>(elements.Finish());
    return true;
  }

  std::shared_ptr<const Vector> dictionary_;
  size_t rows_ = 0;                         // That have come with the dictionary.
  std::shared_ptr<const Vector> elements_;  // Of all entries, one list after another.
  std::vector<uint32_t> starts_;            // Of each entry's elements.
};

}  // namespace

SourcePtr MakeUnnest(SourcePtr input, std::vector<ExprPtr> lists) {
  return std::make_unique<Repeater>(std::move(input), std::move(lists), Unnester());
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
