#include <fmt/format.h>

#include "command.hpp"

namespace weir::test {
namespace {

const std::string make_graph = "weir generate graph --scale 17 --edges 2.5e6 -o graph.txt\n";

}  // namespace

TEST_CASE("scratch files have no name, and none is left after a kill") {
  const Folder folder;
  CHECK(folder
            .output(make_graph + R"(
    mkdir work
    mkfifo pipe
    weir eigs pipe --memory 48M --scratch work &
    exec 3> pipe
    cat graph.txt >&3
    until ls -l /proc/$!/fd | grep -q "work/.*deleted"; do kill -0 $!; sleep 0.01; done
    ls -A work
    kill -KILL $!
    wait $! || true
    ls -A work)")
            .empty());
}

TEST_CASE("scratch goes where it is told, never to RAM by default, and nowhere for endless runs") {
  const Folder folder;
  folder.output(make_graph);
  const auto with = [&](const std::string& before, const std::string& after) {
    return answer(folder,
                  fmt::format("{} weir eigs graph.txt -k 1 --memory 48M --json {}", before, after));
  };
  CHECK(with("", "")["method"] == "exact");
  CHECK(with("WEIR_SCRATCH=none", "")["scratch_bytes"] == 0);
  CHECK(with("WEIR_SCRATCH=none", "--scratch .")["scratch_bytes"] > 0);
  CHECK(with("", "--every 1h")["scratch_bytes"] == 0);
  CHECK(with("", "--every 1h --scratch .")["method"] == "exact");
  const std::string note = with("TMPDIR=/dev/shm", "--scratch-limit 1M")["note"];
  CHECK(note.find("/dev/shm") == std::string::npos);
  require_failure(folder, "weir eigs graph.txt --scratch missing", 1, "scratch file in missing");
  require_failure(folder, "weir eigs graph.txt --memory 48M --scratch none --method exact", 1,
                  "cannot keep");
}

TEST_CASE("a disk that takes no more costs the exactness, but not the pass") {
  const Folder folder;
  const auto result = answer(folder,
                             "weir generate --rank 2 --noise 0.5 --noise-entries 2e6 -o a.mtx\n"
                             "ulimit -f 12000; weir eigs a.mtx -k 1 --memory 48M --json");
  CHECK(result["entries"] == 2'005'050);
  CHECK(headline(result) == near(1, 0.01));
  CHECK(read_file(folder.path(".err")).find("the answer is from the sketch") != std::string::npos);
}

TEST_CASE("the table numbers a pair only if its rank is known, and says what may be missing") {
  const Folder folder;
  const std::string solve = "weir eigs a.mtx --memory 48M --scratch none -k 3";
  folder.output("weir generate --rank 2 --noise 60 --noise-entries 2e6 -o a.mtx");
  const std::string table = folder.output(solve);
  CHECK(table.find("   ?  resolved") != std::string::npos);
  CHECK(table.find("   1  ") == std::string::npos);
  CHECK(table.find("may be missing from this list") != std::string::npos);
  CHECK(table.find("gives the exact answer with --memory") != std::string::npos);
  CHECK(answer(folder, solve + " --json")["pairs"][0]["rank"].is_null());
  CHECK(answer(folder, "weir generate --rank 2 | weir eigs - -k 2 --json")["pairs"][1]["rank"] ==
        2);
}

TEST_CASE("MAM* takes most of its budget, and keeps to it in live answers, merges and solves") {
  const Folder folder;
  folder.output(R"(
    weir generate --rank 3 --noise 0.1 --noise-entries 3e6 -o a.mtx
    weir generate --rank 3 --noise 0.1 --noise-entries 3e6 --seed 2 -o b.mtx
    weir eigs b.mtx --method sketch --memory 160M --save b.state)");
  for (const std::string command :
       {"eigs a.mtx --method sketch --memory 160M --every 0.1s --save a.state",
        "merge a.state b.state --save both.state", "solve both.state"}) {
    INFO(command);
    folder.output("env time -f %M -o peak weir " + command);
    const std::size_t kilobytes = std::stoul(read_file(folder.path("peak")));
    CHECK(kilobytes > 80 * 1024);
    CHECK(kilobytes < 160 * 1024);
  }
}

TEST_CASE("whole vectors and long lists are written within the budget") {
  const Folder folder;
  folder.output(make_graph +
                "env time -f %M -o peak weir eigs graph.txt -k 12 --memory 48M --sparsity all "
                "--json --vectors v.npy > answer");
  CHECK(std::stoul(read_file(folder.path("peak"))) < 48 * 1024);
  const auto pair = nlohmann::json::parse(read_file(folder.path("answer")))["pairs"][0];
  CHECK(pair["captured"].get<double>() == near(1));
  const std::size_t rows = std::stoul(folder.output("sort -cnu v.ids.txt; wc -l < v.ids.txt"));
  CHECK(rows == std::stoul(folder.output(
                    "cut -d' ' -f1,2 graph.txt | tr ' ' '\\n' | awk '!seen[$0]++' | wc -l")));
  CHECK(answer(folder, "weir info v.npy --json")["size"] == nlohmann::json{rows, 12});
  const std::size_t row = std::stoul(folder.output(
      fmt::format("grep -nx {} v.ids.txt", pair["indices"][50'000].get<std::string>())));
  CHECK(std::stod(folder.output(fmt::format("weir convert v.npy v.csv; sed -n {}p v.csv",
                                            row + 1))) == pair["weights"][50'000]);
  require_failure(folder, "mkfifo idle; weir eigs idle -k 1000 --memory 64M", 1, "use --memory");
}

TEST_CASE("whole components have a row for each feature, by name") {
  const Folder folder;
  CHECK(folder.output("printf 'a,same,b\\n0,1,0\\n3,1,4\\n' | weir pca - -k 1 --vectors v.npy > "
                      "/dev/null; cat v.ids.txt") == "a\nsame\nb\n");
}

TEST_CASE("a terminal shows the solve, and a signal gives the pairs so far") {
  const Folder folder;
  // The top eigenvalues of a long path take many thousands of products.
  const std::string screen = folder.output(R"(
    seq 200000 | awk '{ print $1, $1 + 1 }' > path.txt
    touch screen
    (until grep -q "after [0-9][0-9]* products" screen; do sleep 0.05; done; printf '\003') |
      SHELL=$BASH script -qfec 'exec weir eigs path.txt -k 2 --json' screen)");
  const auto result = nlohmann::json::parse(screen.substr(screen.find('{')));
  CHECK(result["interrupted"] == true);
  CHECK(result["pairs"][0]["status"] == "resolved");
  CHECK(2 - headline(result) < result["pairs"][0]["value_error"].get<double>());
}

TEST_CASE("an exact state stays exact in an endless run and through a pipe, or weir says so") {
  const Folder folder;
  folder.output(make_graph + "weir eigs graph.txt -k 1 --memory 48M --save state");
  CHECK(answer(folder, "echo 1 2 | weir eigs - -k 1 --every 1h --resume state --json")["method"] ==
        "exact");
  CHECK(answer(folder, "cat state | weir solve /dev/stdin -k 1 --json")["method"] == "exact");
  CHECK(answer(folder, "weir solve state -k 1 --memory 512M --json")["scratch_bytes"] == 0);
  CHECK(folder.output("weir merge state --scratch none --save less 2>&1").find("is a sketch") !=
        std::string::npos);
}

TEST_CASE("a resumed pass reads as the first one did") {
  const Folder folder;
  CHECK(headline(answer(folder,
                        "echo 1 2 5 | weir eigs - --unweighted --save state\n"
                        "echo 1 2 7 | weir eigs - --resume state --json")) == near(2));
}

}  // namespace weir::test
