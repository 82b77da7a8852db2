#include "store/s3/libcurl.h"

#include "base/error.h"
#include "base/os.h"

namespace quern::internal {
namespace {

Libcurl LoadCurlFunctions() {
  void* const library = os::LoadLibcurl();
  const auto find = [library]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(os::FindFunction(library, name));
    if (function == nullptr) Fail(ErrorCode::kUnsupported, "the system's libcurl lacks ", name);
  };

  constexpr unsigned kOldestVersion = CURL_VERSION_BITS(7, 88, 0);
  decltype(&curl_version_info) version_info = nullptr;
  find(version_info, "curl_version_info");
  const curl_version_info_data& found = *version_info(CURLVERSION_FIRST);
  if (found.version_num < kOldestVersion) {
    Fail(ErrorCode::kUnsupported, "s3:// paths need libcurl 7.88 or later, and the system's is ",
         found.version);
  }

  Libcurl curl{};
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_header, "curl_easy_header");
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.getdate, "curl_getdate");
  find(curl.global_cleanup, "curl_global_cleanup");
  find(curl.global_init, "curl_global_init");
  find(curl.multi_add_handle, "curl_multi_add_handle");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  find(curl.multi_info_read, "curl_multi_info_read");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_remove_handle, "curl_multi_remove_handle");
  find(curl.multi_setopt, "curl_multi_setopt");
  find(curl.multi_strerror, "curl_multi_strerror");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  return curl;
}

}  // namespace

const Libcurl& Curl() {
  static const Libcurl kCurl = LoadCurlFunctions();
  return kCurl;
}

}  // namespace quern::internal
