#include "session/host/repeated_text.h"

#include <algorithm>
#include <array>

#include "session/host/host_values.h"

namespace quern::internal {
namespace {

constexpr size_t kMostTexts = 255;
constexpr size_t kMostTextBytes = 1 << 20;
constexpr size_t kFewestRows = 512;
// How long to stop trying once a column has had too many distinct values.
constexpr size_t kRowsBeforeNextTry = 1 << 20;

}  // namespace

bool RepeatedText::Intern(std::span<const std::string_view> texts, std::span<const uint8_t> nulls,
                          uint32_t* codes) {
  std::array<std::string_view, 128> part;
  for (size_t first = 0; first < texts.size(); first += part.size()) {
    const size_t count = std::min(part.size(), texts.size() - first);
    for (size_t i = 0; i < count && !nulls.empty(); ++i) {
      part[i] = nulls[first + i] == 0 ? texts[first + i] : std::string_view();
    }
    texts_.Intern(nulls.empty() ? &texts[first] : part.data(), count, codes + first);
    if (texts_.size() > kMostTexts || texts_.Bytes() > kMostTextBytes) return false;
  }
  return true;
}

std::optional<Vector> RepeatedText::Code(const ColumnView& column) {
  const auto* texts = std::get_if<std::span<const std::string_view>>(&column.values());
  const std::span<const uint8_t> nulls = column.nulls();
  if (texts == nullptr || texts->size() < kFewestRows) return std::nullopt;
  if (!nulls.empty() && nulls.size() != texts->size()) return std::nullopt;
  if (rows_to_pass_ > 0) {
    rows_to_pass_ -= std::min(rows_to_pass_, texts->size());
    return std::nullopt;
  }
  // The state is put back only once the array is accepted, so that refused text is not kept.
  RepeatedText known = std::exchange(*this, {});
  const auto codes = std::make_unique_for_overwrite<uint32_t[]>(texts->size());
  if (!known.Intern(*texts, nulls, codes.get())) {
    rows_to_pass_ = kRowsBeforeNextTry;
    return std::nullopt;
  }
  std::vector<std::string_view> entries = known.texts_.Strings();
  for (size_t row = 0; row < nulls.size(); ++row) {
    known.has_null_ |= nulls[row] != 0;
    codes[row] = nulls[row] != 0 ? entries.size() : codes[row];
  }
  if (known.has_null_) entries.emplace_back();
  if (known.dictionary_ == nullptr || known.dictionary_->size() != entries.size()) {
    Vector dictionary = ToVector(entries, TypeId::kVarchar, {});
    if (known.has_null_) dictionary.SetNull(entries.size() - 1);
    known.dictionary_ = std::make_shared<const Vector>(std::move(dictionary));
  }
  *this = std::move(known);
  Vector coded = Vector::Dictionary(dictionary_, texts->size());
  std::copy_n(codes.get(), coded.size(), coded.mutable_codes());
  return coded;
}

}  // namespace quern::internal
