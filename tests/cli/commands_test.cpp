#include <fmt/format.h>

#include "command.hpp"

namespace weir::test {

TEST_CASE("the exit status tells a wrong call from bad input") {
  const Folder folder;
  folder.write("a.txt", "1 2\n");
  require_failure(folder, "weir eigs a.txt --which best", 2, "largest, smallest");
  require_failure(folder, "weir eigs a.txt -k 1001", 2, "1000");
  require_failure(folder, "weir eigs", 2, "name an input");
  require_failure(folder, "weir eigs a.txt --save a.txt", 2, "overwritten");
  require_failure(folder, "weir eigs a.txt --memory 1M", 1, "too small");
  require_failure(folder, "weir eigs a.txt missing.txt", 1, "missing.txt");
  require_failure(folder, "weir eigs a.txt --save no/folder/state", 1, "cannot write");
  require_failure(folder, "weir eigs - < /dev/zero", 1, "standard input");
  CHECK(folder.output("weir --version").starts_with("weir 0."));
}

TEST_CASE("files, standard input and pipes add up to one matrix") {
  const Folder folder;
  const auto result = answer(
      folder,
      "echo 1 2 1 > a; echo 1 2 2 | weir eigs a - <(echo 1 2 4 | gzip) --json --vectors top.mtx");
  CHECK(result["pairs"][0]["value"].get<double>() == near(7));
  CHECK(result["complete"] == true);
  CHECK(answer(folder, "weir info top.mtx --json")["records"] == 4);
}

TEST_CASE("the output is the same for every thread count, and memory keeps to the budget") {
  const auto [problem, command] = GENERATE(table<std::string, std::string>(
      {{"--noise 1 --noise-entries 4e5", "eigs -k 2 --tolerance 1e-8"},
       {"--noise 1 --noise-entries 2e6", "eigs -k 3"},
       {"--noise 1 --noise-entries 2e6", "eigs --scratch none"},
       {"graph --scale 18 --edges 3e6", "eigs"},
       {"--noise 1", "eigs --method sketch"},
       {"regression --rows 1e5 --columns 40", "regress"},
       {"regression --rows 1e5", "regress --method partitioned"},
       {"corpus --documents 3e4 --length 50", "pca"}}));
  const Folder folder;
  folder.output(fmt::format("weir generate {} --zstd -o data", problem));
  const auto with = [&, &command = command](int threads) {
    return folder.output(
        fmt::format("cat data | env time -f %M -o peak weir {} - --memory 64M --threads {} --json",
                    command, threads));
  };
  CHECK(with(1) == with(8));
  CHECK(std::stoul(read_file(folder.path("peak"))) < 64 * 1024);
}

TEST_CASE("names from the data stay text in a page, a CSV, JSON and a terminal") {
  const Folder folder;
  folder.write("a.csv", "<b>&,=cmd,\x1b[2J\xff\n1,2,1\n2,1,3\n4,4,0\n0,1,1\n");
  const std::string table = folder.output("weir pca a.csv --report a.html --vectors a2.csv");
  CHECK(table.find('\x1b') == std::string::npos);
  CHECK(read_file(folder.path("a.html")).find("<td>&#60;b&#62;&#38;") != std::string::npos);
  CHECK(read_file(folder.path("a2.csv")).find(",\"'=cmd\",") != std::string::npos);
  CHECK(answer(folder, "weir regress a.csv --json --report a.html")["coefficients"][1]["name"] ==
        "<b>&");
  CHECK(read_file(folder.path("a.html")).find("<b>") == std::string::npos);
}

TEST_CASE("features get their names, and a wrong list is refused") {
  const Folder folder;
  folder.write("m.mtx",
               "%%MatrixMarket matrix coordinate integer general\n2 3 3\n2 1 9\n1 2 1\n2 3 1\n");
  folder.write("features.tsv", "G1\tAlpha\tGene\nG2\tBeta\tGene\n");
  CHECK(answer(folder,
               "weir pca m.mtx --samples columns --names features.tsv --json")["pairs"][0]
                                                                              ["indices"][0] ==
        "Beta");
  require_failure(folder, "weir pca m.mtx --names features.tsv", 1, "lists 2 names");
}

TEST_CASE("a terminal gets a progress bar") {
  const Folder folder;
  const std::string screen =
      folder.output("SHELL=$BASH script -qec 'weir eigs <(echo 1 2; sleep 0.6)' /dev/null");
  CHECK(screen.find("/s") != std::string::npos);
}

}  // namespace weir::test
