#include "channel.h"

#include <algorithm>
#include <utility>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

constexpr size_t kLengthBytes = 4;
constexpr size_t kInputBytes = size_t{16} << 10;
constexpr size_t kOutputBytes = size_t{64} << 10;

// Counted in characters, from 1.
size_t PositionOf(size_t offset, std::string_view sql) {
  return 1 +
         std::ranges::count_if(sql.substr(0, offset), [](char c) { return (c & 0xC0) != 0x80; });
}

// A syntax error starts with its line and column, and ends with that line over a caret. Given the
// position, clients show those themselves, counted in all that they sent.
std::string WithoutPlace(std::string_view message) {
  const size_t place = message.find("line ");
  const size_t words = message.find(": ");
  if (!message.ends_with('^') || place > words || words == std::string_view::npos) {
    return std::string(message);
  }
  message = message.substr(0, message.rfind('\n', message.rfind('\n') - 1));
  return std::string(place > 0 ? "syntax error: " : "").append(message.substr(words + 2));
}

}  // namespace

Message Channel::Receive(size_t max_bytes, Wait wait) {
  const char type = Await(1, wait)[0];
  ++read_;
  return {type, TakeBody(max_bytes)};
}

FieldReader Channel::ReceiveStartup() { return TakeBody(kMaxLoginMessageBytes); }

std::optional<char> Channel::PeekType() const {
  return read_ < filled_ ? std::optional(input_[read_]) : std::nullopt;
}

FieldReader Channel::TakeBody(size_t max_bytes) {
  FieldReader header(Await(kLengthBytes, Wait::kUntilStalled), FieldReader::Kind::kMessage);
  const size_t length = header.Integer<uint32_t>();
  if (length < kLengthBytes) header.Refuse("its length is less than 4");
  if (length - kLengthBytes > max_bytes) {
    throw FatalError(kProtocolViolation, "a message has " + std::to_string(length) +
                                             " bytes, and the limit is " +
                                             std::to_string(max_bytes));
  }
  const std::string_view body = Await(length, Wait::kUntilStalled).substr(kLengthBytes);
  read_ += length;
  return {body, FieldReader::Kind::kMessage};
}

std::string_view Channel::Await(size_t count, Wait wait) {
  if (filled_ - read_ < count) {
    Flush();
    input_.erase(0, read_);
    filled_ -= std::exchange(read_, 0);
    if (filled_ == 0 && input_.capacity() > 2 * kInputBytes) std::string().swap(input_);
  }
  while (filled_ - read_ < count) {
    // The buffer grows with what has arrived, and not with what a length promises.
    input_.resize(std::max({input_.size(), kInputBytes, std::min(count, 2 * filled_)}));
    std::optional<Watch::Waiting> waiting;
    if (wait == Wait::kUntilStalled) waiting.emplace(watch_);
    const size_t received = transport_.Read(&input_[filled_], input_.size() - filled_);
    if (received == 0) throw Disconnected();
    filled_ += received;
  }
  return std::string_view(input_).substr(read_, count);
}

Channel& Channel::Begin(char type) {
  output_.resize(ended_);
  return Integer(type).Integer(int32_t{0});
}

Channel& Channel::Bytes(std::string_view bytes) {
  output_ += bytes;
  return *this;
}

void Channel::End() {
  FillLength(ended_ + 1, output_.size() - ended_ - 1, output_);
  ended_ = output_.size();
  if (ended_ >= kOutputBytes) Flush();
}

void Channel::Report(std::string_view severity, const Error& error, std::string_view sql) {
  const bool has_position = error.offset() && !sql.empty();
  Begin(severity == "NOTICE" || severity == "WARNING" ? 'N' : 'E');
  Integer('S').String(severity).Integer('V').String(severity);
  // PostgreSQL has no code of its own for a timeout.
  Integer('C').String(error.code() == ErrorCode::kCancelled ? kQueryCancelled : error.sqlstate());
  Integer('M').String(AsUtf8(has_position ? WithoutPlace(error.what()) : error.what()));
  if (has_position) Integer('P').String(std::to_string(PositionOf(*error.offset(), sql)));
  Integer('\0').End();
}

void Channel::SendByte(char byte) {
  output_ += byte;
  ended_ = output_.size();
  Flush();
}

void Channel::Flush() {
  for (size_t sent = 0; sent < ended_;) {
    const Watch::Waiting waiting(watch_);
    const size_t count = transport_.Write(
        std::string_view(output_).substr(sent, std::min(ended_ - sent, 2 * kOutputBytes)));
    if (count == 0) {
      ended_ = 0;
      throw Disconnected();
    }
    sent += count;
  }
  ended_ = 0;
  output_.clear();
  if (output_.capacity() > 4 * kOutputBytes) output_.shrink_to_fit();
}

}  // namespace quern::server
