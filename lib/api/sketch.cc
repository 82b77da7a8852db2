#include "quern/sketch.hpp"

#include "column/batch.h"
#include "function/sketch_input.h"
#include "session/host/host_values.h"
#include "sketch/bloom.h"
#include "sketch/frequent.h"
#include "sketch/histogram.h"
#include "sketch/hll.h"
#include "sketch/kll.h"
#include "sketch/theta.h"

namespace quern {
namespace internal {
namespace {

template <typename Sketch>
SketchPtr<Sketch> OwnSketch(Sketch sketch) {
  return {new Sketch(std::move(sketch)), [](Sketch* owned) { delete owned; }};
}

// With the type that its elements have in C++.
Vector VectorOfOwnType(const ColumnView& column) {
  const Type type =
      std::visit([]<typename Host>(std::span<const Host>) { return ToDatum(Value(Host{})).type(); },
                 column.values());
  return ToVector(column, type, Context{});
}

// Nothing for NULL.
std::optional<Digest> DigestOfHostValue(const Value& value) {
  if (const auto* word = std::get_if<int64_t>(&value.variant())) return DigestOfWord(*word);
  const Datum datum = ToDatum(value);
  if (datum.is_null()) return std::nullopt;
  if (PhysicalOf(datum.type()) == Physical::kBytes)
    return DigestOfBytes(datum.as<std::string_view>());
  return Digester(InstructionSet::kBaseline).Of(Vector::Constant(datum, 1), 1)[0];
}

template <typename Sketch>
void AddHostValue(const Value& value, Sketch& sketch) {
  if (const std::optional<Digest> digest = DigestOfHostValue(value)) sketch.Add(*digest);
}

template <typename Sketch>
void AddHostColumn(const ColumnView& column, Sketch& sketch) {
  const Vector values = VectorOfOwnType(column);
  const uint8_t* nulls = values.nulls();
  Digester digester(BestInstructionSet());
  for (size_t first = 0; first < values.size(); first += kBatchRows) {
    const size_t rows = std::min(kBatchRows, values.size() - first);
    const Digester::Digests digests = digester.Of(values.Slice(first, rows), rows);
    for (size_t row = 0; row < rows; ++row) {
      if (nulls == nullptr || nulls[first + row] == 0) sketch.Add(digests[row]);
    }
  }
}

void AddItems(const Vector& values, Frequent& sketch) {
  std::string scratch;
  for (size_t row = 0; row < values.size(); ++row) {
    if (!values.IsNull(row)) sketch.Add(SketchText(values, row, scratch));
  }
}

template <typename Sketch>
void AddHostNumber(const Value& value, Sketch& sketch) {
  const Datum number = ToDatum(value, TypeId::kDouble);
  if (!number.is_null()) sketch.Add(number.as<double>());
}

template <typename Sketch>
void AddHostNumbers(const ColumnView& values, Sketch& sketch) {
  const Vector numbers = ToVector(values, TypeId::kDouble, Context{});
  for (size_t row = 0; row < numbers.size(); ++row) {
    if (!numbers.IsNull(row)) sketch.Add(numbers.At<double>(row));
  }
}

template <typename Sketch>
std::optional<double> QuantileOfSketch(const Sketch& sketch, double fraction) {
  CheckFraction(fraction);
  return sketch.empty() ? std::nullopt : std::optional(sketch.Sorted().Quantile(fraction));
}

template <typename Sketch>
std::optional<double> RankInSketch(const Sketch& sketch, double value) {
  return sketch.empty() ? std::nullopt : std::optional(sketch.Sorted().Rank(value));
}

Bounds PublicBounds(EstimateBounds bounds) { return {bounds.low, bounds.high}; }

}  // namespace
}  // namespace internal

using internal::OwnSketch;
using internal::StoredForm;

HllSketch::HllSketch(int lg_k) : sketch_(OwnSketch(internal::Hll(lg_k))) {}

HllSketch HllSketch::FromBytes(std::string_view bytes) {
  HllSketch read;
  *read.sketch_ = internal::Hll::Read(bytes);
  return read;
}

std::string HllSketch::ToBytes() const { return StoredForm(*sketch_); }
void HllSketch::Add(const Value& value) { internal::AddHostValue(value, *sketch_); }
void HllSketch::AddAll(const ColumnView& values) { internal::AddHostColumn(values, *sketch_); }
void HllSketch::Merge(const HllSketch& other) { sketch_->Merge(other.ToBytes()); }
double HllSketch::Estimate() const { return sketch_->Estimate(); }

Bounds HllSketch::EstimateBounds(int sigmas) const {
  return internal::PublicBounds(sketch_->Bounds(sigmas));
}

ThetaSketch::ThetaSketch(int lg_k) : sketch_(OwnSketch(internal::Theta(lg_k))) {}

ThetaSketch ThetaSketch::FromBytes(std::string_view bytes) {
  ThetaSketch read;
  *read.sketch_ = internal::Theta::Read(bytes);
  return read;
}

std::string ThetaSketch::ToBytes() const { return StoredForm(*sketch_); }
void ThetaSketch::Add(const Value& value) { internal::AddHostValue(value, *sketch_); }
void ThetaSketch::AddAll(const ColumnView& values) { internal::AddHostColumn(values, *sketch_); }
void ThetaSketch::Merge(const ThetaSketch& other) { sketch_->Merge(other.ToBytes()); }
double ThetaSketch::Estimate() const { return sketch_->Sample().Estimate(); }

Bounds ThetaSketch::EstimateBounds(int sigmas) const {
  return internal::PublicBounds(sketch_->Sample().Bounds(sigmas));
}

ThetaSketch ThetaSketch::Intersect(const ThetaSketch& other) const {
  return FromBytes(StoredForm(internal::Intersection(sketch_->Sample(), other.sketch_->Sample())));
}

ThetaSketch ThetaSketch::Difference(const ThetaSketch& other) const {
  return FromBytes(StoredForm(internal::Difference(sketch_->Sample(), other.sketch_->Sample())));
}

HistogramSketch::HistogramSketch() : sketch_(OwnSketch(internal::Histogram())) {}

HistogramSketch HistogramSketch::FromBytes(std::string_view bytes) {
  HistogramSketch read;
  read.sketch_->Merge(bytes);
  return read;
}

std::string HistogramSketch::ToBytes() const { return StoredForm(*sketch_); }
void HistogramSketch::Add(const Value& value) { internal::AddHostNumber(value, *sketch_); }
void HistogramSketch::AddAll(const ColumnView& values) {
  internal::AddHostNumbers(values, *sketch_);
}
void HistogramSketch::Merge(const HistogramSketch& other) { sketch_->Merge(other.ToBytes()); }

std::optional<double> HistogramSketch::Quantile(double fraction) const {
  return internal::QuantileOfSketch(*sketch_, fraction);
}

std::optional<double> HistogramSketch::Rank(double value) const {
  return internal::RankInSketch(*sketch_, value);
}

KllSketch::KllSketch(int k) : sketch_(OwnSketch(internal::Kll(k))) {}

KllSketch KllSketch::FromBytes(std::string_view bytes) {
  KllSketch read;
  *read.sketch_ = internal::Kll::Read(bytes);
  return read;
}

KllSketch KllSketch::Import(std::string_view bytes, std::string_view items) {
  KllSketch read;
  *read.sketch_ = internal::Kll::Import(bytes, internal::KllItemsNamed(items));
  return read;
}

std::string KllSketch::ToBytes() const { return StoredForm(*sketch_); }
void KllSketch::Add(const Value& value) { internal::AddHostNumber(value, *sketch_); }
void KllSketch::AddAll(const ColumnView& values) { internal::AddHostNumbers(values, *sketch_); }
void KllSketch::Merge(const KllSketch& other) { sketch_->Merge(other.ToBytes()); }

std::optional<double> KllSketch::Quantile(double fraction) const {
  return internal::QuantileOfSketch(*sketch_, fraction);
}

std::optional<double> KllSketch::Rank(double value) const {
  return internal::RankInSketch(*sketch_, value);
}

std::vector<int64_t> KllSketch::Histogram(ListOf<double> edges) const {
  return sketch_->Sorted().Histogram(edges);
}

FrequentSketch::FrequentSketch(int size) : sketch_(OwnSketch(internal::Frequent(size))) {}

FrequentSketch FrequentSketch::FromBytes(std::string_view bytes) {
  FrequentSketch read;
  *read.sketch_ = internal::Frequent::Read(bytes);
  return read;
}

std::string FrequentSketch::ToBytes() const { return StoredForm(*sketch_); }

void FrequentSketch::Add(const Value& value) {
  internal::AddItems(internal::Vector::Constant(internal::ToDatum(value), 1), *sketch_);
}

void FrequentSketch::AddAll(const ColumnView& values) {
  internal::AddItems(internal::VectorOfOwnType(values), *sketch_);
}

void FrequentSketch::Merge(const FrequentSketch& other) { sketch_->Merge(other.ToBytes()); }

std::vector<FrequentSketch::Item> FrequentSketch::Top(size_t k) const {
  std::vector<Item> items;
  for (const auto& [text, count] : sketch_->Top(k)) items.push_back({std::string(text), count});
  return items;
}

int64_t FrequentSketch::Count(const Value& value) const {
  const auto item = internal::Vector::Constant(internal::ToDatum(value), 1);
  std::string scratch;
  return item.IsNull(0) ? 0 : sketch_->Count(internal::SketchText(item, 0, scratch));
}

BloomFilter::BloomFilter(int64_t capacity, double error)
    : sketch_(OwnSketch(internal::Bloom(internal::BloomShape::For(capacity, error)))) {}

BloomFilter BloomFilter::FromBytes(std::string_view bytes) {
  BloomFilter read(1, 0.5);
  *read.sketch_ = internal::Bloom::Read(bytes);
  return read;
}

std::string BloomFilter::ToBytes() const { return StoredForm(*sketch_); }
void BloomFilter::Add(const Value& value) { internal::AddHostValue(value, *sketch_); }
void BloomFilter::AddAll(const ColumnView& values) { internal::AddHostColumn(values, *sketch_); }
void BloomFilter::Merge(const BloomFilter& other) { sketch_->Merge(other.ToBytes()); }

bool BloomFilter::Contains(const Value& value) const {
  const std::optional<internal::Digest> digest = internal::DigestOfHostValue(value);
  return digest && sketch_->Contains(*digest);
}

}  // namespace quern
