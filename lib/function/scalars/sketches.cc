// The functions that read sketches and combine them.
#include "column/list.h"
#include "column/text.h"
#include "function/scalars/families.h"
#include "function/scalars/utf8.h"
#include "function/sketch_input.h"
#include "sketch/bloom.h"
#include "sketch/frequent.h"
#include "sketch/histogram.h"
#include "sketch/hll.h"
#include "sketch/integer_set.h"
#include "sketch/kll.h"
#include "sketch/theta.h"

namespace quern::internal {
namespace {

// Reads a sketch once for a run of rows that share it, as when one is joined to many values.
template <typename Sketch>
class LastSketch {
 public:
  explicit LastSketch(Sketch (*read)(std::string_view)) : read_(read) {}

  const Sketch& operator()(std::string_view stored) {
    if (!sketch_ || stored.data() != stored_.data() || stored.size() != stored_.size()) {
      sketch_ = read_(stored);
      stored_ = stored;
    }
    return *sketch_;
  }

 private:
  Sketch (*read_)(std::string_view);
  std::string_view stored_;
  std::optional<Sketch> sketch_;
};

template <typename Sketch>
LastSketch<Distribution> LastDistribution() {
  return LastSketch<Distribution>(
      [](std::string_view stored) { return Sketch::Read(stored).Sorted(); });
}

template <typename T>
std::string ListOfNumbers(const std::vector<T>& numbers) {
  ListWriter list;
  for (const T number : numbers) list.Add(number);
  return std::string(list.bytes());
}

std::vector<double> NumbersOfList(std::string_view list, std::string_view what) {
  std::vector<double> numbers;
  for (ListReader each(list, TypeId::kDouble); each.Next();) {
    if (each.is_null()) Fail(ErrorCode::kInvalid, what, " must not be NULL");
    numbers.push_back(each.Get<double>());
  }
  return numbers;
}

std::string ListOfBounds(EstimateBounds bounds) {
  return ListOfNumbers<double>({bounds.low, bounds.high});
}

template <typename Sketch>
Vector MapSketchQuantile(Type type, std::span<const Vector> args, size_t rows) {
  auto read = LastDistribution<Sketch>();
  return MapRows(type, args, rows, [&](std::string_view stored, double fraction) {
    const Distribution& values = read(stored);
    CheckFraction(fraction);
    return values.empty() ? std::nullopt : std::optional(values.Quantile(fraction));
  });
}

template <typename Sketch>
Vector MapSketchQuantiles(Type type, std::span<const Vector> args, size_t rows) {
  auto read = LastDistribution<Sketch>();
  return MapRows(type, args, rows,
                 [&](std::string_view stored, std::string_view list) -> std::optional<std::string> {
                   const Distribution& values = read(stored);
                   if (values.empty()) return std::nullopt;
                   std::vector<double> numbers = NumbersOfList(list, "a quantile");
                   for (double& number : numbers) number = values.Quantile(number);
                   return ListOfNumbers(numbers);
                 });
}

template <typename Sketch>
Vector MapSketchRank(Type type, std::span<const Vector> args, size_t rows) {
  auto read = LastDistribution<Sketch>();
  return MapRows(type, args, rows, [&](std::string_view stored, double value) {
    const Distribution& values = read(stored);
    return values.empty() ? std::nullopt : std::optional(values.Rank(value));
  });
}

std::string KllHistogram(std::string_view kll, std::string_view edges) {
  return ListOfNumbers(
      Kll::Read(kll).Sorted().Histogram(NumbersOfList(edges, "the edge of a histogram")));
}

std::string FrequentItems(std::string_view stored, int64_t k) {
  if (k < 0) Fail(ErrorCode::kInvalid, "the k of frequent_items must not be negative");
  const Frequent sketch = Frequent::Read(stored);
  ListWriter list;
  for (const Frequent::Item& item : sketch.Top(k)) {
    if (!IsValidUtf8(item.text)) {
      Fail(ErrorCode::kData, "the frequent-items sketch holds an item that is not UTF-8 text");
    }
    list.Add(item.text);
  }
  return std::string(list.bytes());
}

// Of a sketch and a value of any type. Calls ask(sketch, row) where neither is NULL.
template <typename Ask>
Vector AskAboutValues(Type type, std::span<const Vector> args, size_t rows, Ask ask) {
  RowMapping mapping(type, args, rows);
  for (size_t row = 0; row < rows; ++row) {
    if (!mapping.result.IsNull(row)) mapping.Set(row, ask(args[0].At<std::string_view>(row), row));
  }
  return std::move(mapping.result);
}

Vector MapFrequentCount(Type type, std::span<const Vector> args, size_t rows) {
  LastSketch<Frequent> read(Frequent::Read);
  std::string scratch;
  return AskAboutValues(type, args, rows, [&](std::string_view stored, size_t row) {
    return read(stored).Count(SketchText(args[1], row, scratch));
  });
}

ExprPtr FitBloomContains(ScalarCall& call) {
  return call.Partial(TypeId::kBoolean, [](std::span<const Vector> args, size_t rows,
                                           const Context& context) {
    Digester digester(context.instruction_set);
    const Digester::Digests digests = digester.Of(args[1], rows);
    LastSketch<StoredBloom> read([](std::string_view stored) { return StoredBloom(stored); });
    return AskAboutValues(TypeId::kBoolean, args, rows, [&](std::string_view stored, size_t row) {
      return read(stored).Contains(digests[row]);
    });
  });
}

// NULL is the state of a group without values, and so counts 0.
Vector MapBitmapCount(Type type, std::span<const Vector> args, size_t rows) {
  Vector counts = Vector::Flat(type, rows);
  for (size_t row = 0; row < rows; ++row) {
    counts.mutable_values<int64_t>()[row] =
        args[0].IsNull(row) ? 0 : IntegerSet::CountStored(args[0].At<std::string_view>(row));
  }
  return counts;
}

Vector MapBitmapContains(Type type, std::span<const Vector> args, size_t rows) {
  LastSketch<StoredIntegerSet> read(
      [](std::string_view stored) { return StoredIntegerSet(stored); });
  return MapRows(type, args, rows, [&](std::string_view stored, int64_t value) {
    return read(stored).Contains(value);
  });
}

}  // namespace

Scalars SketchScalars() {
  using namespace sql_types;
  using Bytes = std::string_view;
  const Type doubles = Type::List(kDouble);
  return {
      Partial("hll_estimate", {kBlob}, kDouble, [](Bytes s) { return Hll::Read(s).Estimate(); }),
      Partial("hll_bounds", {kBlob, kBigInt}, doubles,
              [](Bytes s, int64_t sigmas) { return ListOfBounds(Hll::Read(s).Bounds(sigmas)); }),
      Partial("theta_estimate", {kBlob}, kDouble,
              [](Bytes s) { return ThetaSample::Read(s).Estimate(); }),
      Partial("theta_bounds", {kBlob, kBigInt}, doubles,
              [](Bytes s, int64_t z) { return ListOfBounds(ThetaSample::Read(s).Bounds(z)); }),
      Partial("theta_union", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) {
                return StoredForm(Union(ThetaSample::Read(a), ThetaSample::Read(b)));
              }),
      Partial("theta_intersect", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) {
                return StoredForm(Intersection(ThetaSample::Read(a), ThetaSample::Read(b)));
              }),
      Partial("theta_difference", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) {
                return StoredForm(Difference(ThetaSample::Read(a), ThetaSample::Read(b)));
              }),
      {"histogram_quantile", {kBlob, kDouble}, kDouble, MapSketchQuantile<Histogram>, true},
      {"histogram_quantile", {kBlob, doubles}, doubles, MapSketchQuantiles<Histogram>, true},
      {"histogram_rank", {kBlob, kDouble}, kDouble, MapSketchRank<Histogram>, true},
      {"kll_quantile", {kBlob, kDouble}, kDouble, MapSketchQuantile<Kll>, true},
      {"kll_quantile", {kBlob, doubles}, doubles, MapSketchQuantiles<Kll>, true},
      {"kll_rank", {kBlob, kDouble}, kDouble, MapSketchRank<Kll>, true},
      Partial(
          "kll_import", {kBlob, kVarchar}, kBlob,
          [](Bytes s, Bytes items) { return StoredForm(Kll::Import(s, KllItemsNamed(items))); }),
      Partial("kll_histogram", {kBlob, doubles}, Type::List(kBigInt),
              [](Bytes s, Bytes edges) { return KllHistogram(s, edges); }),
      Partial("frequent_items", {kBlob, kBigInt}, Type::List(kVarchar),
              [](Bytes s, int64_t k) { return FrequentItems(s, k); }),
      {"frequent_count", {kBlob, kAny}, kBigInt, MapFrequentCount, true},
      {"bloom_contains", {kBlob, kAny}, FitBloomContains},
      {"bitmap_count", {kBlob}, kBigInt, MapBitmapCount, true},
      {"bitmap_contains", {kBlob, kBigInt}, kBoolean, MapBitmapContains, true},
      Partial("bitmap_values", {kBlob}, Type::List(kBigInt),
              [](Arena& arena, Bytes s) {
                CheckTextSize(IntegerSet::CountStored(s) * sizeof(int64_t), arena);
                return ListOfNumbers(StoredIntegerSet(s).SortedValues());
              }),
      Partial("bitmap_union", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) { return StoredForm(IntegerSet::Union(a, b)); }),
      Partial("bitmap_intersect", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) { return StoredForm(IntegerSet::Intersection(a, b)); }),
      Partial("bitmap_difference", {kBlob, kBlob}, kBlob,
              [](Bytes a, Bytes b) { return StoredForm(IntegerSet::Difference(a, b)); }),
  };
}

}  // namespace quern::internal
