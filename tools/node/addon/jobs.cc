#include "jobs.h"

namespace quern::node {

void Jobs::Install(const JavaScript& js) {
  const napi_threadsafe_function_call_js settle = [](napi_env env, napi_value /*function*/,
                                                     void* jobs, void* data) {
    const std::unique_ptr<Job> job(static_cast<Job*>(data));
    if (env == nullptr) return;
    try {
      static_cast<Jobs*>(jobs)->Settle(JavaScript(env), *job);
    } catch (const std::exception&) {
      // Node-API refuses calls once a worker is being terminated, and nobody waits any more.
    }
  };
  const napi_finalize destroy = [](napi_env /*env*/, void* jobs, void* /*hint*/) {
    delete static_cast<Jobs*>(jobs);
  };
  auto owner = std::make_unique<Jobs>();
  Check(napi_set_instance_data(js.env(), owner.get(), destroy, nullptr));
  Jobs* jobs = owner.release();
  jobs->settle_ =
      js.Call<napi_threadsafe_function>(napi_create_threadsafe_function, nullptr, nullptr,
                                        js.String("querndb"), 0, 1, nullptr, nullptr, jobs, settle);
  Check(napi_unref_threadsafe_function(js.env(), jobs->settle_));
  // Hooks run from the last to the first, so the threads end before `settle_` does.
  Check(napi_add_env_cleanup_hook(
      js.env(), [](void* own) { static_cast<Jobs*>(own)->Stop(); }, jobs));
}

Jobs& Jobs::Of(const JavaScript& js) {
  return *static_cast<Jobs*>(js.Call<void*>(napi_get_instance_data));
}

napi_value Jobs::Start(const JavaScript& js, std::function<Completion()> work,
                       std::shared_ptr<quern_connection> connection) {
  if (threads_.size() <= unsettled_ && threads_.size() < kMostThreads) {
    threads_.emplace_back([this] { Serve(); });
  }
  auto job = std::make_unique<Job>(Job{std::move(work), std::move(connection)});
  napi_value promise = js.Call(napi_create_promise, &job->promise);
  // The event loop stays alive only while there is a job.
  if (unsettled_++ == 0) Check(napi_ref_threadsafe_function(js.env(), settle_));
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  has_work_.notify_one();
  return promise;
}

void Jobs::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return is_stopping_ || !waiting_.empty(); });
    if (is_stopping_) return;
    std::unique_ptr<Job> job = std::move(waiting_.front());
    waiting_.pop_front();
    running_.insert(job.get());
    lock.unlock();
    try {
      job->completion = job->work();
    } catch (...) {
      job->failure = std::current_exception();
    }
    job->work = nullptr;  // It may hold the last reference to a handle, which is slow to free.
    lock.lock();
    running_.erase(job.get());
    has_finished_.notify_one();
    if (napi_call_threadsafe_function(settle_, job.get(), napi_tsfn_nonblocking) == napi_ok) {
      static_cast<void>(job.release());
    }
  }
}

void Jobs::Settle(const JavaScript& js, Job& job) {
  if (--unsettled_ == 0) Check(napi_unref_threadsafe_function(js.env(), settle_));
  try {
    if (job.failure) std::rethrow_exception(job.failure);
    Check(napi_resolve_deferred(js.env(), job.promise,
                                job.completion ? job.completion(js) : js.Null()));
  } catch (...) {
    Check(napi_reject_deferred(js.env(), job.promise, js.CurrentError()));
  }
}

void Jobs::Stop() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  has_work_.notify_all();
  // A statement that has not begun yet misses its cancelling, so that is repeated.
  while (!running_.empty()) {
    for (const Job* job : running_) {
      if (job->connection != nullptr) quern_cancel(job->connection.get());
    }
    has_finished_.wait_for(lock, std::chrono::milliseconds(10));
  }
  lock.unlock();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace quern::node
