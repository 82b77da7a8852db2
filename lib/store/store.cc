#include "store/store.h"

namespace quern::internal {
namespace {

class GatheredFile final : public NewFile {
 public:
  GatheredFile(Store& store, std::string name) : store_(store), name_(std::move(name)) {}

  void Add(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override { store_.Write(name_, bytes_); }

 private:
  Store& store_;
  const std::string name_;
  std::string bytes_;
};

class NamedFile final : public ReadableFile {
 public:
  NamedFile(Store& store, std::string name) : store_(store), name_(std::move(name)) {}

  void Read(uint64_t offset, size_t size, char* out) const override {
    store_.Read(name_, offset, size, out);
  }

 private:
  Store& store_;
  const std::string name_;
};

}  // namespace

std::unique_ptr<ReadableFile> Store::OpenToRead(const std::string& name) {
  return std::make_unique<NamedFile>(*this, name);
}

std::unique_ptr<NewFile> Store::Create(const std::string& name) {
  return std::make_unique<GatheredFile>(*this, name);
}

}  // namespace quern::internal
