#include <atomic>
#include <numeric>
#include <thread>

#include <oneapi/tbb/task_group.h>

#include <weir/engine/error.hpp>
#include <weir/engine/feed.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/engine/random.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

const auto plain_schema = std::make_shared<Schema>();

/// Batches of three entries, whose rows count up from 0.
Source counting(std::uint64_t batches, std::atomic<std::uint64_t>* sent = nullptr) {
  return Source{[=](Outlet& outlet) {
    for (std::uint64_t at = 0; at < batches && !outlet.stopping(); ++at) {
      outlet.send(1, [&](Parcel& parcel) {
        parcel.batch.schema = plain_schema;
        for (std::uint64_t row = 3 * at; row < 3 * at + 3; ++row)
          parcel.batch.entries.push_back({row, 0, 1});
        if (sent != nullptr) ++*sent;
      });
    }
  }};
}

struct Rows final : Sink {
  void update(const Batch& batch) override {
    before();
    for (const Entry& entry : batch.entries) seen.push_back(entry.row);
  }

  [[nodiscard]] bool count_up_to(std::size_t count) const {
    std::vector<std::uint64_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    return seen == expected;
  }

  std::function<void()> before = [] {};
  std::vector<std::uint64_t> seen;
};

void dawdle(Batch& batch) {
  std::this_thread::sleep_for(
      std::chrono::microseconds{Random{1}.bits(batch.entries[0].row) % 200});
}

}  // namespace

TEST_CASE("every sink sees every batch in order, for any thread count") {
  Rows first;
  Rows second;
  Graph{{.threads = GENERATE(1, 2, 7)}}.then(dawdle).into(first).into(second).run(counting(500));
  CHECK(first.count_up_to(1500));
  CHECK(second.count_up_to(1500));
}

TEST_CASE("batches keep their order without operators, also when threads are interrupted") {
  std::vector<std::jthread> rivals(std::thread::hardware_concurrency());
  for (std::jthread& rival : rivals) {
    rival = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::microseconds{20});
    });
  }
  Rows rows;
  run(counting(100'000), rows);
  CHECK(rows.count_up_to(300'000));
}

TEST_CASE("a slow sink holds the source back") {
  std::atomic<std::uint64_t> sent = 0;
  std::uint64_t most_ahead = 0;
  Rows rows;
  rows.before = [&] {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    most_ahead = std::max(most_ahead, sent - rows.seen.size() / 3);
  };
  Graph{{.threads = 2}}.into(rows).run(counting(300, &sent));
  CHECK(rows.count_up_to(900));
  CHECK(most_ahead <= 8);
}

TEST_CASE("the first fault in the stream ends an endless source, and the records before it stay") {
  const auto fail_twice = [](Batch& batch) {
    if (batch.entries[0].row == 300) {
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
      throw RecordError{2, "the first"};
    }
    if (batch.entries[0].row == 303) throw InputError{"the second"};
  };
  Rows rows;
  require_error(
      [&] {
        Graph{{.threads = GENERATE(1, 2)}}.then(fail_twice).into(rows).run(counting(UINT64_MAX));
      },
      {"the first"});
  CHECK(rows.count_up_to(302));
}

TEST_CASE("a source's own failure comes after its batches") {
  Rows rows;
  Source source{[](Outlet& outlet) {
    counting(50).send_to(outlet);
    throw IoError{"gone"};
  }};
  require_error([&] { run(std::move(source), rows); }, {"gone"});
  CHECK(rows.count_up_to(150));
}

TEST_CASE("a pause finds the sinks between batches, and a stop loses none") {
  std::atomic<std::uint64_t> sent = 0;
  Rows rows;
  Graph graph;
  bool whole = true;
  std::thread observer{[&] {
    while (sent < 2000) graph.pause([&] { whole &= rows.seen.size() == 3 * sent; });
    graph.stop();
  }};
  graph.into(rows).run(counting(UINT64_MAX, &sent));
  observer.join();
  CHECK(whole);
  CHECK(rows.count_up_to(3 * sent));
}

TEST_CASE("a parcel larger than the pool still passes") {
  Rows rows;
  run(Source{[](Outlet& outlet) {
        for (std::uint64_t row = 0; row < 20; ++row) {
          outlet.send(row % 2 == 0 ? 1_GiB : 1, [&](Parcel& parcel) {
            parcel.batch = {.schema = plain_schema, .entries = {{row, 0, 1}}};
          });
        }
      }},
      rows);
  CHECK(rows.count_up_to(20));
}

TEST_CASE("a feed hands a sink's failure to the host") {
  Rows rows;
  rows.before = [&] {
    if (rows.seen.size() == 10) throw InputError{"enough"};
  };
  Graph graph;
  Feed feed{graph.into(rows)};
  require_error(
      [&] {
        for (std::uint64_t row = 0;; ++row)
          feed.push({.schema = plain_schema, .entries = {{row, 0, 1}}});
      },
      {"enough"});
  CHECK(rows.count_up_to(10));
}

TEST_CASE("the shares of a memory plan stay within the budget") {
  const MemoryPlan plan{GENERATE(48_MiB, 64_MiB, 512_MiB, 64_GiB), true};
  CHECK(plan.pool + plan.window + 2 * plan.state + plan.workspace < plan.budget - 8_MiB);
  CHECK(plan.state == MemoryPlan{plan.budget}.state);
  require_error([] { MemoryPlan{47_MiB}; }, {"47M", "48M"});
  require_error([&] { plan.require(plan.budget, "a test"); }, {"a test needs", "use `memory="});
}

TEST_CASE("sizes are read and written") {
  CHECK(parse_bytes("64M") == 64_MiB);
  CHECK(parse_bytes("1.5 GiB") == 1536_MiB);
  CHECK(parse_bytes("4096") == 4096);
  CHECK(format_bytes(1536_MiB) == "1.5G");
  for (const char* const bad : {"", "M", "-1G", "5X", "1e30", "nan"})
    CHECK_THROWS_AS(parse_bytes(bad), OptionError);
}

TEST_CASE("random numbers are SplitMix64, on which saved states depend") {
  CHECK(mix(0x9e3779b97f4a7c15U) == 0xe220a8397b1dcdafU);
  double sum = 0;
  double squares = 0;
  for (std::uint64_t at = 0; at < 40'000; ++at) {
    REQUIRE(unmix(mix(at * at * at)) == at * at * at);
    sum += Random{5}.normal(at);
    squares += std::pow(Random{5}.normal(at), 2);
  }
  CHECK(std::abs(sum / 40'000) < 0.02);
  CHECK(squares / 40'000 == near(1, 0.03));
}

TEST_CASE("a loop runs whole although the host's tasks are cancelled") {
  std::atomic<int> done = 0;
  tbb::task_group host;
  host.run_and_wait([&] {
    host.cancel();
    parallel_for(100, [&](std::size_t) { ++done; });
  });
  CHECK(done == 100);
}

}  // namespace weir::test
