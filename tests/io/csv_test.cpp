#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/engine/random.hpp>
#include <weir/io/reader.hpp>
#include <weir/io/writer.hpp>

#include "support.hpp"

namespace weir::test {

TEST_CASE("a table gives the same rows however it is saved") {
  const std::string content = GENERATE(
      as<std::string>{}, "x,site,y\n1.5,a b,2\n-3,c,1000.25\n",
      "\xef\xbb\xbf\"x\",\"site\",\"y\"\r\n\"1.5\",\"a b\",\"2\"\r\n\r\n-3,c,\"1,000.25\"",
      "x;site;y\n1,5;a b;2\n;;\n-3;c;1.000,25\n", "x\tsite\ty\t\n1.5\ta b\t2\t\n-3\tc\t1000.25\t\n",
      "x | site | y\r1.5 | a b | +2\r-3 | c | 1.00025D+03\r",
      "Sales, by site\nExported today\n\nx,site,y\n1.5,a b,2\n-3,c,1000.25\n",
      "Report,,\n,,\nx,site,y\n1.5,a b,2\n-3,c,1000.25,,\n",
      "sep=;\nx;site;y\n1.5;a b;2\n-3;c;1000.25\n", ",x,site,y\n0,1.5,a b,2\n1,-3,c,1000.25\n",
      "\"x\" \"site\" \"y\"\n\"1\" 1.5 \"a b\" 2\n\"2\" -3 \"c\" 1000.25\n",
      "# made by hand\nx,site,y\n1.5,a b,2\n# more\nx,site,y\n-3,c,1000.25\n",
      "# x,site,y\n1.5,a b,2\n-3,c,1000.25\n");
  INFO(content);
  CHECK(records_of("a.csv", content) == "x|site|y\n1.5|'a b'|2\n-3|'c'|1000.25\n");
}

TEST_CASE("cells of every kind are read") {
  CHECK(records_of("a", "\"1\" 5 6\n\"2\" 7 8\n\"3\" 9 1\n") == "x2|x3\n5|6\n7|8\n9|1\n");
  CHECK(records_of("a", "dose,y\n5 mg,1\n10 mg,2\n") == "dose|y\n'5 mg'|1\n'10 mg'|2\n");
  CHECK(records_of("a", " 1,5  -2,25\n 3,5  400,0\n") == "x1|x2\n1.5|-2.25\n3.5|400\n");
  CHECK(records_of("a", "1, 5\n3, 4\n") == "x1|x2\n1|5\n3|4\n");
  CHECK(records_of("a", "1,north\n") == "x1|x2\n1|'north'\n");
  CHECK(records_of("a", "1,north\n2,south\n") == "x1|x2\n1|'north'\n2|'south'\n");
  CHECK(records_of("a", "a,b\nTRUE,NA\nfalse,\nnull,?\nN/A,nan\n") ==
        "a|b\n1|NA\n0|NA\nNA|NA\nNA|NA\n");
  CHECK(records_of("a", "a,b\n1,\"x,\n\"\"y\"\"\"\n2,5\" pipe\n") ==
        "a|b\n1|'x,\n\"y\"'\n2|'5\" pipe'\n");
  CHECK(records_of("a", "day,y\n13/01/1970,1\n02/01/1970,2\n") == "day|y\n1036800|1\n86400|2\n");
  CHECK(records_of("a", "t\n1800000000000000000\n1800000000000000003\n") ==
        "t\n1800000000000000000+0\n1800000000000000000+3\n");
  CHECK(records_of("a", "zip,y\n501,1\n", Records::rows, {.categorical = {"ZIP"}}) ==
        "zip|y\n'501'|1\n");
}

TEST_CASE("a bad or ambiguous table is refused with the cause") {
  const auto [content, words] = GENERATE(table<std::string, std::vector<std::string>>({
      {"x,y\n1,2\n3\n4,5\n", {"line 3", "1 column where 2"}},
      {"x,y\n1,2\n3,4,5\n6,7\n", {"line 3", "3 columns where 2"}},
      {"x,y\n1,2\n3,oops\n5,6\n", {"line 3", "column 2 ('y')", "'oops'"}},
      {"x,m,y\n1,\"a\nb\",2\n\n3,c,inf\n", {"line 5", "finite"}},
      {"x,y\n1,2\n3,\"4\n", {"line 3", "never closed"}},
      {"x,x\n1,2\n", {"two columns"}},
      {"x,y\n1,1\n.,1\n.,1\n.,1\n2,1\n.,1\n3,1\n.,1\n4,1\n.,1\n5,1\n", {"line 3", "holds '.'"}},
      {"x,y\n7,1,2\n5,3,4\n6,5,6\n", {"header names 2 columns", "row labels"}},
      {"id,y\n=\"17\",1\n=\"25\",2\n", {"column 'id'", "`categorical`"}},
      {"day,y\n05-Jan-24 1:00 PM,1\n06-Feb-24 2:00 AM,2\n", {"column 'day'", "full date"}},
      {"[{\"x\": 1}]\n", {"JSON"}},
      {"day,y\n01/02/2024,1\n03/04/2024,2\n", {"`dates="}},
      {"x\ty\n1,234\t1\n5,678\t2\n", {"`decimal="}},
      {"x,y\n1,2\n#####,3\n4,5\n", {"line 3", "holds '#####'"}},
      {"x,y\n-,1\n-,2\n0,3\n-,4\n1,5\n", {"line 2", "holds '-'", "`na`"}},
      {"x,y\n..,1\n..,2\n0,3\n..,4\n1,5\n", {"holds '..'"}},
      {"x,y\nn.a.,1\nn.a.,2\n0,3\nn.a.,4\n1,5\n", {"holds 'n.a.'"}},
      {"term,y\n2019-1,1\n2019-2,2\n2020-1,3\n", {"half a year", "`categorical`"}},
      {"month,y\nJan-24,1\nFeb-24,2\n", {"'Jan-24'", "full date"}},
      {"2000,2005,2010\n.5,1,2\n.5,1,2\n.5,1,2\n.5,1,2\n", {"`header="}},
      {"400,402,404,406\n.1,.2,.3,.4\n.1,.2,.3,.4\n.1,.2,.3,.4\n.1,.2,.3,.4\n", {"`header="}},
      {"price,y\n$5,1\n$7.50,2\n", {"'$5'", "`categorical`"}},
  }));
  const std::string text = content;
  INFO(text);
  require_error([&] { records_of("a.csv", text); }, words);
}

TEST_CASE("years and dates may name the columns") {
  CHECK(records_of("a", "2019,2020,2021\n1.5,2,3\n") == "2019|2020|2021\n1.5|2|3\n");
  CHECK(records_of("a", "land,2019,2020\nx,5,6\n") == "land|2019|2020\n'x'|5|6\n");
  CHECK(records_of("a", "land,2019Q1,2019Q2\nx,5,6\n") == "land|2019Q1|2019Q2\n'x'|5|6\n");
  CHECK(records_of("a", "2019,2020\n2011,2015\n") == "x1|x2\n2019|2020\n2011|2015\n");
}

TEST_CASE("signs are levels, and rules of comments are no cells") {
  CHECK(records_of("a", "strand,y\n-,1\n+,2\n-,3\n") == "strand|y\n'-'|1\n'+'|2\n'-'|3\n");
  CHECK(records_of("a", "#####\n### 1, 2\nx,y\n1,2\n#####\n### 3, 4\n5,6\n") == "x|y\n1|2\n5|6\n");
}

TEST_CASE("the longest record limits each line, and not the header and a row together") {
  const std::size_t length = MemoryPlan{}.longest_record * 2 / 3;
  const std::string header = "x," + std::string(length, 'y') + '\n';
  const std::string row = "1," + std::string(length, ' ') + "2\n";
  CHECK(records_of("a.csv", header + row + row).ends_with("y\n1|2\n1|2\n"));
}

TEST_CASE("measurements with a unit are not taken for levels") {
  std::string content = "mass,y\n";
  for (int row = 0; row < 20; ++row) content += fmt::format("{}.5 kg,1\n", row);
  require_error([&] { records_of("a.csv", content); }, {"'0.5 kg'", "remove units"});
}

TEST_CASE("rows do not depend on where the input is cut, even inside quotes") {
  std::string content = "x,memo,y\n";
  std::string expected = "x|memo|y\n";
  for (std::uint64_t row = 0; row < 8000; ++row) {
    const std::array<std::pair<const char*, const char*>, 4> memos{
        {{"a", "a"},
         {"\"b\n1,c,2\nd\"", "b\n1,c,2\nd"},
         {"\"\"\"\n\"\"e\"", "\"\n\"e"},
         {"6\"f", "6\"f"}}};
    const auto [written, meant] = memos.at(Random{1}.bits(row) % memos.size());
    content += fmt::format("{},{},0.25\n", row, written);
    expected += fmt::format("{}|'{}'|0.25\n", row, meant);
  }
  const Folder folder;
  const std::string path = folder.write("a.csv", content);
  const std::size_t chunk = GENERATE(1U, 37U, 1000U, 100'000U);
  Transcript transcript;
  run(Source{[&](Outlet& outlet) {
        Reader reader{path,
                      std::make_shared<Descriptor>(Descriptor::open(path)),
                      {},
                      {},
                      std::make_shared<Allowance>(outlet.plan())};
        reader.begin({}, {.buffer_bytes = [&] { return chunk; }});
        reader.send_all(outlet);
      }},
      transcript);
  CHECK(transcript.text == expected);
}

TEST_CASE("a later file without a header takes the first file's names") {
  const Folder folder;
  struct Names final : Sink {
    void update(const Batch& batch) override { last = batch.schema->columns.back().name; }
    std::string last;
  } names;
  run(open_all({folder.write("a.csv", "x,y\n1,2\n"), folder.write("b.csv", "3,4\n")}), names);
  CHECK(names.last == "y");
}

TEST_CASE("text stays text in a CSV cell") {
  CHECK(csv_cell("plain") == "plain");
  CHECK(csv_cell("a,\"b\"") == "\"a,\"\"b\"\"\"");
  CHECK(csv_cell("=1+1") == "\"'=1+1\"");
  CHECK(csv_cell("-5") == "-5");
}

TEST_CASE("quoted numbers, gaps and empty rows read the same far from the end of a batch") {
  std::string content = "a,b,c\n";
  std::string expected = "a|b|c\n";
  for (int row = 0; row < 30; ++row) {
    content += "\"1.5\",,\"-1.23456789012345e5\"\n,,\nNA,\"1,000.5\",\n,2e1,NA\n";
    expected += "1.5|NA|-123456.789012345\nNA|1000.5|NA\nNA|20|NA\n";
  }
  CHECK(records_of("a.csv", content) == expected);
}

TEST_CASE("numbers are written with the fewest digits that give them back") {
  Batch batch{
      .schema = std::make_shared<Schema>(Schema{.layout = Layout::table, .columns = {{"x"}}}),
      .values = {0, -0.0, 1e-4, 100, 999'999'999.999999, 1e9}};
  for (std::uint64_t at = 0; at < 5000; ++at) {
    const double unit = std::pow(10.0, static_cast<double>(at % 9));
    batch.values.push_back(
        std::round(Random{1}.normal(at) * std::pow(10.0, static_cast<double>(at % 17))) / unit);
  }
  const Folder folder;
  const auto writer = create_writer(folder.path("a.csv"));
  writer->update(batch);
  writer->finish();
  CHECK((read_file(folder.path("a.csv")) == fmt::format("x\n{}\n", fmt::join(batch.values, "\n"))));
}

}  // namespace weir::test
