// SCRAM-SHA-256 (RFC 5802 and 7677): the client proves that it knows a password, which it never
// sends and the server need not hold. The cryptography is OpenSSL's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace quern::server {

std::string RandomBytes(size_t count);

// What the server keeps of a password.
struct Verifier {
  static Verifier OfPassword(std::string_view password);
  // One that no password matches, and that is the same each time for the same `seed`.
  static Verifier Decoy(std::string_view seed);

  // The text is that of PostgreSQL's pg_authid: SCRAM-SHA-256$iterations:salt$stored:server.
  static std::optional<Verifier> Parse(std::string_view text);
  std::string ToString() const;

  int iterations = 0;
  std::string salt;
  std::string stored_key;
  std::string server_key;
};

// The server's side of one exchange. A malformed message throws FatalError.
class ScramExchange {
 public:
  // `certificate_hash` is set if the connection has TLS to which the proof can be bound.
  ScramExchange(Verifier verifier, std::optional<std::string> certificate_hash)
      : verifier_(std::move(verifier)), certificate_hash_(std::move(certificate_hash)) {}

  // Their names, each followed by a zero byte.
  std::string Mechanisms() const;
  // Each takes the client's message, and gives the answer.
  std::string Challenge(std::string_view mechanism, std::string_view client_first);
  // Nothing if the password is wrong.
  std::optional<std::string> Verify(std::string_view client_final) const;

 private:
  const Verifier verifier_;
  const std::optional<std::string> certificate_hash_;
  std::string expected_start_;  // Of the client's final message: its binding and the nonce.
  std::string transcript_;
};

}  // namespace quern::server
