#include <algorithm>

#include <weir/engine/graph.hpp>
#include <weir/engine/workspace.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/io/open.hpp>
#include <weir/io/socket.hpp>

#include "commands.hpp"
#include "periodic.hpp"
#include "presenter.hpp"
#include "progress.hpp"
#include "sharing.hpp"
#include "signals.hpp"
#include "terminal.hpp"

namespace weir::cli {
namespace {

// Fading in steps of a sixteenth keeps every weight within 5% of a smooth decay.
constexpr double fades_per_half_life = 16;

// What MPI itself keeps resident.
constexpr std::size_t mpi_library_bytes = 6_MiB;

void check(const Arguments& arguments) {
  if (arguments.inputs.empty() && arguments.listen.empty())
    throw OptionError{"name an input, - for standard input, or use --listen"};
  if (!arguments.inputs.empty() && !arguments.listen.empty())
    throw OptionError{"--listen takes no inputs; read those first with --save, then --resume"};
  if (arguments.checkpoint_every && arguments.save.empty())
    throw OptionError{"--checkpoint-every needs --save"};
  if (arguments.connections > 0 && arguments.listen.empty())
    throw OptionError{"--connections needs --listen"};
}

/// An endless run has no scratch unless it is asked for, or an exact state would be lost without.
void choose_scratch(Arguments& arguments, const std::optional<State>& earlier) {
  const bool endless = !arguments.listen.empty() || arguments.every || arguments.half_life;
  if (endless && arguments.scratch.folder.empty()) {
    if (earlier && needs_scratch(earlier->sketch, arguments.memory)) {
      warn(arguments.resume + " holds more entries than fit in memory, so this run uses scratch");
    } else {
      arguments.scratch.folder = ScratchOptions::none;
    }
  }
  arguments.sketches.eigen.scratch = arguments.scratch;
}

class Pass {
 public:
  Pass(const Arguments& arguments, std::optional<State> earlier, const Cluster& cluster)
      : arguments_{arguments},
        cluster_{cluster},
        presenter_{arguments},
        sketch_{begin_sketch(arguments.command, arguments.sketches)},
        ledger_{earlier ? std::move(earlier->inputs) : std::vector<InputRecord>{}} {
    if (earlier) sketch().merge(earlier->sketch);
    presenter_.check(sketch_, false);
  }

  void run() {
    Graph graph{{.memory = arguments_.memory,
                 .threads = arguments_.threads,
                 .live = arguments_.every.has_value()}};
    const StopOnSignal signals{&graph};
    std::vector<InputRecord> inputs;
    // An exact solve may take long, so its state is saved first. Other kinds find faults in their
    // data only as they solve, and those make the state a partial one.
    const bool save_first = std::holds_alternative<EigenSketch>(sketch_);
    std::optional<Answer> answer;
    try {
      read(graph);
      Workspace::tidy_after(arguments_.memory);
      inputs = ledger_.records();
      if (!gather(cluster_, sketch(), inputs)) return;
      naming_input([&] { presenter_.check(sketch_, complete(inputs)); });
      if (!save_first) answer = solve(inputs);
    } catch (const std::exception&) {
      keep_partial(inputs.empty() ? ledger_.records() : inputs);
      throw;
    }
    try {
      if (!arguments_.save.empty()) writer_.save(state(inputs), true);
    } catch (const IoError&) {
      // It may be all that is left of a stream.
      std::fputs(as_table(answer ? *answer : solve(inputs)).c_str(), stderr);
      throw;
    }
    presenter_.show(answer ? *answer : solve(inputs));
  }

 private:
  Sketch& sketch() { return sketch_of(sketch_); }

  /// MAM* alone takes so much of the budget that a copy of it does not fit.
  [[nodiscard]] bool has_one_copy() const {
    const auto* const eigs = std::get_if<EigenSketch>(&sketch_);
    return eigs != nullptr && eigs->options().method == EigenMethod::sketch;
  }

  State state(const std::vector<InputRecord>& inputs) {
    return {sketch().snapshot(), inputs,
            Recipe::of(arguments_.read, arguments_.half_life.value_or(Seconds{0}).count())};
  }

  Answer solve(const std::vector<InputRecord>& inputs) const {
    Answer answer;
    const bool mpi = cluster_.send != nullptr && std::holds_alternative<EigenSketch>(sketch_);
    const MemoryPlan plan{arguments_.memory};
    const std::size_t workspace =
        (has_one_copy() ? plan.for_one_copy() : plan).workspace - (mpi ? mpi_library_bytes : 0);
    with_threads(arguments_.threads, [&] {
      naming_input([&] { answer = presenter_.solve(sketch_, inputs, false, workspace); });
    });
    return answer;
  }

  void naming_input(const std::function<void()>& step) const {
    try {
      step();
    } catch (const InputError& error) {
      const std::string name =
          arguments_.inputs.size() == 1 && cluster_.size == 1 ? arguments_.inputs.front() : "-";
      if (name == "-" || std::string_view{error.what()}.starts_with(name)) throw;
      throw InputError{name + ": " + error.what()};
    }
  }

  Source source() {
    ReadOptions read = arguments_.read;
    read.ledger = &ledger_;
    read.digests = !arguments_.save.empty();
    read.live = arguments_.every || arguments_.checkpoint_every || arguments_.half_life;
    read.interleave = !arguments_.half_life;
    read.notice = warn;
    read.transpose = arguments_.sketches.pca.preprocessing.samples_in_columns;
    if (arguments_.listen.empty()) return open_all(arguments_.inputs, read);
    ListenOptions options{
        .address = arguments_.listen,
        .connections = arguments_.connections,
        .ready = [](const std::string& address) { warn("listening on " + address); }};
    if (arguments_.stall)
      options.stall = std::chrono::ceil<std::chrono::milliseconds>(*arguments_.stall);
    return listen(options, read);
  }

  void read(Graph& graph) {
    if (std::holds_alternative<PcaSketch>(sketch_)) {
      graph.then([&](Batch& batch) {
        presenter_.check_width(
            std::max<std::uint64_t>(batch.schema->width, batch.schema->columns.size()));
      });
      for (Operator& step : arguments_.sketches.pca.preprocessing.operators())
        graph.then(std::move(step));
    }
    graph.into(sketch());
    const Progress progress{ledger_, arguments_.inputs};
    std::vector<std::jthread> chores;
    // A chore that fails is reported, and the pass goes on.
    const auto add_chore = [&](Seconds interval, const std::function<void()>& chore) {
      chores.push_back(repeat(interval, [chore] {
        try {
          with_threads(1, chore);
        } catch (const std::exception& error) {
          warn(error.what());
        }
      }));
    };
    if (arguments_.checkpoint_every)
      add_chore(*arguments_.checkpoint_every, [&] { graph.pause([&] { checkpoint(); }); });
    if (arguments_.every) add_chore(*arguments_.every, [&] { answer_now(graph); });
    if (arguments_.half_life)
      add_chore(*arguments_.half_life / fades_per_half_life,
                [&] { graph.pause([&] { fade(*arguments_.half_life); }); });
    graph.run(source());
  }

  void checkpoint() {
    if (ledger_.bytes_read > 0) writer_.save(state(ledger_.records()), false);
  }

  void fade(Seconds half_life) {
    const auto now = std::chrono::steady_clock::now();
    sketch().fade(std::exp2(-(now - std::exchange(faded_at_, now)) / half_life));
  }

  // The intake waits only for the copy, if there is one, and not for its solve.
  Answer solve_now(Graph& graph) {
    const MemoryPlan plan{arguments_.memory, true};
    if (has_one_copy()) {
      const std::size_t workspace =
          MemoryPlan{arguments_.memory}.for_one_copy().workspace - plan.window;
      Answer answer;
      graph.pause([&] { answer = presenter_.solve(sketch_, ledger_.records(), true, workspace); });
      return answer;
    }
    std::optional<AnySketch> copy;
    std::vector<InputRecord> inputs;
    graph.pause([&] {
      if (sketch().memory() > plan.state)
        throw BudgetError{
            "no live answer: a second copy of the state does not fit; raise --memory"};
      copy = restore_sketch(sketch().snapshot(), arguments_.scratch);
      inputs = ledger_.records();
    });
    return presenter_.solve(copy.value(), inputs, true, plan.workspace);
  }

  void answer_now(Graph& graph) {
    const Answer answer = solve_now(graph);
    try {
      presenter_.show(answer);
    } catch (const IoError&) {
      graph.stop();  // No one is listening any more, so end in good order.
      throw;
    }
  }

  void keep_partial(const std::vector<InputRecord>& inputs) {
    const bool any =
        std::ranges::any_of(inputs, [](const InputRecord& input) { return input.bytes > 0; });
    if (arguments_.save.empty() || !any) return;
    const std::string path = arguments_.save + ".partial";
    try {
      save_state(path, state(inputs));
      warn("what was read is saved in " + path);
    } catch (const Error& error) {
      warn(error.what());
    }
  }

  const Arguments& arguments_;
  const Cluster& cluster_;
  Presenter presenter_;
  AnySketch sketch_;
  Ledger ledger_;
  StateWriter writer_{arguments_.save};
  std::chrono::steady_clock::time_point faded_at_ = std::chrono::steady_clock::now();
};

}  // namespace

void run_pass(Arguments arguments, std::optional<State> earlier, const Cluster& cluster) {
  check(arguments);
  RegressionOptions& regression = arguments.sketches.regression;
  if (regression.partition_by_input && regression.partitions == 0) {
    regression.partitions =
        std::max<std::size_t>({arguments.inputs.size(), arguments.connections, cluster.size});
  }
  choose_scratch(arguments, earlier);
  if (cluster.size > 1) take_share(cluster, arguments, earlier);
  std::optional<PathClaim> claim;
  if (!arguments.save.empty()) claim.emplace(arguments.save);
  Pass pass{arguments, std::exchange(earlier, std::nullopt), cluster};
  pass.run();
}

}  // namespace weir::cli
