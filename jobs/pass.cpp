#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/engine/workspace.hpp>
#include <weir/io/open.hpp>
#include <weir/io/socket.hpp>
#include <weir/jobs/job_parts.hpp>
#include <weir/jobs/periodic.hpp>
#include <weir/jobs/sharing.hpp>
#include <weir/operators/formula/row_filter.hpp>

namespace weir {
namespace {

// Fading in steps of a sixteenth keeps every weight within 5% of a smooth decay.
constexpr double fades_per_half_life = 16;

/// The checkpoints, live answers and fading of a pass, each on a thread of its own.
class Chores {
 public:
  Chores(Job::Parts& job, Graph& graph) : job_{job}, graph_{graph} {
    const PassOptions& pass = job.pass();
    if (pass.checkpoint_every)
      add(*pass.checkpoint_every, [this] { graph_.pause([&] { checkpoint(); }); });
    if (pass.every) add(*pass.every, [this] { answer(); });
    if (const auto half_life = pass.half_life)
      add(*half_life / fades_per_half_life,
          [this, half_life] { graph_.pause([&] { fade(*half_life); }); });
  }

 private:
  /// A chore that fails is reported, and the pass goes on.
  void add(Seconds interval, const std::function<void()>& chore) {
    threads_.push_back(repeat(interval, [this, chore] {
      try {
        with_threads(1, chore);
      } catch (const std::exception& error) {
        job_.hooks.notice(error.what());
      }
    }));
  }

  void checkpoint() {
    if (job_.ledger.bytes_read == 0) return;
    std::vector<InputRecord> records = job_.filtered(job_.ledger.records());
    job_.save(records, false);
  }

  void fade(Seconds half_life) {
    const auto now = std::chrono::steady_clock::now();
    const double factor = std::exp2(-(now - std::exchange(job_.faded_at, now)) / half_life);
    for (const auto& sketch : job_.sketches) sketch->fade(factor);
  }

  void answer() {
    for (std::size_t at = 0; at < job_.sketches.size(); ++at) {
      const Answer answer = job_.live_answer(at, graph_);
      try {
        job_.hooks.answered(answer);
      } catch (const IoError&) {
        graph_.stop();  // No one is listening any more, so end in good order.
        throw;
      }
    }
  }

  Job::Parts& job_;
  Graph& graph_;
  std::vector<std::jthread> threads_;
};

/// Keeps the ledger's record of the batches that a host hands over.
class HostAccount final : public Sink {
 public:
  HostAccount(Ledger& ledger, std::size_t place)
      : ledger_{ledger}, place_{place}, record_{ledger.at(place)} {}

  void update(const Batch& batch) override {
    taken += batch.records() + batch.left_out;
    record_.records += batch.records() + batch.left_out;
    ledger_.set(place_, record_);
    ledger_.bytes_read += batch.table().size_bytes() + batch.entries.size() * sizeof(Entry);
  }

  [[nodiscard]] bool may_refuse() const override { return false; }

  std::uint64_t taken = 0;

 private:
  Ledger& ledger_;
  std::size_t place_;
  InputRecord record_;
};

Demand demand_of_sketches(const Job::Parts& job) {
  Demand demand = job.sketches.front()->demand();
  for (const auto& sketch : std::span{job.sketches}.subspan(1)) demand.include(sketch->demand());
  return demand;
}

Demand demand_of(const Job::Parts& job) {
  const Demand demand = demand_of_sketches(job);
  return job.recipe.where.empty() ? demand : RowFilter{job.recipe.where}.beside(demand);
}

void require_readable(const Job::Parts& job) {
  for (std::size_t at = 0; at < job.sketches.size(); ++at)
    job.analysis(at).require_readable(*job.sketches[at]);
  if (!job.recipe.where.empty() && job.analysis(0).samples_in_columns())
    throw OptionError{"`where` needs the samples in rows"};
}

/// These options speak of one sort of input. Throws if the pass has no other input than this.
void require_effect(const std::vector<std::string>& given, const Schema& schema) {
  const auto is_given = [&](std::string_view name) { return std::ranges::count(given, name) > 0; };
  // The rows and columns of a general matrix may be read as the two sides of a graph.
  if (is_given("edges") && !is_given("bipartite") && !schema.bipartite &&
      schema.symmetry != Symmetry::edge_list)
    throw OptionError{"`edges` has an effect only on an edge list"};
  if (is_given("combine") && schema.layout == Layout::table)
    throw OptionError{"`combine` has an effect only on files of entries"};
}

/// Whatever happens, `job.inputs` then tells what the sketches hold.
void run_pass(Job::Parts& job, Source source, Sink* account) {
  const PassOptions& pass = job.pass();
  job.untouched = false;
  Graph graph{{.memory = pass.memory, .threads = pass.threads, .live = pass.every.has_value()}};
  read_where(graph, demand_of_sketches(job), job.recipe.where);
  if (const auto& names = job.names) {
    graph.then(
        [&names](Batch& batch) { names->require_width(Numbering::of(*batch.schema).width); });
  }
  // A state may meet inputs of other sorts later, and has to agree with them in its options.
  if (!job.only_input.empty() && pass.save.empty() && !job.hooks.may_save)
    graph.then([&job](Batch& batch) { require_effect(job.recipe.given, *batch.schema); });
  for (const auto& sketch : job.sketches) graph.into(*sketch);
  if (account != nullptr) graph.into(*account);
  try {
    const Chores chores{job, graph};
    job.run(graph, std::move(source));
  } catch (...) {
    job.inputs = job.filtered(job.ledger.end_pass());
    throw;
  }
  job.inputs = job.filtered(job.ledger.end_pass());
  Workspace::tidy_after(job.ledger.bytes_read);
}

Source source_of(Job::Parts& job, const std::vector<std::string>& inputs, ReadOptions read) {
  const PassOptions& pass = job.pass();
  read.ledger = &job.ledger;
  const bool may_save = job.hooks.may_save || !pass.save.empty();
  read.digests = may_save || !job.inputs.empty();
  read.hold_last_lines = may_save && !pass.half_life && job.cluster.rank == 0;
  read.live = pass.every || pass.checkpoint_every || pass.half_life;
  read.interleave = !pass.half_life && !demand_of(job).in_order;
  if (job.cluster.size > 1) {
    std::vector<InputPath> own = take_share(job.cluster, inputs, job.inputs, demand_of(job), read);
    return open_listed(std::move(own), read);
  }
  if (pass.listen.empty()) return open_all(inputs, read);
  return listen({pass.listen, pass.connections,
                 std::chrono::ceil<std::chrono::milliseconds>(pass.stall), job.hooks.listening},
                read);
}

}  // namespace

std::vector<InputRecord> Job::Parts::filtered(std::vector<InputRecord> records) const {
  for (InputRecord& input : records) {
    if (!input.last_line || input.last_line->filtered) continue;
    LastLine line = *input.last_line;
    line.filtered = true;
    if (const Filter filter = recipe.where.empty() ? Filter{} : RowFilter{recipe.where}.filter()) {
      Buffer<std::uint32_t> kept;
      try {
        filter(*line.batch, kept);
      } catch (const RecordError& error) {
        hooks.notice(input.name + ": its last line is left out, since " + error.what());
      }
      const auto batch = std::make_shared<Batch>();
      batch->select(*line.batch, kept);
      line.batch = batch;
    }
    input.last_line = std::make_shared<const LastLine>(std::move(line));
  }
  return records;
}

void Job::Parts::run(Graph& graph, Source source) {
  const auto forget = [this](Graph*) { running = nullptr; };
  const std::unique_ptr<Graph, decltype(forget)> in_hand{&graph, forget};
  running = &graph;
  const auto phase = hooks.enter(JobHooks::Phase::reading);
  graph.run(std::move(source));
}

void Job::stop() noexcept {
  if (Graph* const graph = parts_->running) graph->stop();
}

void Job::read(const std::vector<std::string>& inputs) {
  Parts& job = *parts_;
  const PassOptions& pass = job.pass();
  if (inputs.empty() && pass.listen.empty())
    throw OptionError{"name an input, - for standard input, or use `listen`"};
  if (!inputs.empty() && !pass.listen.empty())
    throw OptionError{"`listen` takes no inputs; read those first with `save`, then `resume`"};
  job.only_input =
      job.untouched && inputs.size() == 1 && inputs.front() != "-" && job.cluster.size == 1
          ? inputs.front()
          : "";
  std::size_t files = 0;
  for (const std::string& input : inputs) files += files_of(input).size();
  if (job.untouched)
    job.begin_sketches(std::max<std::size_t>({files, pass.connections, job.cluster.size}));
  require_readable(job);
  Source source = source_of(job, inputs, read_options());
  job.ledger.begin_pass(std::move(job.inputs));
  try {
    run_pass(job, std::move(source), nullptr);
  } catch (const std::exception&) {
    job.keep_partial();
    throw;
  }
}

void Job::read(Source source) {
  Parts& job = *parts_;
  require_readable(job);
  job.only_input.clear();
  const auto own_record = [&] {
    return std::ranges::find(job.inputs, job.identity, &InputRecord::head_digest);
  };
  if (own_record() == job.inputs.end())
    job.inputs.push_back({.name = "data in memory", .head_digest = job.identity, .finished = true});
  const bool was_whole = std::exchange(own_record()->finished, false);
  const auto place = static_cast<std::size_t>(own_record() - job.inputs.begin());
  job.ledger.begin_pass(std::move(job.inputs));
  HostAccount account{job.ledger, place};

  bool ended = false;
  Source watched{[&](Outlet& outlet) {
    std::move(source).send_to(outlet);
    ended = !outlet.stopping();
  }};
  try {
    run_pass(job, std::move(watched), &account);
    own_record()->finished = was_whole && ended;
  } catch (const RecordError& error) {
    job.keep_partial();
    throw InputError{fmt::format("record {}, counting from 0: {}", account.taken, error.what())};
  } catch (const std::exception&) {
    // Data that is refused as a whole leaves the job as it was.
    own_record()->finished = was_whole && account.taken == 0;
    job.keep_partial();
    throw;
  }
}

}  // namespace weir
