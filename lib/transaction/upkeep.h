// What keeps a database in shape: sealing, merging, retention, new manifests and removing files.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "base/worker_pool.h"
#include "catalog/snapshot.h"
#include "maintenance/compaction.h"
#include "maintenance/work_mutex.h"

namespace quern::internal {

struct EngineParts;

// Thread-safe. It works on a thread of its own or, with threads=1, within commits. When it falls
// behind, those who commit are made to help. Each piece of work is done on a snapshot and then
// committed, unless the rows have changed meanwhile.
class Upkeep {
 public:
  // While it is held, no row moves between segments.
  struct Pause {
    Pause(Upkeep& upkeep, const Context& context)
        : merging(upkeep.merge_mutex_, context), sealing(upkeep.seal_mutex_, context) {}

    const WorkMutex::Lock merging;
    const WorkMutex::Lock sealing;
  };

  explicit Upkeep(EngineParts& engine);
  ~Upkeep();

  std::unique_ptr<Pause> Hold(const Context& context);

  // Back-pressure: seals a tail that is far past its size, or throws.
  void BeforeAppend(uint64_t table_id, const Context& context);
  // One or the other follows each commit. They do not throw; work that failed is tried again later.
  void AfterAppend(size_t rows, size_t bytes);
  void AfterChange();

  void Checkpoint(const Context& context);
  void Compact(std::span<const uint64_t> table_ids, const Context& context);
  // Stops the thread, and leaves the log empty.
  void Finish();

 private:
  enum class Urge {
    kReclaim,  // Only to give space back.
    kRoutine,
    kBacklog,  // Only where segments have piled up.
  };

  void Serve();
  void Stop();
  void PrepareSnapshot();
  void Prompt(bool segments_changed);
  // Returns whether there may be more to do.
  bool Round(const Context& context);

  std::shared_ptr<const Table> Current(uint64_t table_id) const;
  bool IsTailOver(const Table& table, double fullness) const;
  void SaveClock();
  void ApplyDueRetention();
  bool SealTails(double fullness, const Context& context);
  void Seal(uint64_t table_id, double fullness, const Context& context);
  bool MergeOnce(Urge urge, const Context& context);
  void CompactLayout(uint64_t table_id, uint64_t layout, const Context& context);
  void Rewrite(const Table& table, uint64_t layout, const SegmentGroup& group, const TimeCuts& cuts,
               Regrouping regrouping, const Context& context);
  // Keeps routine merging from trying the same again and again, where it failed or gained nothing.
  void SetAside(std::span<const LiveSegment> segments);
  FileNames FilesSetAside();
  bool Publish(const Table& basis, const TableEdit& edit);

  EngineParts& engine_;

  WorkMutex merge_mutex_;
  WorkMutex seal_mutex_;

  // Since the last prompt.
  std::atomic<size_t> appended_rows_ = 0;
  std::atomic<size_t> appended_bytes_ = 0;
  std::atomic<bool> tail_overfull_ = false;
  // Whether it does anything unasked. In a bucket, that is left to processes which commit.
  std::atomic<bool> on_duty_;

  std::mutex preparing_mutex_;
  std::unique_ptr<WorkerPool::BackgroundTask> preparing_;

  std::mutex round_mutex_;
  std::chrono::steady_clock::time_point next_tick_;

  std::mutex mutex_;
  std::condition_variable prompted_;
  bool is_prompted_ = false;
  std::map<std::string, std::chrono::steady_clock::time_point> set_aside_until_;  // By file.
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace quern::internal
