// TCP: the address to listen on, and the sockets of the listener and its clients.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace quern::server {

struct Address {
  // From HOST:PORT, where an IPv6 host is in brackets. Of a name's addresses it takes the first,
  // preferring IPv4.
  static Address Resolve(const std::string& text);

  bool is_loopback() const;
  std::string ToString() const;

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

class Listener {
 public:
  explicit Listener(const Address& address);

  int descriptor() const { return socket_.number(); }
  // With the port that the system chose, if 0 was asked for.
  Address address() const;
  // A blocking socket. Nothing, with the reason in errno, if no client can be taken now.
  std::optional<Descriptor> Accept(Address& peer) const;

 private:
  Descriptor socket_;
};

}  // namespace quern::server
