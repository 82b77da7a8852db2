#include "socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <system_error>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

void SetOption(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.number(), level, option, &value, sizeof(value));
}

sockaddr* GenericOf(sockaddr_storage& storage) { return reinterpret_cast<sockaddr*>(&storage); }
const sockaddr* GenericOf(const sockaddr_storage& storage) {
  return reinterpret_cast<const sockaddr*>(&storage);
}

}  // namespace

Address Address::Resolve(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (colon + 1), end, port);
  if (colon == std::string::npos || colon == 0 || error != std::errc() || stop != end) {
    throw Error(ErrorCode::kInvalid,
                "--listen takes HOST:PORT, such as 127.0.0.1:5432, not " + Quoted(text));
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), &text[colon + 1], &hints, &found); status != 0) {
    throw Error(ErrorCode::kIo,
                "cannot find the host " + Quoted(host) + ": " + gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;
  Address address = {.size = chosen->ai_addrlen};
  std::memcpy(&address.storage, chosen->ai_addr, address.size);
  return address;
}

bool Address::is_loopback() const {
  if (storage.ss_family == AF_INET) {
    sockaddr_in address;
    std::memcpy(&address, &storage, sizeof(address));
    return ntohl(address.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  sockaddr_in6 address;
  std::memcpy(&address, &storage, sizeof(address));
  return IN6_IS_ADDR_LOOPBACK(&address.sin6_addr);
}

std::string Address::ToString() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(GenericOf(storage), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return (storage.ss_family == AF_INET6 ? '[' + name + ']' : name) + ':' + port.data();
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Listener::Listener(const Address& address)
    : socket_(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (descriptor() >= 0) SetOption(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (descriptor() < 0 || bind(descriptor(), GenericOf(address.storage), address.size) != 0 ||
      listen(descriptor(), SOMAXCONN) != 0) {
    const std::string reason = std::generic_category().message(errno);
    throw Error(ErrorCode::kIo, "cannot listen on " + address.ToString() + ": " + reason);
  }
}

Address Listener::address() const {
  Address address;
  getsockname(descriptor(), GenericOf(address.storage), &address.size);
  return address;
}

std::optional<Descriptor> Listener::Accept(Address& peer) const {
  Descriptor client(accept4(descriptor(), GenericOf(peer.storage), &peer.size, SOCK_CLOEXEC));
  if (client.number() < 0) return std::nullopt;
  SetOption(client, IPPROTO_TCP, TCP_NODELAY, 1);
  // A machine that is gone without a word is noticed within two minutes.
  SetOption(client, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(client, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  SetOption(client, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetOption(client, IPPROTO_TCP, TCP_KEEPCNT, 6);
  return client;
}

}  // namespace quern::server
