#include "function/sketch_input.h"

#include "column/text.h"

namespace quern::internal {
namespace {

bool IsHashedAsWord(Type type) {
  return type.id() != TypeId::kDecimal &&
         (PhysicalOf(type) == Physical::kInt || IsFloat(type) || type == TypeId::kUBigInt);
}

}  // namespace

std::string_view SketchText(const Vector& values, size_t row, std::string& scratch) {
  const Type type = values.type();
  if (type == TypeId::kVarchar || type == TypeId::kJson) return values.At<std::string_view>(row);
  scratch.clear();
  if (IsFloat(type)) {
    AppendText(TypeId::kDouble, values.At<double>(row) + 0.0, scratch);
  } else {
    AppendText(values, row, scratch);
  }
  if (type.scale() > 0) {
    scratch.erase(scratch.find_last_not_of('0') + 1);
    if (scratch.back() == '.') scratch.pop_back();
  }
  return scratch;
}

Digester::Digests Digester::Of(const Vector& values, size_t rows) {
  if (halves_.size() < 2 * rows) halves_.resize(2 * rows);
  uint64_t* first = halves_.data();
  uint64_t* second = first + rows;
  const auto fill = [=](auto digest_at) {
    for (size_t row = 0; row < rows; ++row) {
      const Digest digest = digest_at(row);
      first[row] = digest.first;
      second[row] = digest.second;
    }
  };
  // A word is hashed in less time than its digest is looked up.
  if (IsHashedAsWord(values.type())) {
    kernels_.murmur(WordsOf(values, rows), rows, kSketchSeed, first, second);
  } else if (KnowsDictionary(values, rows)) {
    fill([entries = entries_.data(), codes = values.codes()](size_t r) {
      return entries[codes[r]];
    });
  } else {
    fill([&](size_t row) { return DigestOfText(values, row); });
  }
  return {first, second};
}

const int64_t* Digester::WordsOf(const Vector& values, size_t rows) {
  const Physical physical = PhysicalOf(values.type());
  if (physical == Physical::kInt && values.is_flat()) return values.values<int64_t>();
  if (words_.size() < rows) words_.resize(rows);
  int64_t* words = words_.data();
  if (physical == Physical::kInt && values.is_dictionary()) {
    const int64_t* entries = values.values<int64_t>();
    const uint32_t* codes = values.codes();
    for (size_t row = 0; row < rows; ++row) words[row] = entries[codes[row]];
    return words;
  }
  for (size_t row = 0; row < rows; ++row) {
    words[row] = physical == Physical::kInt     ? values.At<int64_t>(row)
                 : physical == Physical::kFloat ? WordOfDouble(values.At<double>(row))
                                                : static_cast<int64_t>(values.At<Int128>(row));
  }
  return words;
}

Digest Digester::DigestOfText(const Vector& values, size_t row) {
  if (values.IsNull(row)) return {};
  return DigestOfBytes(values.type() == TypeId::kBlob ? values.At<std::string_view>(row)
                                                      : SketchText(values, row, scratch_));
}

// A dictionary is hashed once enough rows have used it, so that a few rows never pay for a large
// one.
bool Digester::KnowsDictionary(const Vector& values, size_t rows) {
  if (!values.is_dictionary()) return false;
  if (values.dictionary() != dictionary_) {
    dictionary_ = values.dictionary();
    rows_with_dictionary_ = 0;
    entries_.clear();
  }
  rows_with_dictionary_ += rows;
  if (2 * rows_with_dictionary_ < dictionary_->size()) return false;
  for (size_t code = entries_.size(); code < dictionary_->size(); ++code) {
    entries_.push_back(DigestOfText(*dictionary_, code));
  }
  return true;
}

}  // namespace quern::internal
