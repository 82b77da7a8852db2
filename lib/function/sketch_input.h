// SQL values as sketches see them. Stored sketches depend on these rules, so they never change.
#pragma once

#include <vector>

#include "column/vector.h"
#include "simd/kernels.h"
#include "sketch/digest.h"

namespace quern::internal {

// A value as an item of a frequent-items sketch, which is also what is hashed for types that are
// neither numbers nor bytes. It may point into `scratch`.
std::string_view SketchText(const Vector& values, size_t row, std::string& scratch);

// The digests of one batch after another, for one thread.
class Digester {
 public:
  struct Digests {
    const uint64_t* first;
    const uint64_t* second;

    Digest operator[](size_t row) const { return {first[row], second[row]}; }
  };

  explicit Digester(InstructionSet instruction_set) : kernels_(simd::KernelsFor(instruction_set)) {}

  // Valid until the next call. That of a NULL means nothing.
  Digests Of(const Vector& values, size_t rows);

 private:
  const int64_t* WordsOf(const Vector& values, size_t rows);
  Digest DigestOfText(const Vector& values, size_t row);
  bool KnowsDictionary(const Vector& values, size_t rows);

  const simd::Kernels& kernels_;
  std::vector<int64_t> words_;
  std::vector<uint64_t> halves_;
  std::string scratch_;

  std::shared_ptr<const Vector> dictionary_;
  size_t rows_with_dictionary_ = 0;
  std::vector<Digest> entries_;
};

}  // namespace quern::internal
