#include "exec/aggregation/key_hasher.h"

namespace quern::internal {

void KeyHasher::Append(std::span<const Vector> keys, std::vector<uint64_t>& hashes) {
  constexpr size_t kMostEntries = 1 << 17;
  const size_t rows = keys[0].size();
  hashes.resize(hashes.size() + rows);
  uint64_t* out = hashes.data() + hashes.size() - rows;
  known_.resize(keys.size());
  for (size_t k = 0; k < keys.size(); ++k) {
    const std::shared_ptr<const Vector>& dictionary = keys[k].dictionary();
    Known& known = known_[k];
    if (known.dictionary != dictionary) known = {dictionary};
    known.rows += rows;
    const bool pays =
        dictionary != nullptr && dictionary->size() <= known.rows / 2 &&
        (dictionary->size() <= kMostEntries || PhysicalOf(keys[k].type()) == Physical::kBytes);
    if (!pays) {
      HashRows(keys[k], /*combine=*/k > 0, out);
      continue;
    }
    if (known.hashes.empty()) {
      known.hashes.resize(dictionary->size());
      HashRows(*dictionary, /*combine=*/false, known.hashes.data());
    }
    const uint32_t* codes = keys[k].codes();
    const uint64_t* hash_of = known.hashes.data();
    for (size_t row = 0; row < rows; ++row) {
      out[row] = k > 0 ? CombineHashes(out[row], hash_of[codes[row]]) : hash_of[codes[row]];
    }
  }
}

}  // namespace quern::internal
