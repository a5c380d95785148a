#include <fmt/format.h>

#include "command.hpp"

// Logs that grow, are copied and are rotated, and the files that a call must not destroy.
namespace weir::test {
namespace {

/// `rows 1 9` prints those rows of one endless log, and `log 9` its first ones with the header.
const std::string logs = R"(
  rows() { seq $1 $2 | awk '{print $1","2*$1+$1%5}'; }
  log() { echo x,y; rows 1 $1; }
  save() { weir regress "$@" > /dev/null; }
)";

}  // namespace

TEST_CASE("a merge refuses two stages of one log, and takes logs that only begin alike") {
  const int size = GENERATE(3, 1000, 9000);
  const std::string later = GENERATE(as<std::string>{}, "save a.csv", "save a.csv --resume A",
                                     "gzip < a.csv > other.gz; save other.gz", "save - < a.csv");
  const Folder folder;
  folder.output(logs +
                fmt::format("log {} > a.csv; save a.csv --save A; log {} > a.csv; {} --save B",
                            size, 3 * size, later));
  require_failure(folder, "weir merge A B --save C", 1, "counted twice");
  require_failure(folder, "weir merge B A --save C", 1, "counted twice");
  CHECK(answer(folder, logs + fmt::format(R"(
    (log {0}; rows 100001 {1}) > b.csv; save b.csv --save B
    weir merge A B --save C; weir solve C --json)",
                                          size / 2, 100'000 + size))["rows"] ==
        2 * size + size / 2);
}

TEST_CASE("a resumed pass counts a log once, whatever copies of it are named") {
  const int size = GENERATE(1000, 9000);
  // The log had `size` rows. The rows to count are in halves of that.
  const auto [event, inputs, halves] = GENERATE(table<std::string, std::string, int>(
      {{"gzip -k a.csv", "a.csv a.csv.gz", 2},
       {"cp a.csv z", "z a.csv", 2},
       {"", "a.csv a.csv", 2},
       {"log $((2 * n)) > a.csv; gzip -k a.csv", "a.csv.gz a.csv", 4},
       {"gzip -k a.csv; log $((2 * n)) > a.csv", "a.csv a.csv.gz", 4},
       {"gzip -k a.csv; log $((2 * n)) > a.csv", "a.csv.gz a.csv", 4},
       {"log $((2 * n)) > z", "a.csv z", 4},
       {"log $((n / 2)) > z", "z", 2},
       {"log $((n / 2)) > z", "z a.csv", 2},
       {"(echo x,y; rows 50001 $((50000 + n))) > b; gzip -k b", "a.csv b b.gz", 4},
       {"(log $((n / 2)); rows 50001 $((50000 + n))) > z", "z a.csv", 5},
       {"save - --save A < a.csv", "a.csv", 2},
       {"cat a.csv | save - --save A --every 1s; log $((2 * n)) > z", "z", 4},
       {"cp a.csv a.1; : > a.csv", "a.1 a.csv", 2},
       {"mv a.csv a.1; gzip < /dev/null > a.2.gz; echo x,y > a.csv", "a.csv a.1 a.2.gz", 2}}));
  const Folder folder;
  INFO(event << "; " << inputs);
  const std::string resume = fmt::format("weir regress {} --resume A --json", inputs);
  folder.output(logs + fmt::format("n={}; log $n > a.csv; save a.csv --save A\n{}", size, event));
  for (const std::string saving : {"", " --save A", " --save A"}) {
    const auto fit = answer(folder, resume + saving);
    CHECK(fit["rows"] == halves * size / 2);
    CHECK(fit["complete"] == true);
  }
}

TEST_CASE("a short log is followed to any name, and a copy that cannot be compared is refused") {
  const Folder folder;
  folder.output(logs + "log 5 > a.csv; save a.csv --save A; log 900 > z; save z --save Z");
  require_failure(folder, "weir regress z --resume A", 1, "may be the same data");
  CHECK(answer(folder, "cat z | weir regress - --resume A --json")["rows"] == 905);
  CHECK(answer(folder, "rm a.csv; weir regress z --resume A --json")["rows"] == 900);
  require_failure(folder, "head -400 z > older; rm z; weir regress older --resume Z", 1,
                  "may be the same data");
}

TEST_CASE("a first pass counts copies, also if it fails and is resumed") {
  const Folder folder;
  require_failure(folder, logs + R"(
    log 900 > a; cp a c; (echo x,y; rows 1001 9000; echo 1,2,3) > b
    weir regress a b c --save s --memory 48M)",
                  1, "line 8002");
  CHECK(answer(folder, "sed -i '$d' b; weir regress a b c --resume s.partial --json")["rows"] ==
        9800);
}

TEST_CASE("a partial state replaces no data, and tells why it has no estimates") {
  const Folder folder;
  folder.output(logs + "(log 9000; echo 1,2,3) > s.partial; cp s.partial kept");
  require_failure(folder, "weir regress s.partial --save s", 1, "s.partial-2");
  folder.output("cmp s.partial kept");
  CHECK(answer(folder, "weir solve s.partial-2 --json")["rows"] == 9000);
  require_failure(folder, R"(printf 'x,y\n1,1e999\n2,3\n' | weir regress - --save none)", 1,
                  "none.partial");
  CHECK(folder.output("weir solve none.partial").find("there are no rows") != std::string::npos);
}

TEST_CASE("an output replaces its like or a placeholder, but no data") {
  const auto [call, name, data] = GENERATE(table<std::string, std::string, std::string>(
      {{"regress a.csv --report", "o.csv", "a.csv"},
       {"pca a.csv --vectors", "o.csv", "a.csv"},
       {"eigs a.mtx --vectors", "o.mtx", "a.mtx"},
       {"pca a.npy --vectors", "o.npy", "a.npy"},
       {"predict fit a.csv -o", "o.csv", "a.csv"},
       {"predict fit a.csv -o", "o.csv.zst", "a.csv.zst"},
       {"transform pca a.csv -o", "o.weir", "a.weir"}}));
  const Folder folder;
  folder.output(R"(
    for name in a.csv a.csv.zst a.npy a.weir; do weir generate regression --rows 50 -o $name; done
    weir generate -o a.mtx; weir regress a.csv --save fit; weir pca a.csv --save pca)");
  const std::string command = fmt::format("weir {} {}", call, name);
  folder.output(fmt::format(": > {0}; {1}; {1}; echo to come > {0}; {1}", name, command));
  require_failure(folder, fmt::format("rm -f o.*; cp {} {}; {}", data, name, command), 2,
                  "not an earlier output");
  folder.output(fmt::format("cmp {} {}", data, name));
}

TEST_CASE("standard output counts as an output") {
  const Folder folder;
  folder.output(logs + "log 9 > a.csv; save a.csv --save s; weir merge s --save /dev/stdout > t");
  for (const std::string options : {"--save o --json > o", "--report o > o", "--save /dev/stdout"})
    require_failure(folder, "weir regress a.csv " + options, 2, "two outputs");
}

TEST_CASE("real and complex states merge in either order") {
  const std::string options = GENERATE(as<std::string>{}, "", "--scratch none");
  const Folder folder;
  // Together they are [0, 3 - 4i; 3 + 4i, 0].
  folder.write("c.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n2 1 0 4\n");
  folder.write("r.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\n3\n3\n0\n");
  folder.output(fmt::format("for m in c r; do weir eigs $m.mtx --save $m {}; done", options));
  for (const std::string states : {"c r", "r c"})
    CHECK(headline(answer(folder, "weir merge " + states + " --save s; weir solve s --json")) ==
          near(5));
}

TEST_CASE("an option for another sort of input is an error, unless a state keeps it") {
  const Folder folder;
  folder.output(logs + "log 9 > a.csv; weir generate -o a.mtx; echo 1 2 > a.txt");
  require_failure(folder, "weir eigs a.mtx --edges once", 2, "--edges");
  require_failure(folder, "weir regress a.csv --combine stack", 2, "--combine");
  folder.output("weir eigs a.mtx a.txt --edges once; weir eigs a.mtx --edges once --save s");
  folder.output("weir eigs a.txt --resume s --edges once");
}

}  // namespace weir::test
