// A result that is read a row at a time, and the messages that carry it.
#pragma once

#include <optional>
#include <vector>

#include "channel.h"
#include "quern/result.hpp"
#include "types.h"

namespace quern::server {

// Holds one piece of the result at a time.
class Rows {
 public:
  explicit Rows(ResultStream stream) : stream_(std::move(stream)), header_(stream_.Header()) {}

  const Result& header() const { return header_; }
  Result CopyOfHeader() const { return stream_.Header(); }

  // Moves to the next row, which is then `row()` of `piece()`. False at the end.
  bool Next();
  const Result& piece() const { return *piece_; }
  size_t row() const { return row_; }
  // Until then it holds a snapshot.
  bool has_ended() const { return has_ended_; }

 private:
  ResultStream stream_;
  Result header_;
  std::optional<Result> piece_;
  size_t row_ = 0;
  bool has_ended_ = false;
};

// The format of each parameter or column. A client gives none for all text, one for all, or one
// for each.
class Formats {
 public:
  Formats() = default;
  explicit Formats(Format all) : given_{all} {}
  static Formats Read(FieldReader& in);

  // Throws unless there is a format for each of `count` values.
  void Check(size_t count) const;
  Format operator[](size_t index) const {
    return given_.empty() ? Format::kText : given_[given_.size() == 1 ? 0 : index];
  }

 private:
  std::vector<Format> given_;
};

std::vector<Oid> OidsOf(const Result& header);

// A RowDescription.
void SendDescription(const Result& header, const Formats& formats, Channel& channel);

// The number of fields of the current row, and those fields.
void AppendRow(const Rows& rows, const Formats& formats, std::string& out);

}  // namespace quern::server
