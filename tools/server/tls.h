// A client's stream of bytes, which starts in the clear and may go on under OpenSSL's TLS.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>

#include "channel.h"

namespace quern::server {

// The server's certificate and key. Thread-safe.
class TlsContext {
 public:
  // The files are PEM. That of the certificate may hold its chain after it.
  TlsContext(const std::string& certificate_path, const std::string& key_path);

  SSL_CTX* get() const { return context_.get(); }
  // For SCRAM's channel binding, as RFC 5929 has it. Nothing if the signature has no hash of its
  // own.
  const std::optional<std::string>& certificate_hash() const { return certificate_hash_; }

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  std::optional<std::string> certificate_hash_;
};

class UpgradableTransport : public Transport {
 public:
  // Makes the handshake. Throws Disconnected if that fails.
  virtual void StartTls(const TlsContext& context) = 0;
};

// The socket outlives it.
class SocketTransport final : public UpgradableTransport {
 public:
  explicit SocketTransport(int socket);
  ~SocketTransport() override;

  size_t Read(char* out, size_t size) override;
  size_t Write(std::string_view bytes) override;
  void StartTls(const TlsContext& context) override;

 private:
  const int socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  bool has_failed_ = false;
};

}  // namespace quern::server
