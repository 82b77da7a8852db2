#include "rows.h"

#include "encode.h"
#include "errors.h"

namespace quern::server {

bool Rows::Next() {
  if (piece_ && ++row_ < piece_->row_count()) return true;
  piece_.reset();
  piece_ = stream_.Next();
  row_ = 0;
  has_ended_ = !piece_;
  return !has_ended_;
}

Formats Formats::Read(FieldReader& in) {
  Formats formats;
  for (int count = in.Integer<uint16_t>(); count > 0; --count) {
    const auto code = in.Integer<uint16_t>();
    if (code > 1) in.Refuse("a format is 0 for text or 1 for binary");
    formats.given_.push_back(static_cast<Format>(code));
  }
  return formats;
}

void Formats::Check(size_t count) const {
  if (given_.size() <= 1 || given_.size() == count) return;
  Fail(kProtocolViolation, "Bind has " + std::to_string(given_.size()) + " formats for " +
                               std::to_string(count) + " values");
}

std::vector<Oid> OidsOf(const Result& header) {
  std::vector<Oid> oids;
  for (size_t c = 0; c < header.column_count(); ++c) {
    oids.push_back(WireType(header.column_type(c)).oid);
  }
  return oids;
}

void SendDescription(const Result& header, const Formats& formats, Channel& channel) {
  formats.Check(header.column_count());
  channel.Begin('T').Integer(static_cast<int16_t>(header.column_count()));
  for (size_t c = 0; c < header.column_count(); ++c) {
    const WireType type(header.column_type(c));
    // The two zeros say that it is no table's column.
    channel.String(header.column_name(c)).Integer(Oid{0}).Integer(int16_t{0});
    channel.Integer(type.oid).Integer(type.size).Integer(type.modifier);
    channel.Integer(static_cast<int16_t>(formats[c]));
  }
  channel.End();
}

void AppendRow(const Rows& rows, const Formats& formats, std::string& out) {
  const size_t columns = rows.header().column_count();
  AppendInteger(static_cast<int16_t>(columns), out);
  for (size_t c = 0; c < columns; ++c) AppendField(rows.piece(), rows.row(), c, formats[c], out);
}

}  // namespace quern::server
