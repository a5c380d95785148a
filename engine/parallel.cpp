#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <weir/engine/parallel.hpp>

namespace weir {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count == 1) {
    task(0);
    return;
  }
  // Without isolation, the thread that waits here could wander off into a long parse and hold up
  // the ordered stage that called it.
  // In the caller's context, a host's cancellation would skip the rest of the loop without an
  // error.
  tbb::task_group_context own{tbb::task_group_context::isolated};
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::size_t{0}, count, task, own); });
}

std::size_t thread_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

}  // namespace weir
