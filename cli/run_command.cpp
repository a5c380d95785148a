#include <csignal>
#include <map>

#include <malloc.h>

#include <weir/engine/graph.hpp>
#include <weir/operators/linalg/threads.hpp>

#include "commands.hpp"
#include "outputs.hpp"
#include "terminal.hpp"

namespace weir::cli {
namespace {

int dispatch(int count, const char* const* words, const Cluster& cluster) {
  Arguments arguments;
  if (const auto status = parse_arguments(count, words, arguments)) return *status;
  if (cluster.rank == 0) check_outputs(arguments);
  set_blas_threads(1);
  const std::map<std::string, void (*)(const Arguments&)> others{
      {"merge", run_merge},      {"solve", run_solve},     {"info", run_info},
      {"predict", run_apply},    {"transform", run_apply}, {"convert", run_convert},
      {"generate", run_generate}};
  if (const auto other = others.find(arguments.command); other != others.end()) {
    if (cluster.rank == 0)
      with_threads(std::exchange(arguments.threads, 0), [&] { other->second(arguments); });
    return 0;
  }
  std::optional<State> earlier;
  if (!arguments.resume.empty()) {
    // The state supplies the defaults. An option that contradicts it fails the merge, by name.
    earlier = load_state(arguments.resume, physical_memory(), arguments.scratch);
    arguments = Arguments();
    arguments.sketches = options_of(earlier->sketch);
    arguments.memory = arguments.sketches.eigen.memory;
    arguments.seed = arguments.sketches.eigen.seed;
    arguments.read = earlier->recipe.read_options();
    if (earlier->recipe.half_life > 0) arguments.half_life = Seconds{earlier->recipe.half_life};
    parse_arguments(count, words, arguments);
  }
#ifdef __GLIBC__
  // Each heap keeps some freed memory, which a small budget cannot afford for every thread.
  if (arguments.memory < 128_MiB) ::mallopt(M_ARENA_MAX, 3);
#endif
  run_pass(std::move(arguments), std::move(earlier), cluster);
  return 0;
}

}  // namespace

int run_command(int count, const char* const* words, const Cluster& cluster) {
#ifdef __GLIBC__
  // By default glibc learns to keep ever larger freed blocks, which would count against the budget.
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
  // A file size limit must end in a message, or in an answer without scratch.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(count, words, cluster);
  } catch (const OptionError& error) {
    warn(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    warn("out of memory; lower --memory");
  } catch (const std::exception& error) {
    warn(error.what());
  }
  return 1;
}

}  // namespace weir::cli
