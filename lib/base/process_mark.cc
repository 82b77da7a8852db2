#include "base/process_mark.h"

#include "base/os.h"

namespace quern::internal {

ProcessMark::ProcessMark() : process_(os::ProcessId()), is_original_(os::MapFlagClearedByFork()) {}

ProcessMark::~ProcessMark() { os::Unmap(is_original_, sizeof(bool)); }

bool ProcessMark::IsInherited() const { return !*is_original_ && os::ProcessId() != process_; }

}  // namespace quern::internal
