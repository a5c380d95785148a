#include "sharing.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

namespace weir::cli {

namespace fs = std::filesystem;

void take_share(const Cluster& cluster, Arguments& arguments, std::optional<State>& earlier) {
  if (!arguments.listen.empty() || arguments.every || arguments.checkpoint_every ||
      arguments.half_life) {
    throw OptionError{
        "--listen, --every, --checkpoint-every and --half-life need a single process"};
  }
  const std::vector<std::string> inputs = std::exchange(arguments.inputs, {});
  std::vector<std::uint64_t> sizes;
  std::vector<bool> on_first_rank;
  for (const std::string& input : inputs) {
    std::error_code stream;
    const std::uint64_t size = fs::file_size(input, stream);
    sizes.push_back(stream ? 0 : size);
    const auto begun = [&](const InputRecord& record) {
      return !stream && (record.name == fs::canonical(input) || record.file_size == size);
    };
    on_first_rank.push_back(input == "-" ||
                            (earlier && std::ranges::any_of(earlier->inputs, begun)));
  }
  if (inputs.size() == 1 && sizes.front() > 0 && !on_first_rank.front()) {
    arguments.inputs = inputs;
    arguments.read.part = cluster.rank;
    arguments.read.parts = cluster.size;
  } else {
    // The largest file goes to the rank that has least so far.
    std::vector<std::size_t> order(inputs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return sizes[at]; });
    std::vector<std::uint64_t> loads(cluster.size);
    for (const std::size_t at : order) {
      const auto lightest = on_first_rank[at] ? loads.begin() : std::ranges::min_element(loads);
      *lightest += sizes[at] + 1;
      if (lightest - loads.begin() == cluster.rank) arguments.inputs.push_back(inputs[at]);
    }
  }
  if (cluster.rank == 0) return;
  earlier.reset();
  arguments.vectors.clear();
  arguments.report.clear();
  if (!arguments.save.empty()) arguments.save.append(".").append(std::to_string(cluster.rank));
}

bool gather(const Cluster& cluster, Sketch& sketch, std::vector<InputRecord>& inputs) {
  for (std::uint32_t step = 1; step < cluster.size; step *= 2) {
    if ((cluster.rank & step) != 0) {
      // In parts, since a store need not fit in the memory of the rank that takes it.
      const auto send = [&](const State& state) {
        write_state(state,
                    [&](std::string_view bytes) { cluster.send(cluster.rank - step, bytes); });
        cluster.send(cluster.rank - step, {});
      };
      sketch.each_part([&](const Snapshot& part) { send({part}); });
      send({{}, inputs});
      return false;
    }
    if (cluster.rank + step >= cluster.size) continue;
    const auto receive = [&] {
      return read_state(
          [&](std::span<char> into) { return cluster.receive(cluster.rank + step, into); });
    };
    State other = receive();
    for (; !other.sketch.kind.empty(); other = receive())
      sketch.merge(std::exchange(other.sketch, {}));
    inputs.insert(inputs.end(), other.inputs.begin(), other.inputs.end());
  }
  join_shares(inputs);
  return true;
}

}  // namespace weir::cli
