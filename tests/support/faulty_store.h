// A store in memory that fails on cue, and knows what a power cut would leave of it.
#pragma once

#include <limits>
#include <map>
#include <mutex>
#include <random>

#include "base/error.h"
#include "store/memory_store.h"

namespace quern::internal {

class FaultyStore final : public Store {
 public:
  static constexpr uint64_t kForEver = std::numeric_limits<uint64_t>::max();

  explicit FaultyStore(uint64_t seed = 0) : random_(seed) {}

  // Of the operations from now on, `count` fail after `healthy` have not. One that fails may have
  // done any part of its work.
  void FailAfter(uint64_t healthy, uint64_t count) {
    const std::lock_guard lock(mutex_);
    first_failure_ = operations_ + healthy;
    failures_ = count;
  }
  uint64_t operations() const { return operations_; }
  bool has_failed() const { return operations_ > first_failure_; }
  uint64_t appends() const { return appends_; }
  uint64_t bytes_written() const { return bytes_written_; }

  // While set, every operation on a segment fails.
  std::atomic<bool> refuses_segments = false;
  // While set, no file can be made.
  bool is_full = false;
  // While not set, nothing becomes durable.
  bool syncs = true;
  // Called in each append to a log, before it is durable.
  std::function<void(size_t bytes)> on_append;
  // Called before each read, with the file's name.
  std::function<void(const std::string&)> on_read;

  // What was not durable is there, missing, cut short or has a hole. Removed files may be back, and
  // a log may end in zeros.
  std::shared_ptr<FaultyStore> AfterPowerCut() {
    auto after = std::make_shared<FaultyStore>(random_());
    for (const auto& [name, file] : files_) {
      if ((file.removed || !file.listed) && Toss()) continue;
      std::string bytes = file.bytes;
      if (Toss()) bytes.replace(0, file.old_start.size(), file.old_start);
      if (const size_t loose = bytes.size() - file.synced; loose > 0) {
        const size_t place = file.synced + random_() % loose;
        if (Toss()) {
          bytes.resize(place);
        } else if (Toss()) {
          std::fill_n(&bytes[place], std::min<size_t>(16, bytes.size() - place), '\0');
        }
      }
      if (file.has_grown && Toss()) bytes.append(random_() % 200, '\0');
      after->PutIfAbsent(name, bytes);
    }
    return after;
  }

  void Read(const std::string& name, uint64_t offset, size_t size, char* out) override {
    if (on_read) on_read(name);
    Operate(name, [&](bool /*fails*/) { live_->Read(name, offset, size, out); });
  }
  std::optional<uint64_t> Size(const std::string& name) override {
    std::optional<uint64_t> size;
    Operate(name, [&](bool /*fails*/) { size = live_->Size(name); });
    return size;
  }
  std::vector<std::string> List() override {
    Operate("", [](bool /*fails*/) {});
    return live_->List();
  }

  void Write(const std::string& name, std::string_view bytes) override {
    if (is_full) Fail(ErrorCode::kIo, "there is no room for ", Describe(name));
    Operate(name, [&](bool fails) { Set(name, {.bytes = std::string(Part(bytes, fails))}); });
    bytes_written_ += bytes.size();
  }
  void Sync(std::span<const std::string> names) override {
    Operate("", [&](bool fails) {
      if (fails || !syncs) return;
      for (const std::string& name : names) files_[name].synced = files_[name].bytes.size();
      SyncFolder();
    });
  }
  bool PutIfAbsent(const std::string& name, std::string_view bytes) override {
    bool absent = false;
    Operate(name, [&](bool fails) {
      absent = !live_->Size(name);
      if (!absent || (fails && Toss())) return;
      Set(name, {.bytes = std::string(bytes), .synced = syncs ? bytes.size() : 0});
      if (!fails && syncs) SyncFolder();
    });
    return absent;
  }
  std::unique_ptr<AppendFile> OpenToAppend(const std::string& name, uint64_t length) override {
    bool has_more = false;
    Operate(name, [&](bool fails) {
      File file = files_[name];
      has_more = file.bytes.find_first_not_of('\0', length) != std::string::npos;
      if (has_more || (fails && Toss())) return;
      file.bytes.resize(length);
      file.synced = fails || !syncs ? std::min<size_t>(file.synced, length) : length;
      Set(name, std::move(file));
    });
    if (has_more) return nullptr;
    return std::make_unique<Log>(*this, name);
  }
  void Remove(const std::string& name) override {
    Operate(name, [&](bool fails) {
      if (fails || !files_.contains(name)) return;
      live_->Remove(name);
      files_[name].removed = true;
    });
  }

  Hold LockForWriting() override { return live_->LockForWriting(); }
  Hold Pin(uint64_t commit) override { return live_->Pin(commit); }
  bool IsPinnedBefore(uint64_t commit) override { return live_->IsPinnedBefore(commit); }
  std::string Describe(const std::string& name) const override { return live_->Describe(name); }

 private:
  struct File {
    std::string bytes;
    size_t synced = 0;
    bool listed = false;  // Whether its name is durable.
    bool removed = false;
    bool has_grown = false;
    std::string old_start;  // Before a Replace that is not durable.
  };

  struct Log final : AppendFile {
    Log(FaultyStore& store, std::string name) : store(store), name(std::move(name)) {}

    void Append(std::string_view bytes) override {
      if (store.on_append) store.on_append(bytes.size());
      ++store.appends_;
      store.Operate(name, [&](bool fails) {
        File file = store.files_[name];
        file.bytes += store.Part(bytes, fails);
        file.has_grown = true;
        if (!fails && store.syncs) {
          file.synced = file.bytes.size();
          file.old_start.clear();
        }
        store.Set(name, std::move(file));
      });
    }
    void Revert() override {
      store.Operate(name, [&](bool fails) {
        File file = store.files_[name];
        if (!fails) file.bytes.resize(file.synced);
        store.Set(name, std::move(file));
      });
    }
    void Replace(uint64_t offset, std::string_view bytes) override {
      store.Operate(name, [&](bool fails) {
        if (fails && store.Toss()) return;
        File file = store.files_[name];
        if (file.old_start.empty()) file.old_start = file.bytes.substr(0, offset + bytes.size());
        file.bytes.replace(offset, bytes.size(), bytes);
        store.Set(name, std::move(file));
      });
    }

    FaultyStore& store;
    const std::string name;
  };

  void Operate(const std::string& name, const std::function<void(bool fails)>& work) {
    const std::lock_guard lock(mutex_);
    const uint64_t number = operations_++;
    const bool fails = (number >= first_failure_ && number - first_failure_ < failures_) ||
                       (refuses_segments && name.ends_with(".segment"));
    if (!fails || number == first_failure_) work(fails);
    if (fails) Fail(ErrorCode::kIo, "cannot use ", Describe(name), ": the test says so");
  }

  void Set(const std::string& name, File file) {
    live_->Write(name, file.bytes);
    files_[name] = std::move(file);
  }
  void SyncFolder() {
    std::erase_if(files_, [](const auto& entry) { return entry.second.removed; });
    for (auto& [name, file] : files_) file.listed = true;
  }
  bool Toss() { return random_() % 2 == 0; }
  std::string_view Part(std::string_view bytes, bool fails) {
    return fails && Toss() ? bytes.substr(0, random_() % (bytes.size() + 1)) : bytes;
  }

  const std::unique_ptr<Store> live_ = MakeMemoryStore();
  std::mutex mutex_;
  std::map<std::string, File> files_;
  std::mt19937_64 random_;
  std::atomic<uint64_t> operations_ = 0;
  std::atomic<uint64_t> appends_ = 0;
  std::atomic<uint64_t> bytes_written_ = 0;
  uint64_t first_failure_ = kForEver;
  uint64_t failures_ = 0;
};

}  // namespace quern::internal
