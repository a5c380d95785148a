#include <map>

#include <weir/engine/graph.hpp>

#include "commands.hpp"
#include "outputs.hpp"
#include "terminal.hpp"

namespace weir::cli {
namespace {

int dispatch(int count, const char* const* words, const Cluster& cluster) {
  Arguments arguments;
  if (const auto status = parse_arguments(count, words, arguments)) return *status;
  if (cluster.rank == 0) check_outputs(arguments);
  if (std::ranges::count(kinds(), arguments.command, &Kind::name) > 0) {
    run_pass(arguments, cluster);
    return 0;
  }
  const std::map<std::string, void (*)(const Arguments&)> others{{"merge", run_merge},
                                                                 {"solve", run_solve},
                                                                 {"info", run_info},
                                                                 {"convert", run_convert},
                                                                 {"generate", run_generate}};
  const auto other = others.find(arguments.command);
  if (cluster.rank == 0) (other != others.end() ? other->second : run_scoring)(arguments);
  return 0;
}

}  // namespace

int run_command(int count, const char* const* words, const Cluster& cluster) {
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
