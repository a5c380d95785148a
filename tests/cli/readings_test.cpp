#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "command.hpp"

// Inputs that could be read in more than one way, and numbers of unlike scales.
namespace weir::test {

TEST_CASE("lists and tables of a graph give the value of its matrix") {
  const double golden = std::numbers::phi;
  const auto [text, flags, value] = GENERATE_COPY(table<std::string, std::string, double>(
      {{"% bip unweighted\n1 1\n1 2\n2 1\n", "", golden},
       {"user_id,item_id\n1,1\n1,2\n2,1\n", "", golden},
       {"1 1\n1 2\n2 1\n", "--bipartite", golden},
       {"#a #b\n#b #c\n#c d\n", "", golden},
       {"\"a \"\"x\"\"\",b\nb,c\nc,\"a \"\"y\"\"\"\n", "--no-header", golden},
       {"1 2\n2 1\n2 3\n3 4\n", "--edges simple", golden},
       {",a,b,c\na,1,0.5,0\nb,0.5,1,0\nc,0,0,1\n", "", 1.5},
       {"\"\",\"X19\",\"X20\",\"X21\"\n\"21\",0,0,1\n\"19\",1,.5,0\n\"20\",.5,1,0\n", "", 1.5},
       {"\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,.5,0\n\"2\",.5,1,0\n\"3\",0,0,1\n", "", 1.5},
       {"\"V1\" \"V2\" \"V3\"\n\"1\" 1 .5 0\n\"2\" .5 1 0\n\"3\" 0 0 1\n", "", 1.5},
       {"2019,2020,2021\n1,.5,0\n.5,1,0\n0,0,1\n", "", 1.5},
       {"% bip\nplant,pollinator\n1,1\n1,2\n2,1\n", "", golden},
       {"plant,pollinator\n1,1\n1,2\n2,1\n", "--bipartite", golden},
       {"a,b,c\n1,0.5,0\n0.5,1,0\n0,0,1\n", "", 1.5},
       {"1,0.5,0\n0.5,1,0\n0,0,1\n", "", 1.5}}));
  const Folder folder;
  folder.write("a.csv", text);
  INFO(text);
  CHECK(headline(answer(folder, "weir eigs a.csv --json " + flags)) == near(value));
}

TEST_CASE("doubled edges are counted, whatever the scale of the weights") {
  const Folder folder;
  folder.write("a.txt", "1 2 1e12\n2 1 1e12\n3 4 1\n5 5 1\n");
  const auto result = answer(folder, "weir eigs a.txt --json");
  CHECK(result["edges"] == "once");
  CHECK(result["reciprocal_pairs"] == 1);
  CHECK(result["self_loops"] == 1);
  require_failure(folder, R"(printf '0,1\n5,6\n6,7\n' | weir eigs -)", 1, "--header");
}

TEST_CASE("a repeated eigenvalue is pointed out") {
  const Folder folder;
  const auto result = answer(folder, R"(printf '1 2\n2 3\n1 3\n' | weir eigs - -k 3 --json)");
  CHECK(!result["pairs"][0].contains("repeated"));
  CHECK(result["pairs"][1]["repeated"] == true);
  const auto cut = answer(folder, R"(printf '1 2\n2 3\n1 3\n' | weir eigs - -k 2 --json)");
  CHECK(!cut["pairs"][0].contains("repeated"));
  CHECK(cut["pairs"][1]["repeated"] == true);
}

TEST_CASE("the smallest eigenvalues are found beside penalty rows") {
  const int order = GENERATE(400, 600);
  const double penalty = GENERATE(1e12, 1e16);
  // The rows between two penalties are a path, with the values 2 - 2 cos(kπ / (order - 1)).
  std::string text = fmt::format("%%MatrixMarket matrix coordinate real symmetric\n{0} {0} {1}\n",
                                 order, 2 * order - 1);
  for (int row = 1; row <= order; ++row) {
    text += fmt::format("{0} {0} {1}\n", row, row == 1 || row == order ? penalty : 2);
    if (row > 1) text += fmt::format("{} {} -1\n", row, row - 1);
  }
  const Folder folder;
  folder.write("a.mtx", text);
  const auto pairs = answer(folder, "weir eigs a.mtx -k 3 --which smallest --json")["pairs"];
  for (int rank = 1; rank <= 3; ++rank) {
    const auto& pair = pairs.at(static_cast<std::size_t>(rank - 1));
    REQUIRE(pair["status"] == "exact");
    CHECK(pair["value"].get<double>() / (2 - 2 * std::cos(rank * std::numbers::pi / (order - 1))) ==
          near(1, 1e-8));
  }
}

TEST_CASE("a row of totals is not fitted in silence") {
  const std::string label =
      GENERATE(as<std::string>{}, "Total", "Total 2020", "Total (all)", "Total sales", "All");
  const Folder folder;
  folder.write("a.csv", "site,x,y\na,1,4\na,2,7\nb,3,10\nb,5,16\n" + label + ",11,37\n");
  const std::string fit = "weir regress a.csv --features x --json ";
  require_failure(folder, fit, 1, "--totals");
  const auto skipped = answer(folder, fit + "--totals skip");
  CHECK(headline(skipped) == near(3));
  CHECK(skipped["skipped_lines"] == 1);
  CHECK(answer(folder, fit + "--totals keep")["rows"] == 5);
}

TEST_CASE("a doubtful label is data where it recurs, or where its row has other text") {
  const Folder folder;
  folder.write("a.csv", "age,x,y\nAll,1,4\nTeen,2,7\nAll,3,10\n");
  folder.write("b.csv", "film,kind,x,y\nUp,fun,1,4\nTotal Recall,action,2,7\nHeat,action,3,10\n");
  for (const std::string name : {"a.csv", "b.csv"})
    CHECK(answer(folder, "weir regress --features x --json " + name)["rows"] == 3);
}

TEST_CASE("predictions keep their lines beside empty and overflowing cells") {
  const Folder folder;
  folder.write("a.csv", "x,y\n1,2\n2,4\n4,8\n");
  folder.output("weir regress a.csv --save s");
  const auto predicted = [&](const std::string& text, const std::string& flags) {
    folder.write("b.csv", text);
    return folder.output("weir predict s b.csv " + flags);
  };
  const std::string aligned = predicted("x\n1\nNA\n3\n", "");
  CHECK(predicted("x\n1\n\n3\n", "") == aligned);
  CHECK(predicted("x\r\n1\r\n\r\n3\r\n", "") == aligned);
  for (const char* const text : {"x,y\n1,0\n#####,0\n3,0\n", "x\n1\n#####\n3\n"}) {
    CHECK(predicted(text, "--na '#####'") == aligned);
    require_failure(folder, "weir predict s b.csv -o out.csv", 1, "'#####'");
  }
}

TEST_CASE("floats keep their rounding in CSV") {
  std::string text = "a,b,sum,y\n";
  for (int row = 1; row <= 50; ++row) {
    const auto a = static_cast<float>(std::sin(row));
    const auto b = static_cast<float>(std::cos(3 * row));
    text += fmt::format("{},{},{},{}\n", double{a}, double{b}, double{a + b}, row % 7);
  }
  const Folder folder;
  folder.write("a.csv", text);
  CHECK(answer(folder, "weir regress a.csv --json")["rank"] == 3);
}

TEST_CASE("a column that is not used cannot be taken as text") {
  const Folder folder;
  folder.write("a.csv", "a,b,y\n1,0,2\n2,1,4\n4,0,9\n");
  require_failure(folder, "weir regress a.csv --features a --categorical b", 2, "no effect on 'b'");
}

TEST_CASE("late rows settle the decimal mark, and levels are the same in any Unicode form") {
  std::string text = "g\tx\ty\n";
  for (int row = 0; row < 9000; ++row)
    text += fmt::format("{}\t{}.404\t{}.404\n", row % 2 == 0 ? "caf\u00e9" : "cafe\u0301",
                        row % 7 + 1, row % 7 + 2);
  const Folder folder;
  folder.write("a.tsv", text + "tea\t1.5\t4.5\n");
  const auto fit = answer(folder, "weir regress a.tsv --json");
  REQUIRE(fit["coefficients"].size() == 3);
  CHECK(fit["coefficients"][0]["estimate"] == near(1, 1e-8));
  CHECK(headline(fit) == near(2, 1e-8));
}

TEST_CASE("text that a spreadsheet would run comes back unchanged from a converted table") {
  const Folder folder;
  folder.write("a.csv", "g,y\n-ve,1\n+ve,3\n'-ve,7\n");
  CHECK(folder.output("weir convert a.csv b.csv; sed -n 2p b.csv") == "\"'-ve\",1\n");
  folder.output("weir convert b.csv c.csv; cmp b.csv c.csv; weir regress a.csv --save s");
  CHECK(folder.output("weir predict s b.csv") == folder.output("weir predict s a.csv"));
}

TEST_CASE("LIBSVM may have several labels for PCA, and count from 0") {
  const Folder folder;
  folder.write("a.svm", "1,2 0:1 1:1\n3 0:5 1:1\n2,3 0:9 1:1\n");
  folder.write("names", "first\nsecond\n");
  const auto result = answer(folder, "weir pca a.svm -k 1 --names names --json");
  CHECK(headline(result) == near(16));
  CHECK(result["pairs"][0]["indices"][0] == "first");
  require_failure(folder, "weir regress a.svm", 1, "a target is one number");
}

TEST_CASE("files of entries have rows of their own for every method") {
  const std::string header = "%%MatrixMarket matrix coordinate real general\n2 2 4\n";
  const Folder folder;
  folder.write("a.mtx", header + "1 1 1\n1 2 4\n2 1 2\n2 2 7\n");
  folder.write("b.mtx", header + "1 1 3\n1 2 10\n2 1 5\n2 2 16\n");
  for (const std::string command : {"pca -k 1", "regress", "regress --method stacked"}) {
    const auto result = answer(folder, "weir " + command + " a.mtx b.mtx --json");
    CHECK(result["rows"] == 4);
    if (result.contains("rss")) CHECK(headline(result) == near(3));
  }
}

TEST_CASE("a log that was rotated or compressed counts once, and a fresh one is added") {
  const Folder folder;
  folder.write("log.csv", "x,y\n1,4\n2,7\n");
  const auto fit = answer(folder, R"(
    weir regress log.csv --save s > /dev/null
    echo 3,10 >> log.csv; gzip < log.csv > log.1.csv.gz
    printf 'x,y\n5,16\n6,19\n' > log.csv
    weir regress log.csv log.1.csv.gz --resume s --json)");
  CHECK(fit["rows"] == 5);
}

TEST_CASE("limits of the process give an answer or a message") {
  const Folder folder;
  folder.output("weir generate regression --rows 1e4 --columns 60 -o a.csv");
  require_failure(folder, "ulimit -f 8; weir regress a.csv --save s", 1, "too large");
#ifndef __SANITIZE_ADDRESS__
  CHECK(answer(folder, "ulimit -v 400000; weir regress a.csv --json")["rows"] == 10'000);
#endif
}

}  // namespace weir::test
