#include "tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "errors.h"

namespace quern::server {
namespace {

[[noreturn]] void FailInTls(const std::string& action) {
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
  throw Error(ErrorCode::kInvalid, "cannot " + action + ": " + reason.data());
}

std::optional<std::string> HashOfCertificate(X509* certificate) {
  int hash = NID_undef;
  X509_get_signature_info(certificate, &hash, nullptr, nullptr, nullptr);
  const EVP_MD* algorithm =
      hash == NID_md5 || hash == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(hash);
  std::array<uint8_t, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (algorithm == nullptr || X509_digest(certificate, algorithm, digest.data(), &size) != 1) {
    return std::nullopt;
  }
  return std::string(digest.begin(), digest.begin() + size);
}

}  // namespace

TlsContext::TlsContext(const std::string& certificate_path, const std::string& key_path)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  if (context_ == nullptr) FailInTls("start OpenSSL");
  SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION);
  // The protocol's messages have lengths, so a stream that is cut short is noticed anyway.
  SSL_CTX_set_options(get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(get(), 0);
  if (SSL_CTX_use_certificate_chain_file(get(), certificate_path.c_str()) != 1) {
    FailInTls("read the certificate " + certificate_path);
  }
  if (SSL_CTX_use_PrivateKey_file(get(), key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(get()) != 1) {
    FailInTls("use " + key_path + " as the key of " + certificate_path);
  }
  certificate_hash_ = HashOfCertificate(SSL_CTX_get0_certificate(get()));
}

SocketTransport::SocketTransport(int socket) : socket_(socket), tls_(nullptr, SSL_free) {}

SocketTransport::~SocketTransport() {
  if (tls_ != nullptr && !has_failed_) SSL_shutdown(tls_.get());
}

size_t SocketTransport::Read(char* out, size_t size) {
  if (tls_ == nullptr) return std::max<ssize_t>(recv(socket_, out, size, 0), 0);
  size_t count = 0;
  if (SSL_read_ex(tls_.get(), out, size, &count) == 1) return count;
  has_failed_ |= SSL_get_error(tls_.get(), 0) != SSL_ERROR_ZERO_RETURN;
  return 0;
}

size_t SocketTransport::Write(std::string_view bytes) {
  if (tls_ == nullptr) return std::max<ssize_t>(send(socket_, bytes.data(), bytes.size(), 0), 0);
  size_t count = 0;
  has_failed_ = has_failed_ || SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &count) != 1;
  return has_failed_ ? 0 : count;
}

void SocketTransport::StartTls(const TlsContext& context) {
  tls_.reset(SSL_new(context.get()));
  has_failed_ =
      tls_ == nullptr || SSL_set_fd(tls_.get(), socket_) != 1 || SSL_accept(tls_.get()) != 1;
  if (has_failed_) throw Disconnected();
}

}  // namespace quern::server
