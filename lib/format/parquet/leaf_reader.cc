#include "format/parquet/leaf_reader.h"

#include <algorithm>
#include <bit>

#include "format/parquet/errors.h"

namespace quern::internal::parquet {
namespace {

// About what an entry takes on its way into a list: its levels, its value twice, and its offset.
constexpr size_t kBytesPerEntry = 48;
constexpr size_t kLevelsAhead = 8192;

bool UsesDictionary(Encoding encoding) {
  return encoding == Encoding::kRleDictionary || encoding == Encoding::kPlainDictionary;
}

// Returns how many of the levels are `wanted`.
size_t CountAndCheckLevels(std::span<const uint8_t> levels, uint8_t wanted, uint8_t greatest) {
  uint32_t count = 0;
  uint8_t highest = 0;
  for (const uint8_t level : levels) {
    count += level == wanted;
    highest = std::max(highest, level);
  }
  ExpectIn("a page", highest <= greatest, "a level is too high for the column");
  return count;
}

// Gives each slot the next of `values`, or `filler` if it is NULL. In two loops, so that neither
// has a branch. `values` has one readable element past its end, as every vector has.
template <typename T>
void Spread(const T* __restrict values, std::span<const uint8_t> nulls, T filler,
            T* __restrict out) {
  for (size_t slot = 0; slot < nulls.size(); ++slot) {
    out[slot] = *values;
    values += 1 - nulls[slot];
  }
  for (size_t slot = 0; slot < nulls.size(); ++slot) {
    out[slot] = nulls[slot] != 0 ? filler : out[slot];
  }
}

}  // namespace

LeafReader::LeafReader(const File& file, const Node& leaf, const ColumnChunk& chunk,
                       ReadContext& context)
    : leaf_(leaf),
      context_(context),
      pages_(file, chunk, context),
      left_in_chunk_(chunk.values),
      dictionary_memory_(context.memory),
      rows_memory_(context.memory) {
  ExpectIn("the footer", chunk.physical == leaf.leaf.physical,
           "the column's chunk has another type than the schema");
}

bool LeafReader::EnsurePage() {
  while (left_in_page_ == 0) {
    if (left_in_chunk_ == 0) return false;
    value_decoder_ = nullptr;
    code_decoder_.reset();
    if (has_strings() && !parts_.empty()) held_page_bytes_ += page_.bytes.size();
    page_ = {};  // Frees the last page before the next is allocated.
    page_ = pages_.Next();
    page_.header.type == PageType::kDictionary ? ReadDictionary() : StartDataPage();
  }
  return true;
}

void LeafReader::ReadDictionary() {
  ExpectIn("a column chunk", dictionary_ == nullptr, "it has two dictionaries");
  ExpectIn("a page",
           page_.header.encoding == Encoding::kPlain || UsesDictionary(page_.header.encoding),
           "its dictionary is not plain");
  const size_t size = page_.header.values;
  ExpectIn("a page", size <= 8 * page_.bytes.size(), "it ends early");
  dictionary_memory_.Resize(
      size * (WidthOf(leaf_.type) + 1) + (has_strings() ? page_.bytes.size() : 0), "a dictionary");
  const Vector values = FromStored(
      leaf_.leaf, MakeValueDecoder(leaf_.leaf, Encoding::kPlain, page_.bytes, nullptr)->Read(size));
  Vector entries = Vector::Flat(values.type(), size + 1);
  std::memcpy(entries.mutable_values<char>(), values.values<char>(), size * WidthOf(values.type()));
  if (has_strings()) entries.arena().Retain(page_.owner);
  dictionary_size_ = size;
  dictionary_ = std::make_shared<const Vector>(entries.Slice(0, size));
  entries.SetNull(size);
  dictionary_with_null_ = std::make_shared<const Vector>(std::move(entries));
}

HybridDecoder LeafReader::TakeLevels(ByteReader& in, uint8_t greatest, Encoding encoding,
                                     size_t v2_bytes, std::string& converted) const {
  const auto bits = static_cast<int>(std::bit_width(greatest));
  if (page_.header.type == PageType::kDataV2) return {in.Raw(v2_bytes), bits};
  if (greatest == 0) return {};
  if (encoding == Encoding::kRle) return {in.Raw(in.Fixed<uint32_t>()), bits};
  in.Expect(encoding == Encoding::kBitPacked, "its levels have an unknown encoding");
  const size_t count = page_.header.values;
  converted = BitPackedAsHybrid(in.Raw(CeilDiv(count * bits, 8)), count, bits);
  return {{converted.data(), converted.size() - kDecoderSlack}, bits};
}

void LeafReader::StartDataPage() {
  const PageHeader& header = page_.header;
  ExpectIn("a page", header.values <= left_in_chunk_, "it has more values than its column chunk");
  left_in_chunk_ -= left_in_page_ = header.values;
  ByteReader in(page_.bytes, "a page");
  repetition_decoder_ = TakeLevels(in, leaf_.levels.slot_repetition, header.repetition_encoding,
                                   header.repetition_bytes, converted_repetitions_);
  definition_decoder_ = TakeLevels(in, leaf_.levels.definition, header.definition_encoding,
                                   header.definition_bytes, converted_definitions_);
  value_bytes_ = in.Raw(in.remaining());
}

Vector LeafReader::ReadCodes(size_t count) {
  if (!code_decoder_) {
    ExpectIn("a column chunk", dictionary_ != nullptr, "its dictionary is missing");
    ByteReader in(value_bytes_, "a page");
    const int bits = in.Fixed<uint8_t>();
    in.Expect(bits <= 32, "its dictionary codes have more than 32 bits");
    code_decoder_.emplace(in.Raw(in.remaining()), bits);
  }
  Vector out = Vector::Dictionary(dictionary_, count);
  uint32_t* const codes = out.mutable_codes();
  code_decoder_->Read(count, codes);
  const auto size = static_cast<uint32_t>(dictionary_size_);
  uint32_t outside = 0;
  for (size_t i = 0; i < count; ++i) outside |= codes[i] >= size;
  ExpectIn("a page", outside == 0, "a code is outside its dictionary");
  return out;
}

Vector LeafReader::ReadValues(size_t count) {
  if (UsesDictionary(page_.header.encoding)) return ReadCodes(count);
  if (value_decoder_ == nullptr) {
    value_decoder_ =
        MakeValueDecoder(leaf_.leaf, page_.header.encoding, value_bytes_, context_.memory);
  }
  Vector out = FromStored(leaf_.leaf, value_decoder_->Read(count));
  if (has_strings()) out.arena().Retain(page_.owner);
  return out;
}

void LeafReader::ReadEntries(size_t count) {
  const size_t first = definitions_.size();
  definitions_.resize(first + count);
  repetitions_.resize(first + count);
  size_t values = count;
  if (const uint8_t defined = leaf_.levels.definition; defined > 0) {
    definition_decoder_.Read(count, definitions_.data() + first);
    values = CountAndCheckLevels(std::span(definitions_).subspan(first), defined, defined);
  }
  if (values > 0) parts_.push_back(ReadValues(values));
  left_in_page_ -= count;
}

void LeafReader::ReadFlatRows(size_t rows) {
  while (definitions_.size() < rows) {
    ExpectIn("a column chunk", EnsurePage(), "it has fewer rows than the footer says");
    ReadEntries(std::min(rows - definitions_.size(), left_in_page_));
  }
}

// A row may go on in the next page.
void LeafReader::ReadRepeatedRows(size_t rows) {
  size_t unstarted = rows;
  while (EnsurePage()) {
    if (next_ahead_ == ahead_.size()) {
      ahead_.resize(std::min(kLevelsAhead, left_in_page_));
      repetition_decoder_.Read(ahead_.size(), ahead_.data());
      next_ahead_ = 0;
    }
    const std::span<const uint8_t> ahead = std::span(ahead_).subspan(next_ahead_);
    ExpectIn("a column chunk", unstarted < rows || ahead[0] == 0, "it starts within a row");
    // No entry starts two rows, so as many entries as there are rows left can be taken unseen.
    size_t count = 0;
    while (unstarted > 0 && count < ahead.size()) {
      const size_t step = std::min(unstarted, ahead.size() - count);
      unstarted -= CountAndCheckLevels(ahead.subspan(count, step), 0, leaf_.levels.slot_repetition);
      count += step;
    }
    while (count < ahead.size() && ahead[count] != 0) ++count;

    const size_t entries = definitions_.size() + count;
    if (entries > INT32_MAX) Fail(ErrorCode::kLimit, "a list has more than 2 billion elements");
    const size_t bytes = entries * kBytesPerEntry + held_page_bytes_;
    if (bytes > rows_memory_.bytes()) rows_memory_.Resize(bytes, "a list");
    ReadEntries(count);
    std::copy_backward(ahead.begin(), ahead.begin() + count, repetitions_.end());
    next_ahead_ += count;
    if (count < ahead.size()) break;
  }
  ExpectIn("a column chunk", unstarted == 0, "it has fewer rows than the footer says");
}

Vector LeafReader::JoinParts() const {
  if (parts_.size() == 1) return parts_[0];
  size_t size = 0;
  for (const Vector& part : parts_) size += part.size();
  if (dictionary_ != nullptr && std::ranges::all_of(parts_, &Vector::is_dictionary)) {
    Vector out = Vector::Dictionary(dictionary_, size);
    uint32_t* next = out.mutable_codes();
    for (const Vector& part : parts_) next = std::copy_n(part.codes(), part.size(), next);
    return out;
  }
  Vector out = Vector::Flat(leaf_.type, size);
  char* next = out.mutable_values<char>();
  for (const Vector& part : parts_) {
    next = std::copy_n(part.Flatten().values<char>(), part.size() * WidthOf(leaf_.type), next);
    out.Retain(part);
  }
  return out;
}

std::vector<uint8_t> LeafReader::NullsOfSlots() const {
  const NodeLevels levels = leaf_.levels;
  std::vector<uint8_t> nulls = definitions_;
  if (levels.slot_definition > 0) {
    std::erase_if(nulls, [=](uint8_t definition) { return definition < levels.slot_definition; });
  }
  for (uint8_t& level : nulls) level = level < levels.definition;
  return nulls;
}

Vector LeafReader::SpreadOverSlots(const Vector& values) {
  const uint8_t slot_definition = leaf_.levels.slot_definition;
  uint32_t slots = 0;
  for (const uint8_t definition : definitions_) slots += definition >= slot_definition;
  if (leaf_.type == TypeId::kNull) return Vector::Constant(Datum(), slots);
  if (slots == values.size()) return values;
  const std::vector<uint8_t> nulls = NullsOfSlots();
  if (values.is_dictionary()) {
    dictionary_ = dictionary_with_null_;
    Vector out = Vector::Dictionary(dictionary_, slots);
    Spread<uint32_t>(values.codes(), nulls, dictionary_size_, out.mutable_codes());
    return out;
  }
  Vector out = Vector::Flat(leaf_.type, slots);
  WithPhysical(leaf_.type, [&]<typename T>(T zero) {
    Spread(values.values<T>(), nulls, zero, out.mutable_values<T>());
  });
  std::ranges::copy(nulls, out.mutable_nulls());
  out.Retain(values);
  return out;
}

size_t LeafReader::MostRows() {
  const bool ends_with_page = has_strings() && leaf_.levels.slot_repetition == 0;
  return ends_with_page && EnsurePage() ? left_in_page_ : SIZE_MAX;
}

Vector LeafReader::Read(size_t rows) {
  held_page_bytes_ = 0;
  repetitions_.clear();
  definitions_.clear();
  leaf_.levels.slot_repetition == 0 ? ReadFlatRows(rows) : ReadRepeatedRows(rows);
  if (leaf_.type == TypeId::kNull) parts_.clear();
  const Vector values = JoinParts();
  parts_.clear();
  return SpreadOverSlots(values);
}

}  // namespace quern::internal::parquet
