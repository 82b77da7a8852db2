#include "exec/join/matcher.h"

#include <algorithm>
#include <numeric>

#include "exec/project.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

constexpr uint32_t kEndOfChain = JoinTable::kNoRow;

JoinTable IndexRightRows(const JoinTerms& terms, const Batch& right, const Context& context) {
  std::vector<uint32_t> rows(right.rows);
  std::iota(rows.begin(), rows.end(), 0);
  if (terms.right_only != nullptr) rows = SelectRows(*terms.right_only, right, context);
  std::vector<Vector> keys = Project(terms.right_keys, right, context).columns;
  for (size_t k = 0; k < keys.size(); ++k) {
    keys[k] = keys[k].Flatten();
    if (const uint8_t* nulls = keys[k].nulls(); nulls != nullptr && !terms.nulls_match[k]) {
      std::erase_if(rows, [&](uint32_t row) { return nulls[row] != 0; });
    }
  }
  return {keys, right.rows, rows, context};
}

}  // namespace

JoinIndex::JoinIndex(JoinTerms terms, Batch right, const Context& context)
    : terms(std::move(terms)),
      right(std::move(right)),
      table(IndexRightRows(this->terms, this->right, context)),
      ranges(JoinRanges::Of(this->terms, table, this->right, context)) {}

void Matcher::Reset(const Batch& left) {
  left_ = &left;
  at_ = 0;
  chains_.resize(left.rows);
  FindChains(left);
  if (!index_.ranges) return;
  ends_.resize(left.rows);
  index_.ranges->Narrow(left, chains_, ends_, context_);
}

void Matcher::FindChains(const Batch& left) {
  if (index_.terms.left_only == nullptr) return FindFirstRows(left, chains_.data());
  std::ranges::fill(chains_, kEndOfChain);
  const std::vector<uint32_t> rows = SelectRows(*index_.terms.left_only, left, context_);
  if (rows.empty()) return;
  std::vector<uint32_t> first(rows.size());
  FindFirstRows(left.Take(rows), first.data());
  for (size_t i = 0; i < rows.size(); ++i) chains_[rows[i]] = first[i];
}

void Matcher::FindFirstRows(const Batch& left, uint32_t* first) {
  const std::vector<Vector> keys = Project(index_.terms.left_keys, left, context_).columns;
  if (keys.size() == 1 && keys[0].is_dictionary() && FindByCode(keys[0], first)) return;
  index_.table.Find(keys, left.rows, first);
}

bool Matcher::FindByCode(const Vector& key, uint32_t* first) {
  constexpr uint32_t kNotLookedUp = kEndOfChain - 1;
  // A large dictionary earns a table only once a second batch shares it.
  if (dictionary_ != key.dictionary()) {
    dictionary_ = key.dictionary();
    by_code_.clear();
    if (dictionary_->size() > key.size()) return false;
  }
  by_code_.resize(dictionary_->size(), kNotLookedUp);
  const Rows codes(key.codes(), key.size());
  std::vector<uint32_t> new_codes;
  for (const uint32_t code : codes) {
    if (by_code_[code] == kNotLookedUp) {
      by_code_[code] = kEndOfChain;
      new_codes.push_back(code);
    }
  }
  if (!new_codes.empty()) {
    const Vector values = dictionary_->Take(new_codes);
    index_.table.Find({&values, 1}, new_codes.size(), first);
    for (size_t i = 0; i < new_codes.size(); ++i) by_code_[new_codes[i]] = first[i];
  }
  for (size_t row = 0; row < codes.size(); ++row) first[row] = by_code_[codes[row]];
  return true;
}

bool Matcher::Advance(size_t quota) {
  const size_t rows = chains_.size();
  if (at_ == rows) return false;
  const size_t room = index_.table.is_unique() ? rows : kBatchRows;
  left_rows_.resize(room);
  right_rows_.resize(room);
  uint32_t* lefts = left_rows_.data();
  uint32_t* rights = right_rows_.data();
  size_t count = 0;
  if (index_.table.is_unique() && std::ranges::count(chains_, kEndOfChain) == 0) {
    std::iota(lefts, lefts + rows, 0);
    std::ranges::copy(chains_, rights);
    at_ = count = rows;
  } else if (index_.table.is_unique()) {
    for (uint32_t row = 0; row < rows; ++row) {
      lefts[count] = row;
      rights[count] = chains_[row];
      count += chains_[row] != kEndOfChain ? 1 : 0;
    }
    at_ = rows;
  }
  while (at_ < rows && count < room) {
    uint32_t& chain = chains_[at_];
    const size_t end = count + std::min(quota, room - count);
    for (; chain != kEndOfChain && count < end; ++count) {
      lefts[count] = at_;
      if (index_.ranges) {
        rights[count] = index_.ranges->RowAt(chain);
        if (++chain == ends_[at_]) chain = kEndOfChain;
      } else {
        rights[count] = std::exchange(chain, index_.table.Next(chain));
      }
    }
    if (chain == kEndOfChain || count < room) ++at_;
  }
  left_rows_.resize(count);
  right_rows_.resize(count);
  if (count > 0 && index_.terms.residual != nullptr) KeepPairsThatPass();
  return true;
}

void Matcher::KeepPairsThatPass() {
  context_.CheckCancelled();
  const size_t left_columns = left_->columns.size();
  Batch pairs{.rows = left_rows_.size()};
  const bool has_each_left_row = index_.table.is_unique() && pairs.rows == left_->rows;
  for (const ColumnId column : index_.terms.residual_columns) {
    if (column >= left_columns) {
      pairs.columns.push_back(index_.right.columns[column - left_columns].Take(right_rows_));
    } else {
      const Vector& left = left_->columns[column];
      pairs.columns.push_back(has_each_left_row ? left : left.Take(left_rows_));
    }
  }
  const std::vector<uint32_t> passing = SelectRows(*index_.terms.residual, pairs, context_);
  for (size_t i = 0; i < passing.size(); ++i) {
    left_rows_[i] = left_rows_[passing[i]];
    right_rows_[i] = right_rows_[passing[i]];
  }
  left_rows_.resize(passing.size());
  right_rows_.resize(passing.size());
}

void Matcher::MarkMatched(std::span<uint8_t> matched) {
  if (index_.terms.residual == nullptr) {
    for (size_t row = 0; row < matched.size(); ++row) {
      matched[row] |= chains_[row] != kEndOfChain ? 1 : 0;
    }
    return;
  }
  // Each round tries twice as much of each chain, so a row stops soon after its first match.
  for (size_t quota = 1;; quota *= 2) {
    for (at_ = 0; Advance(quota);) {
      for (const uint32_t row : left_rows_) {
        matched[row] = 1;
        chains_[row] = kEndOfChain;
      }
    }
    if (index_.table.is_unique() ||
        std::ranges::count(chains_, kEndOfChain) == std::ssize(chains_)) {
      return;
    }
    quota = std::min(quota, kBatchRows);
  }
}

}  // namespace quern::internal
