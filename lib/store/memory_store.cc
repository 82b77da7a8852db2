#include "store/memory_store.h"

#include <map>

#include "base/error.h"
#include "base/mutex.h"

namespace quern::internal {
namespace {

class MemoryStore final : public Store {
 public:
  MemoryStore(std::string label, MemoryBudget* memory)
      : label_(std::move(label)), memory_(memory) {}

  void Read(const std::string& name, uint64_t offset, size_t size, char* out) override {
    const ReaderLock lock(mutex_);
    const auto file = files_.find(name);
    if (file == files_.end()) Fail(ErrorCode::kCorrupt, Describe(name), " is missing");
    if (offset > file->second.size() || file->second.copy(out, size, offset) != size) {
      Fail(ErrorCode::kCorrupt, Describe(name), " is damaged: it ends early");
    }
  }

  std::optional<uint64_t> Size(const std::string& name) override {
    const ReaderLock lock(mutex_);
    const auto file = files_.find(name);
    return file == files_.end() ? std::nullopt : std::optional(file->second.size());
  }

  std::vector<std::string> List() override {
    const ReaderLock lock(mutex_);
    std::vector<std::string> names;
    names.reserve(files_.size());
    for (const auto& [name, bytes] : files_) names.push_back(name);
    return names;
  }

  void Write(const std::string& name, std::string_view bytes) override {
    std::string copy(bytes);
    const MutexLock lock(mutex_);
    Count(name, copy.size());
    files_[name] = std::move(copy);
  }

  void Sync(std::span<const std::string> /*names*/) override {}

  bool PutIfAbsent(const std::string& name, std::string_view bytes) override {
    const MutexLock lock(mutex_);
    if (files_.contains(name)) return false;
    Count(name, bytes.size());
    files_.emplace(name, bytes);
    return true;
  }

  std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) override {
    if (Size(name) != length) return nullptr;
    return std::make_unique<GrowingFile>(*this, name);
  }

  void Remove(const std::string& name) override {
    const MutexLock lock(mutex_);
    Count(name, 0);
    files_.erase(name);
  }

  Hold LockForWriting() override {
    const MutexLock lock(mutex_);
    if (!writer_.expired()) Fail(ErrorCode::kConflict, Describe(""), " already has a writer");
    Hold hold = std::make_shared<bool>();
    writer_ = hold;
    return hold;
  }

  Hold Pin(uint64_t commit) override {
    auto pin = std::make_shared<const uint64_t>(commit);
    const MutexLock lock(mutex_);
    std::erase_if(pins_, [](const auto& other) { return other.expired(); });
    pins_.push_back(pin);
    return pin;
  }

  bool IsPinnedBefore(uint64_t commit) override {
    const ReaderLock lock(mutex_);
    for (const auto& held : pins_) {
      if (const auto pin = held.lock(); pin != nullptr && *pin < commit) return true;
    }
    return false;
  }

  std::string Describe(const std::string& name) const override { return label_ + name; }

 private:
  struct GrowingFile final : AppendFile {
    GrowingFile(MemoryStore& store, std::string name) : store(store), name(std::move(name)) {}

    void Append(std::string_view bytes) override {
      const MutexLock lock(store.mutex_);
      store.Count(name, store.files_[name].size() + bytes.size());
      store.files_[name] += bytes;
    }
    void Revert() override {}  // An Append that fails adds nothing.
    void Replace(uint64_t offset, std::string_view bytes) override {
      const MutexLock lock(store.mutex_);
      store.files_[name].replace(offset, bytes.size(), bytes);
    }

    MemoryStore& store;
    const std::string name;
  };

  // Before a file gets a new size.
  void Count(const std::string& name, size_t size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto file = files_.find(name);
    const size_t before = file == files_.end() ? 0 : file->second.size();
    memory_.Resize(memory_.bytes() - before + size, "keeping temporary tables");
  }

  const std::string label_;
  SharedMutex mutex_;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::string> files_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<const void> writer_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<const uint64_t>> pins_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Store> MakeMemoryStore(std::string label, MemoryBudget* memory) {
  return std::make_unique<MemoryStore>(std::move(label), memory);
}

}  // namespace quern::internal
