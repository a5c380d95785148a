#include <cmath>

#include <fmt/format.h>

#include "command.hpp"

// Ordinary inputs and events that must give the right answer or a clear refusal.
namespace weir::test {
namespace {

/// y = 3x + 1
const std::string straight_line = "x,y\n1,4\n2,7\n3,10\n5,16\n";

/// The largest eigenvalue of a triangle with one more edge.
constexpr double triangle_and_tail = 2.1700864866260337;

}  // namespace

TEST_CASE("no output destroys an input or another output") {
  const auto [command, word] = GENERATE(table<std::string, std::string>(
      {{"weir solve s --report s", "is an input"},
       {"weir predict s a.csv -o s", "is an input"},
       {"weir regress b.csv --resume s --report s", "is an input"},
       {"weir regress --save a.csv b.csv", "not a weir state"},
       {"weir predict s - -o a.csv < a.csv", "is an input"},
       {"weir predict s a.csv >> a.csv", "is an input"},
       {"weir regress a.csv --save both --report ./both", "two outputs"}}));
  const Folder folder;
  folder.write("a.csv", straight_line);
  folder.write("b.csv", straight_line + "6,19\n");
  folder.output("weir regress a.csv --save s");
  const std::string before = folder.output("cat a.csv b.csv s");
  require_failure(folder, command, 2, word);
  CHECK(folder.output("cat a.csv b.csv s") == before);
}

TEST_CASE(
    "drafts spare the user's files, an open descriptor is added to, and a path has one saver") {
  const Folder folder;
  folder.write("s.draft", straight_line);
  folder.write("all.csv", "earlier\n");
  folder.output("weir regress s.draft --save s; weir predict s s.draft -o /dev/stdout >> all.csv");
  CHECK(read_file(folder.path("s.draft")) == straight_line);
  CHECK(read_file(folder.path("all.csv")).starts_with("earlier\nfitted\n"));
  require_failure(folder, R"(
    weir regress --listen unix:socket --save s > /dev/null 2>&1 &
    trap 'kill -KILL $!' EXIT
    until [ -S socket ]; do sleep 0.01; done
    weir regress s.draft --save s)",
                  1, "another process");
}

TEST_CASE("a signal that ends the producer too, or comes twice, loses nothing and adds nothing") {
  const Folder folder;
  const auto result = answer(folder, R"(
    mkfifo pipe
    weir regress pipe --save s --checkpoint-every 0.02s --json &
    exec 3> pipe
    printf 'x,y\n1,100\n2,200\n3,300\n4,4' >&3
    until weir info s --json 2> /dev/null | grep -q '"records":3'; do sleep 0.01; done
    kill -TERM $!; kill -TERM $!
    exec 3>&-
    wait $!)");
  CHECK(result["complete"] == false);
  CHECK(result["rows"] == 3);
  CHECK(headline(answer(folder, "weir solve s --json")) == near(100));
}

TEST_CASE("a log goes on inside a line, and a file that is named twice is pointed out") {
  const Folder folder;
  folder.write("log.csv", "x,y\n1,4\n2,7\n5,1");
  CHECK(answer(folder, "weir regress log.csv --save s --json")["rows"] == 3);
  const auto [rest, rows] = GENERATE(table<std::string, int>({{"6", 3}, {R"(6\n7,22\n)", 4}}));
  folder.output("printf '" + rest + "' >> log.csv");
  const auto fit = answer(folder, "weir regress log.csv --resume s --json");
  CHECK(fit["rows"] == rows);
  CHECK(headline(fit) == near(3));
  folder.output("weir regress log.csv ./log.csv");
  CHECK(read_file(folder.path(".err")).find("more than once") != std::string::npos);
}

TEST_CASE("a connection without a byte does not count as a producer") {
  const Folder folder;
  folder.write("a.csv", straight_line);
  CHECK(answer(folder, R"(
    weir regress --listen unix:socket --connections 1 --json 2> log &
    until grep -qs listening log; do sleep 0.01; done
    nc -NU socket < /dev/null
    nc -NU socket < a.csv
    wait $!)")["rows"] == 4);
}

TEST_CASE("cells that mark a gap or an error are never lost or fitted in silence") {
  const Folder folder;
  const std::string mark = GENERATE(as<std::string>{}, ".", "#DIV/0!", "\\N", "-999");
  std::string text = straight_line;
  for (int row = 0; row < 9; ++row) text += mark + ",5\n";
  folder.write("a.csv", text);
  if (mark != "-999") require_failure(folder, "weir regress a.csv", 1, "--na");
  const auto fit =
      answer(folder, fmt::format("weir regress a.csv --na 'x,{}' --header --save s --json", mark));
  CHECK(fit["dropped_rows"] == 9);
  CHECK(headline(fit) == near(3));
  folder.write("b.csv", "x,y\n" + mark + ",1\n");
  CHECK(answer(folder, "weir regress b.csv --resume s --json")["dropped_rows"] == 10);
}

TEST_CASE("tables as people save them give the fit of the clean one") {
  const auto [text, flags, name, slope] =
      GENERATE(table<std::string, std::string, std::string, double>(
          {{"#,x,y\n1,5,16\n2,1,4\n3,2,7\n", "--features x", "x", 3},
           {"m,y\n1964-01,0\n1964-02,31\n1964-03,60\n", "", "m", 1 / 86400.0},
           {"m,y\nJan 1964,0\nFeb 1964,31\nMar 1964,60\n", "", "m", 1 / 86400.0},
           {"g,y\nEU,1\nNA,4\nEU,2\nNA,5\n", "--na ''", "g=NA", 3},
           {"g,y\n10,5\n2,1\n10,7\n2,3\n", "--categorical g", "g=10", 4}}));
  const Folder folder;
  folder.write("a.csv", text);
  const auto fit = answer(folder, "weir regress a.csv --json " + flags);
  CHECK(fit["coefficients"][1]["name"] == name);
  CHECK(headline(fit) / slope == near(1));
}

TEST_CASE("predictions keep the place of a row of empty cells") {
  const Folder folder;
  folder.write("a.csv", straight_line);
  folder.write("b.csv", "x,z\n1,1\n,\n\n2,2\n");
  const std::string lines = folder.output(
      "weir regress a.csv --save s > /dev/null; weir predict s b.csv | sed -n '3p;$='");
  CHECK(lines == "NA\n4\n");
}

TEST_CASE("with clusters, F is the Wald test, on the degrees of freedom that the JSON gives") {
  std::string text = "g,x,z,y\n";
  for (int row = 0; row < 120; ++row) {
    const int group = row / 10;
    text += fmt::format("{},{},{},{}\n", group, std::sin(group), std::cos(3 * row),
                        std::cos(5 * group) + std::sin(row));
  }
  const Folder folder;
  folder.write("a.csv", text);
  const auto one = answer(folder, "weir regress a.csv --features x --cluster g --json");
  const double t = one["coefficients"][1]["t"];
  CHECK(one["f"] == near(t * t));
  CHECK(one["f_p"] == near(one["coefficients"][1]["p"]));
  CHECK(one["test_degrees_of_freedom"] == 11);
  // Two clusters cannot test two slopes.
  folder.output("head -21 a.csv > b.csv");
  CHECK(answer(folder, "weir regress b.csv --features x,z --cluster g --json")["f"].is_null());
  CHECK(folder.output("weir regress a.csv --no-intercept").find("Uncentred") != std::string::npos);
}

TEST_CASE("a row that an aliased fit cannot estimate is NA, and counted") {
  const std::string options = GENERATE(as<std::string>{}, "", "--no-intercept", "--method stacked");
  // b = 2a, c = a + 1000 d and z = 0, while y = 3a + d.
  std::string text = "a,d,b,c,z,y\n";
  for (int a = 1; a <= 3000; ++a)
    text += fmt::format("{},{},{},{},0,{}\n", a, a % 7, 2 * a, a + 1000 * (a % 7), 3 * a + a % 7);
  const Folder folder;
  folder.write("a.csv", text);
  folder.write("b.csv",
               "a,d,b,c,z\n1e6,1,2e6,1001000,0\n5,0,11,5,0\n5,0,10,6,0\n5,0,10,5,1e-9\n5,0,11,4,"
               "0\n,0,10,5,0\n");
  folder.output("weir regress a.csv --save s " + options);
  const std::string lines = folder.output("weir predict s b.csv 2> err | tail -n +2");
  CHECK(std::stod(lines) == near(3000001));
  CHECK(lines.substr(lines.find('\n')) == "\nNA\nNA\nNA\nNA\nNA\n");
  CHECK(read_file(folder.path("err")).ends_with("aliased column: 4\n"));
  CHECK(folder.output("weir predict s a.csv").find("NA") == std::string::npos);
}

TEST_CASE("scaling leaves out a column that is constant up to rounding") {
  const Folder folder;
  const auto total_variance = [&](const std::string& above_one) {
    folder.write("a.csv", fmt::format("a,b,c\n1,2,1\n2,1,{0}\n3,5,1\n4,3,{0}\n", above_one));
    return answer(folder, "weir pca a.csv --scale -k 1 --json")["total_variance"].get<double>();
  };
  CHECK(total_variance("1.0000000000000002") == near(2));
  CHECK(total_variance("1.0000000000001") == near(3));
}

TEST_CASE("an edge list that can be read in two ways is refused, with the way out") {
  const auto [text, flag] = GENERATE(table<std::string, std::string>(
      {{"store_id,brand_id\n1,2\n2,3\n1,3\n3,4\n", "--no-bipartite"},
       {"1 2 1082040961\n2 3 1082155839\n1 3 1082414391\n3 4 1082439619\n", "--unweighted"}}));
  const Folder folder;
  folder.write("a.txt", text);
  require_failure(folder, "weir eigs a.txt", 1, flag);
  CHECK(headline(answer(folder, "weir eigs a.txt --json " + flag)) == near(triangle_and_tail));
}

TEST_CASE("NetworkX's dictionaries give their weights") {
  const std::string text = GENERATE(as<std::string>{}, "1 2 {'weight': 3}\n2 3 {'weight': 4}\n",
                                    "a b {'kind': 'x', 'weight': np.float64(3.0)}\nb c {'weight': "
                                    "2, 'age': 9}\nb c {}\nb c {'age': 7}\n");
  const Folder folder;
  folder.write("a.txt", text);
  CHECK(headline(answer(folder, "weir eigs a.txt --json")) == near(5));
}

}  // namespace weir::test
