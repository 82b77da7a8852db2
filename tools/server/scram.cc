#include "scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

constexpr std::string_view kMechanism = "SCRAM-SHA-256";
constexpr std::string_view kBoundMechanism = "SCRAM-SHA-256-PLUS";
constexpr int kIterations = 4096;
constexpr size_t kSaltBytes = 16;
constexpr size_t kKeyBytes = SHA256_DIGEST_LENGTH;

const uint8_t* BytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}
uint8_t* WritableBytesOf(std::string& text) { return reinterpret_cast<uint8_t*>(text.data()); }
int SizeOf(std::string_view text) { return static_cast<int>(text.size()); }

void CheckOpenSsl(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::kInternal, "OpenSSL failed to compute a key");
}

std::string Sha256(std::string_view bytes) {
  std::string digest(kKeyBytes, 0);
  CheckOpenSsl(SHA256(BytesOf(bytes), bytes.size(), WritableBytesOf(digest)) != nullptr);
  return digest;
}

std::string Hmac(std::string_view key, std::string_view bytes) {
  std::string digest(kKeyBytes, 0);
  CheckOpenSsl(HMAC(EVP_sha256(), key.data(), SizeOf(key), BytesOf(bytes), bytes.size(),
                    WritableBytesOf(digest), nullptr) != nullptr);
  return digest;
}

std::string ToBase64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, 0);
  text.resize(EVP_EncodeBlock(WritableBytesOf(text), BytesOf(bytes), SizeOf(bytes)));
  return text;
}

// Empty if the text is not base64.
std::string FromBase64(std::string_view text) {
  std::string bytes(text.size(), 0);
  const int padded = EVP_DecodeBlock(WritableBytesOf(bytes), BytesOf(text), SizeOf(text));
  bytes.resize(std::max<ptrdiff_t>(padded - std::ranges::count(text, '='), 0));
  return ToBase64(bytes) == text ? bytes : "";
}

// The mapping of SASLprep, which clients apply to a password that is UTF-8.
std::string Normalized(std::string_view password) {
  constexpr int kOptions = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE;
  uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(BytesOf(password), SizeOf(password), &mapped,
                                 static_cast<utf8proc_option_t>(kOptions));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size > 0 ? std::string(mapped, mapped + size) : std::string(password);
}

// Takes the text up to `end`, and that too.
std::string_view TakeUntil(char end, std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

[[noreturn]] void RefuseExchange(const std::string& reason) {
  throw FatalError(kProtocolViolation, "malformed SCRAM message: " + reason);
}

}  // namespace

std::string RandomBytes(size_t count) {
  std::string bytes(count, 0);
  CheckOpenSsl(RAND_bytes(WritableBytesOf(bytes), SizeOf(bytes)) == 1);
  return bytes;
}

Verifier Verifier::OfPassword(std::string_view password) {
  const std::string normalized = Normalized(password);
  const std::string salt = RandomBytes(kSaltBytes);
  std::string salted(kKeyBytes, 0);
  CheckOpenSsl(PKCS5_PBKDF2_HMAC(normalized.data(), SizeOf(normalized), BytesOf(salt), SizeOf(salt),
                                 kIterations, EVP_sha256(), SizeOf(salted),
                                 WritableBytesOf(salted)) == 1);
  return {kIterations, salt, Sha256(Hmac(salted, "Client Key")), Hmac(salted, "Server Key")};
}

Verifier Verifier::Decoy(std::string_view seed) {
  return {kIterations, Hmac(seed, "salt").substr(0, kSaltBytes), Hmac(seed, "stored"),
          Hmac(seed, "server")};
}

std::optional<Verifier> Verifier::Parse(std::string_view text) {
  if (TakeUntil('$', text) != kMechanism) return std::nullopt;
  Verifier verifier;
  const std::string_view count = TakeUntil(':', text);
  const char* const end = count.data() + count.size();
  if (std::from_chars(count.data(), end, verifier.iterations).ptr != end) return std::nullopt;
  verifier.salt = FromBase64(TakeUntil('$', text));
  verifier.stored_key = FromBase64(TakeUntil(':', text));
  verifier.server_key = FromBase64(text);
  const bool is_whole = verifier.iterations > 0 && !verifier.salt.empty() &&
                        verifier.stored_key.size() == kKeyBytes &&
                        verifier.server_key.size() == kKeyBytes;
  return is_whole ? std::optional(verifier) : std::nullopt;
}

std::string Verifier::ToString() const {
  return std::string(kMechanism) + '$' + std::to_string(iterations) + ':' + ToBase64(salt) + '$' +
         ToBase64(stored_key) + ':' + ToBase64(server_key);
}

std::string ScramExchange::Mechanisms() const {
  const std::string plain = std::string(kMechanism) + '\0';
  return certificate_hash_ ? std::string(kBoundMechanism) + '\0' + plain : plain;
}

std::string ScramExchange::Challenge(std::string_view mechanism, std::string_view client_first) {
  const bool is_bound = certificate_hash_ && mechanism == kBoundMechanism;
  if (!is_bound && mechanism != kMechanism) {
    RefuseExchange("the mechanism " + Quoted(mechanism) + " was not offered");
  }
  const std::string_view binding = TakeUntil(',', client_first);
  // With y, the client could bind but saw no offer. If there was one, somebody has removed it.
  if (is_bound ? binding != "p=tls-server-end-point"
               : binding != "n" && (binding != "y" || certificate_hash_)) {
    RefuseExchange("the channel binding does not fit the mechanisms that were offered");
  }
  if (!TakeUntil(',', client_first).empty()) RefuseExchange("one user cannot act for another");

  transcript_ = client_first;
  // The user's name is the one in the startup message, as in PostgreSQL.
  const bool has_name = TakeUntil(',', client_first).starts_with("n=");
  const std::string_view client_nonce = TakeUntil(',', client_first);
  if (!has_name || !client_nonce.starts_with("r=")) RefuseExchange("expected a name and a nonce");

  const std::string nonce = std::string(client_nonce) + ToBase64(RandomBytes(18));
  const std::string bound = std::string(binding) + ",," + (is_bound ? *certificate_hash_ : "");
  expected_start_ = "c=" + ToBase64(bound) + ',' + nonce + ',';
  std::string challenge =
      nonce + ",s=" + ToBase64(verifier_.salt) + ",i=" + std::to_string(verifier_.iterations);
  transcript_ += ',' + challenge + ',';
  return challenge;
}

std::optional<std::string> ScramExchange::Verify(std::string_view client_final) const {
  const size_t proof_start = client_final.rfind(",p=");
  if (!client_final.starts_with(expected_start_) || proof_start == std::string_view::npos) {
    RefuseExchange("the channel binding or the nonce is not this connection's");
  }
  std::string client_key = FromBase64(client_final.substr(proof_start + 3));
  if (client_key.size() != kKeyBytes) RefuseExchange("the proof is not 32 bytes in base64");
  const std::string transcript = transcript_ + std::string(client_final.substr(0, proof_start));
  const std::string signature = Hmac(verifier_.stored_key, transcript);
  for (size_t i = 0; i < kKeyBytes; ++i) client_key[i] ^= signature[i];
  if (CRYPTO_memcmp(Sha256(client_key).data(), verifier_.stored_key.data(), kKeyBytes) != 0) {
    return std::nullopt;
  }
  return "v=" + ToBase64(Hmac(verifier_.server_key, transcript));
}

}  // namespace quern::server
