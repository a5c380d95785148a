#include <algorithm>
#include <filesystem>

#include <weir/io/open.hpp>
#include <weir/io/state_file.hpp>
#include <weir/jobs/sharing.hpp>

namespace weir {
namespace {

void send_state(const Cluster& cluster, std::uint32_t to, const State& state) {
  write_state(state, [&](std::string_view bytes) { cluster.send(to, bytes); });
  cluster.send(to, {});
}

State receive_state(const Cluster& cluster, std::uint32_t from,
                    const ScratchOptions& scratch = {ScratchOptions::none}) {
  return read_state([&](std::span<char> into) { return cluster.receive(from, into); },
                    physical_memory(), scratch);
}

struct SizedInput {
  std::uint64_t size;  ///< 0 for a stream.
  std::uint64_t stays_on_first_rank;
};

/// Ranks that each looked for themselves could see a growing file at different sizes.
std::vector<SizedInput> agree_on_sizes(const Cluster& cluster, const std::vector<InputPath>& inputs,
                                       const std::vector<bool>& known) {
  if (cluster.rank > 0) {
    const State told = receive_state(cluster, 0);
    const auto sized = told.sketch.array<SizedInput>("inputs", inputs.size());
    return {sized.begin(), sized.end()};
  }
  std::vector<SizedInput> sized;
  for (const InputPath& input : inputs) {
    std::error_code stream;
    const std::uint64_t size = std::filesystem::file_size(files_of(input.path).front(), stream);
    sized.push_back({stream ? 0 : size, input.path == "-" || known[sized.size()]});
  }
  State told;
  told.sketch.own("inputs", sized);
  for (std::uint32_t rank = 1; rank < cluster.size; ++rank) send_state(cluster, rank, told);
  return sized;
}

}  // namespace

std::vector<InputPath> take_share(const Cluster& cluster, const std::vector<std::string>& named,
                                  const std::vector<InputRecord>& earlier, const Demand& demand,
                                  ReadOptions& read) {
  const auto notice = [&](const std::string& text) {
    if (cluster.rank == 0) read.notice(text);
  };
  std::vector<InputPath> inputs = list_inputs(named, notice, earlier);
  const std::vector<SizedInput> sized =
      agree_on_sizes(cluster, inputs, may_be_known(inputs, earlier, read, demand));
  if (inputs.size() == 1 && sized.front().size > 0 && sized.front().stays_on_first_rank == 0) {
    read.share = {cluster.rank, cluster.size, sized.front().size};
    return inputs;
  }
  if (inputs.size() > 1 && earlier.empty()) read.share.first_input = inputs.front();

  // Each rank takes a run of inputs, so that their rows merge in the order of one process. An input
  // goes to the rank in whose share of the bytes its middle lies.
  double total = 0;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < sized.size(); ++at) {
    total += static_cast<double>(sized[at].size + 1);
    if (sized[at].stays_on_first_rank != 0) kept = at + 1;
  }
  std::vector<InputPath> own;
  double before = 0;
  for (std::size_t at = 0; at < sized.size(); ++at) {
    const auto size = static_cast<double>(sized[at].size + 1);
    const auto rank = static_cast<std::uint32_t>((before + size / 2) / total * cluster.size);
    if ((at < kept ? 0 : rank) == cluster.rank) own.push_back(inputs[at]);
    before += size;
  }
  return own;
}

bool gather(const Cluster& cluster, std::span<const std::unique_ptr<Sketch>> sketches,
            std::vector<InputRecord>& inputs, const ScratchOptions& scratch) {
  for (std::uint32_t step = 1; step < cluster.size; step *= 2) {
    if ((cluster.rank & step) != 0) {
      // In parts, since a store need not fit in the memory of the rank that takes it. A state
      // without a sketch ends them.
      for (const auto& sketch : sketches) {
        sketch->each_part(
            [&](const Snapshot& part) { send_state(cluster, cluster.rank - step, {part}); });
        send_state(cluster, cluster.rank - step, {});
      }
      send_state(cluster, cluster.rank - step, {{}, inputs});
      return false;
    }
    const std::uint32_t sender = cluster.rank + step;
    if (sender >= cluster.size) continue;
    for (const auto& sketch : sketches) {
      for (State part = receive_state(cluster, sender, scratch); !part.sketch.kind.empty();
           part = receive_state(cluster, sender, scratch))
        sketch->merge(std::exchange(part.sketch, {}));
    }
    std::ranges::move(receive_state(cluster, sender).inputs, std::back_inserter(inputs));
  }
  if (cluster.size > 1) join_shares(inputs);
  return true;
}

}  // namespace weir
