#include "format/s3_input.h"

#include "base/error.h"
#include "store/s3/client.h"

namespace quern::internal {
namespace {

// It reads the object as it was found, or fails.
InputFile FileOfObject(const std::shared_ptr<S3Client>& client, const S3Object& object) {
  const auto read = [client, object](uint64_t offset, size_t size, char* out) {
    if (client->Read({object.key, offset, size, object.etag}, out) == size) return;
    Fail(ErrorCode::kIo, client->Describe(object.key), " was removed while it was being read");
  };
  return {.path = client->Describe(object.key), .bytes = object.size, .read_remote = read};
}

}  // namespace

std::vector<InputFile> FindS3Files(const std::string& pattern, FolderUse folders,
                                   const S3Options& options) {
  const auto [bucket, key] = S3Path::Parse(pattern);
  const bool names_folder = key.empty() || key.ends_with('/');
  if (names_folder && folders == FolderUse::kRefuse) {
    Fail(ErrorCode::kIo, pattern, " is a folder; name its files with a glob, such as '*.csv'");
  }
  const auto client = std::make_shared<S3Client>(bucket, options);
  if (const std::optional<S3Object> object = names_folder ? std::nullopt : client->Head(key)) {
    return {FileOfObject(client, *object)};
  }
  std::vector<InputFile> files;
  if (const size_t wildcard = key.find_first_of("*?["); wildcard != std::string::npos) {
    const bool is_deep = key.find('/', wildcard) != std::string::npos || IsRecursiveGlob(key);
    for (const S3Object& object : client->List(
             key.substr(0, wildcard), is_deep ? S3Client::Depth::kAll : S3Client::Depth::kTop)) {
      if (!object.key.ends_with('/') && MatchesFilePattern(key, object.key)) {
        files.push_back(FileOfObject(client, object));
      }
    }
  } else if (folders == FolderUse::kReadAsTable) {
    const std::string folder = names_folder ? key : key + '/';
    for (const S3Object& object : client->List(folder, S3Client::Depth::kAll)) {
      // Tools mark a folder with an empty object, whose name need not end in a slash.
      if (object.size > 0 && HoldsRowsOfTable(pattern, object.key.substr(folder.size()))) {
        files.push_back(FileOfObject(client, object));
      }
    }
  }
  if (files.empty()) Fail(ErrorCode::kIo, "no file matches ", pattern);
  return files;
}

}  // namespace quern::internal
