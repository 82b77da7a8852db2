#include "store/s3/http.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "base/mutex.h"
#include "base/os.h"
#include "store/s3/libcurl.h"

namespace quern::internal {
namespace {

constexpr size_t kRequestsAtOnce = 32;
constexpr CURLcode kLastingFailures[] = {CURLE_BAD_FUNCTION_ARGUMENT,
                                         CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE,
                                         CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT};

template <auto kFree>
struct CurlDeleter {
  void operator()(auto* handle) const { (Curl().*kFree)(handle); }
};
// It owns the connections that its transfers have opened.
using CurlMulti = std::unique_ptr<CURLM, CurlDeleter<&Libcurl::multi_cleanup>>;

size_t AppendToBody(char* bytes, size_t /*one*/, size_t size, void* body) noexcept {
  try {
    static_cast<std::string*>(body)->append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

int CloseSocketOnExec(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  os::DisinheritSocket(socket);
  return CURL_SOCKOPT_OK;
}

int CountSending(void* times_sent, char* /*server*/, char* /*client*/, int /*server_port*/,
                 int /*client_port*/) {
  ++*static_cast<int*>(times_sent);
  return CURL_PREREQFUNC_OK;
}

// One request under way.
class Transfer {
 public:
  Transfer(CURLM* multi, const S3Options& options, const HttpRequest& request, HttpReply& reply)
      : multi_(multi), reply_(reply) {
    if (easy_ == nullptr) throw std::bad_alloc();
    SetUp(options);
    Set(CURLOPT_URL, request.url.c_str());
    if (request.method == "HEAD") {
      Set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET") {
      Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    }
    // Not CURLOPT_UPLOAD, which waits for "100 Continue" however small the body is.
    if (request.method == "PUT" || request.method == "POST") {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
      AddHeader("Content-Type: application/octet-stream");
    }
    for (const std::string& header : request.headers) AddHeader(header);
    Set(CURLOPT_HTTPHEADER, headers_.get());
    if (Curl().multi_add_handle(multi_, easy_.get()) != CURLM_OK) throw std::bad_alloc();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { Curl().multi_remove_handle(multi_, easy_.get()); }

  bool Is(const CURL* easy) const { return easy_.get() == easy; }

  void Finish(CURLcode result) {
    if (result != CURLE_OK) {
      reply_.failure = Curl().easy_strerror(result);
      reply_.is_hopeless = std::ranges::count(kLastingFailures, result) > 0;
      return;
    }
    long status = 0;
    Curl().easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    reply_.status = static_cast<int>(status);
    reply_.etag = Header("ETag");
    reply_.bucket_region = Header("x-amz-bucket-region");
    const std::string length = Header("Content-Length");
    std::from_chars(length.data(), length.data() + length.size(), reply_.content_length);
    if (const time_t date = Curl().getdate(Header("Date").c_str(), nullptr); date > 0) {
      reply_.date = date;
    }
  }

 private:
  void SetUp(const S3Options& options) {
    const long seconds = std::chrono::ceil<std::chrono::seconds>(options.timeout).count();
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_CONNECTTIMEOUT, seconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, seconds);
    Set(CURLOPT_SOCKOPTFUNCTION, CloseSocketOnExec);
    Set(CURLOPT_PREREQFUNCTION, CountSending);
    Set(CURLOPT_PREREQDATA, &reply_.times_sent);
    Set(CURLOPT_WRITEFUNCTION, AppendToBody);
    Set(CURLOPT_WRITEDATA, &reply_.body);
    Set(CURLOPT_AWS_SIGV4, Concat("aws:amz:", options.region, ":s3").c_str());
    Set(CURLOPT_USERNAME, options.access_key_id.c_str());
    Set(CURLOPT_PASSWORD, options.secret_access_key.c_str());
    if (!options.ca_bundle.empty()) Set(CURLOPT_CAINFO, options.ca_bundle.c_str());
    if (!options.session_token.empty()) AddHeader("x-amz-security-token: " + options.session_token);
  }

  void Set(CURLoption option, auto value) {
    const CURLcode result = Curl().easy_setopt(easy_.get(), option, value);
    if (result != CURLE_OK) Fail(ErrorCode::kIo, "libcurl: ", Curl().easy_strerror(result));
  }

  void AddHeader(const std::string& header) {
    curl_slist* list = Curl().slist_append(headers_.get(), header.c_str());
    if (list == nullptr) throw std::bad_alloc();
    if (headers_ == nullptr) headers_.reset(list);
  }

  std::string Header(const char* name) const {
    curl_header* header = nullptr;
    const bool found =
        Curl().easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return found ? header->value : "";
  }

  CURLM* const multi_;
  HttpReply& reply_;
  std::unique_ptr<curl_slist, CurlDeleter<&Libcurl::slist_free_all>> headers_;
  const std::unique_ptr<CURL, CurlDeleter<&Libcurl::easy_cleanup>> easy_{Curl().easy_init()};
};

void CheckMulti(CURLMcode result) {
  if (result != CURLM_OK) Fail(ErrorCode::kIo, "libcurl: ", Curl().multi_strerror(result));
}

class CurlHttp final : public Http {
 public:
  // Since version 7.84, libcurl's global init and cleanup are reference-counted and thread-safe.
  explicit CurlHttp(S3Options options) : options_(std::move(options)) {
    if (Curl().global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
      Fail(ErrorCode::kIo, "libcurl cannot start");
    }
  }
  ~CurlHttp() override {
    idle_.clear();
    Curl().global_cleanup();
  }

  std::vector<HttpReply> Send(std::span<const HttpRequest* const> requests) override {
    CurlMulti multi = Borrow();
    std::vector<HttpReply> replies(requests.size());
    std::list<Transfer> running;
    for (size_t next = 0; next < requests.size() || !running.empty();) {
      for (; next < requests.size() && running.size() < kRequestsAtOnce; ++next) {
        running.emplace_back(multi.get(), options_, *requests[next], replies[next]);
      }
      Advance(multi.get(), running);
    }
    const MutexLock lock(mutex_);
    idle_.push_back(std::move(multi));
    return replies;
  }

 private:
  CurlMulti Borrow() {
    const MutexLock lock(mutex_);
    if (!idle_.empty()) {
      CurlMulti multi = std::move(idle_.back());
      idle_.pop_back();
      return multi;
    }
    CurlMulti multi(Curl().multi_init());
    if (multi == nullptr) throw std::bad_alloc();
    CheckMulti(Curl().multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, long{kRequestsAtOnce}));
    return multi;
  }

  // Collects the transfers that have finished or, if none has, waits for network activity.
  static void Advance(CURLM* multi, std::list<Transfer>& running) {
    constexpr int kLongestWaitMs = 1000;
    const size_t before = running.size();
    int left = 0;
    CheckMulti(Curl().multi_perform(multi, &left));
    while (const CURLMsg* done = Curl().multi_info_read(multi, &left)) {
      const auto transfer = std::ranges::find_if(
          running, [&](const Transfer& each) { return each.Is(done->easy_handle); });
      transfer->Finish(done->data.result);
      running.erase(transfer);
    }
    if (running.size() < before) return;
    CheckMulti(Curl().multi_poll(multi, nullptr, 0, kLongestWaitMs, nullptr));
  }

  const S3Options options_;
  Mutex mutex_;
  std::vector<CurlMulti> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Http> MakeHttp(S3Options options) {
  return std::make_unique<CurlHttp>(std::move(options));
}

}  // namespace quern::internal
