// Whole messages, to and from one client.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "quern/error.hpp"
#include "watch.h"
#include "wire.h"

namespace quern::server {

// The most that a message may hold, before the client has logged in and after.
inline constexpr size_t kMaxLoginMessageBytes = 10'000;
inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;

// A stream of bytes. Each call blocks until it has moved at least one, and returns how many. It
// returns 0 if the stream has ended or failed.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual size_t Read(char* out, size_t size) = 0;
  virtual size_t Write(std::string_view bytes) = 0;
};

struct Message {
  char type;
  FieldReader fields;  // Good until the next message is received.
};

// Throws Disconnected when the transport ends.
class Channel {
 public:
  Channel(Transport& transport, Watch& watch) : transport_(transport), watch_(watch) {}

  enum class Wait { kUntilStalled, kForever };
  // Sends what is pending before it waits. `wait` is for the message's first byte only.
  Message Receive(size_t max_bytes, Wait wait = Wait::kUntilStalled);
  // The first messages of a connection have no type.
  FieldReader ReceiveStartup();
  // The type of the next message, if it has already arrived.
  std::optional<char> PeekType() const;

  // Starts a message, and drops any that was not ended.
  Channel& Begin(char type);
  template <std::integral T>
  Channel& Integer(T value) {
    AppendInteger(value, output_);
    return *this;
  }
  Channel& Bytes(std::string_view bytes);
  Channel& String(std::string_view text) { return Bytes(text).Integer('\0'); }
  // For appending to the message directly.
  std::string& buffer() { return output_; }
  void End();

  // An ErrorResponse or, for the severities NOTICE and WARNING, a NoticeResponse. `sql` is the text
  // that the error's offset points into.
  void Report(std::string_view severity, const Error& error, std::string_view sql = {});
  // The answer to a request for encryption, which is not a message.
  void SendByte(char byte);
  void Flush();

 private:
  // Reads until `count` bytes are unread, and gives them without taking them.
  std::string_view Await(size_t count, Wait wait);
  FieldReader TakeBody(size_t max_bytes);

  Transport& transport_;
  Watch& watch_;
  std::string input_;  // The bytes from `read_` to `filled_` are unread.
  size_t read_ = 0;
  size_t filled_ = 0;
  std::string output_;  // The bytes before `ended_` are whole messages.
  size_t ended_ = 0;
};

}  // namespace quern::server
