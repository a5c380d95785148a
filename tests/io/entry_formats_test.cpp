#include <fmt/format.h>

#include <weir/io/writer.hpp>
#include <weir/operators/generate/generate.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

std::string mtx(std::string_view kind, std::string_view body) {
  return fmt::format("%%MatrixMarket matrix {}\n{}", kind, body);
}

std::string npy(std::string_view type, bool fortran, std::string_view shape,
                const std::string& data) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  fortran ? "True" : "False", shape);
  return std::string{"\x93NUMPY\1\0", 8} + static_cast<char>(header.size()) + '\0' + header + data;
}

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace

TEST_CASE("Matrix Market is read in all its forms") {
  CHECK(records_of("a.mtx", mtx("coordinate real general", "% note\n2 2 2\n1 2 1.5\n2 1 -2e0")) ==
        "1 2 1.5\n2 1 -2\n");
  CHECK(records_of("a", mtx("COORDINATE Pattern Symmetric\r", "\r\n 3\t3  1 \r\n\r\n 3 1\r\n")) ==
        "3 1 1\n");
  CHECK(records_of("a", mtx("coordinate complex hermitian", "2 2 1\n2 1 1 -3\n")) == "2 1 1 -3\n");
  CHECK(records_of("a", mtx("array integer general", "2 2\n1\n2\n3\n4\n")) ==
        "1 1 1\n2 1 2\n1 2 3\n2 2 4\n");
  CHECK(records_of("a", mtx("array real symmetric", "2 2\n1\n2\n3\n")) == "1 1 1\n2 1 2\n2 2 3\n");
  CHECK(records_of("a", mtx("array real skew-symmetric", "3 3\n1\n2\n3\n")) ==
        "2 1 1\n3 1 2\n3 2 3\n");
  CHECK(records_of("a", mtx("array real general", "2 2\n1\n2\n3\n4\n"), Records::rows) ==
        "x1|x2\n1|3\n2|4\n");
}

TEST_CASE("a bad matrix is refused with its name, line and cause") {
  const auto [body, words] = GENERATE(table<std::string, std::vector<std::string>>({
      {"2 2 1\n3 1 1\n", {"line 3", "row index 3"}},
      {"2 2 1\n1 0 1\n", {"line 3", "column index 0"}},
      {"2 2 2\n1 1 1\n", {"line 4", "1 of the 2"}},
      {"2 2 1\n1 1 1\n\n2 2 1\n", {"line 5", "more than the 1"}},
      {"2 2 1\n1 1 nan\n", {"line 3", "finite"}},
      {"2 2 1\n1 1 1e999\n", {"line 3", "finite"}},
      {"2 2 1\n1 1 1.5e", {"line 3", "'1.5e'"}},
      {"2 2 1\n1 1\n", {"line 3", "2 fields"}},
      {"2 2 2\n2 1 1\n1 2 1\n", {"line 4", "both sides"}},
      {"2 3 0\n", {"not square"}},
      {"2 two 1\n", {"line 2", "'2 two 1'"}},
      {"9000000000000 9000000000000 9000000000000\n1 1 1\n", {"1 of the 9000000000000"}},
  }));
  const std::string content = mtx("coordinate real symmetric", body);
  require_error([&] { records_of("bad.mtx", content); }, words);
  require_error([&] { records_of("bad.mtx", content); }, {"bad.mtx"});
}

TEST_CASE("a fault deep in a file has its right line, and the records before it are delivered") {
  std::string body = "9 9 300001\n";
  for (int line = 0; line < 300'000; ++line) body += line == 200'000 ? "10 1 1\n" : "2 1 0.5\n";
  Transcript transcript;
  require_error([&] { feed(transcript, "a.mtx", mtx("coordinate real general", body)); },
                {"line 200003", "row index 10"});
  CHECK(transcript.text.size() == 8 * 200'000U);
}

TEST_CASE("inputs that are no data are refused") {
  require_error([] { records_of("a.txt", ""); }, {"a.txt", "empty"});
  require_error([] { records_of("a.txt", " \n\n"); }, {"empty"});
  require_error([] { records_of("a.txt", std::string(5_MiB, '1')); }, {"longer than"});
  require_error([] { records_of("a.csv", std::string{"\xff\xfex\0,\0y\0\n\0", 10}); }, {"UTF-16"});
  Transcript transcript;
  require_error([&] { run(open("/no/such/file"), transcript); }, {"/no/such/file", "No such file"});
}

TEST_CASE("an edge list gives the same edges however it is saved") {
  const std::string content = GENERATE(
      as<std::string>{}, "1 2 0.5\n2 3 4\n", "# comment\r\n1\t2\t0.5\r\n\r\n2\t3\t4",
      "1,2,0.5\n2,3,4\n", "1;2;0,5\n2;3;4\n;;\n",
      "\xef\xbb\xbfSource,Target,Weight\n\"1\",\"2\",\"0.5\"\n2,3,4\n",
      "My graph\n\na|b|w\n1|2|.5\n2|3|4\n", "1 2 0.5\r2 3 4\r", "weight,from,to\n0.5,1,2\n4,2,3\n",
      ",i,j,v\n0,1,2,0.5\n1,2,3,4\n", "1.0e+00  2.0e+00 5e-1\n  2 3 4 \n", "1, 2, 0.5\n2, 3, 4\n",
      "1 2 0.5 1700000000\n2 3 4 1700000001\n");
  INFO(content);
  CHECK(records_of("edges", content, Records::entries) == "1 2 0.5\n2 3 4\n");
}

TEST_CASE("row labels, ids and times are no part of an edge") {
  const auto [header, line] = GENERATE(table<std::string, std::string>({
      {"\"from\" \"to\" \"n\"\n", "\"{0}\" 7 {1} 2.5\n"},
      {"V1 V2 V3\n", "{0} 7 {1} 2.5\n"},
      {"", "\"{0}\" 7 {1} 2.5\n"},
      {"Source,Target,Id,Count,Time\n", "7,{1},{0},2.5,1700000000\n"},
  }));
  std::string text = header;
  for (int row = 1; row <= 4; ++row) text += fmt::format(fmt::runtime(line), row, 10 * row);
  INFO(text);
  CHECK(records_of("a", text, Records::entries) == "7 10 2.5\n7 20 2.5\n7 30 2.5\n7 40 2.5\n");
}

TEST_CASE("numbers that could be an edge or something else are refused") {
  const auto [content, word] = GENERATE(table<std::string, std::string>({
      {"3 3 4\n1 2 .5\n1 3 .5\n2 3 .5\n3 3 .5\n", "size of the graph"},
      {"3 4\n1 2\n1 3\n2 3\n3 3\n", "size of the graph"},
      {"0,1,2\n1,2,.5\n1,3,.5\n2,3,.5\n3,3,.5\n", "pandas"},
      {"0,1,2,.5\n1,1,3,.5\n2,2,3,.5\n3,3,3,.5\n", "counts the lines"},
      {"a,b,c\n1,2,1082040961\n2,3,1082155839\n", "'c' could be timestamps"},
      {"from,to,when\n1,2,20240131\n2,3,20240201\n", "'when' could be timestamps"},
      {"Calls in May 2004\n1 2 1082040961\n2 3 1082155839\n", "could be a timestamp"},
      {"User-ID,ISBN\n1,1\n1,2\n3,2\n", "`bipartite=true`"},
      {"uid,iid\n1,1\n1,2\n3,2\n", "`bipartite=true`"},
      {"plant,pollinator\n1,1\n1,2\n3,2\n", "`bipartite=true`"},
      {"vendor_idx,part_idx\n1,1\n1,2\n3,2\n", "`bipartite=true`"},
      {"from,to,calls,minutes\n1,2,3,4\n", "'calls' and 'minutes'"},
      {"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1,250\n", "has a comma"},
  }));
  const std::string text = content;
  require_error([&] { records_of("a", text, Records::entries); }, {word});
}

TEST_CASE("a header that names one set of vertices asks for no option") {
  const std::string header =
      GENERATE(as<std::string>{}, "a,b", "V1,V2", "id1,id2", "user_id,friend_id", "geneA,geneB",
               "home_team,away_team", "PULocationID,DOLocationID", "exporter,importer", "row,col");
  INFO(header);
  CHECK(records_of("a", header + "\n1,2\n2,3\n4,1\n", Records::entries) == "1 2 1\n2 3 1\n4 1 1\n");
}

TEST_CASE("weights are found by their name") {
  const auto weighed = [](const std::string& name) {
    return records_of("a", "source,target," + name + "\n1,2,1082040961\n2,3,1082155839\n",
                      Records::entries);
  };
  for (const char* const time : {"created_at", "datetime", "unix_time", "startDate"})
    CHECK(weighed(time) == "1 2 1\n2 3 1\n");
  CHECK(weighed("weight") == "1 2 1082040961\n2 3 1082155839\n");
  CHECK(records_of("a",
                   "1 2 {'d': {'weight': 7}, 'weight': 3}\n"
                   "2 3 {'note': \"'weight': 9, \", 'path': [(1, 2)]}\n",
                   Records::entries) == "1 2 3\n2 3 1\n");
}

TEST_CASE("vertices may be names, and a stray word among numbers is a fault") {
  CHECK(records_of("a", "from,to\nann,Bo Li\n7,ann\n", Records::entries) ==
        "ann Bo Li 1\n7 ann 1\n");
  CHECK(records_of("a", "00501 02134\n", Records::entries) == "00501 02134 1\n");
  CHECK(records_of("a", "1 2 {}\n", Records::entries, {.unweighted = true}) == "1 2 1\n");
  require_error([] { records_of("a", "1 2\n2 x\n3 4\n", Records::entries); },
                {"line 2", "'x'", "`vertices=names`"});
  require_error([] { records_of("a", "1 2 3\n2 3\n", Records::entries); }, {"line 2", "2 fields"});
  require_error([] { records_of("a", "a " + std::string(4097, 'b') + "\n", Records::entries); },
                {"4096"});
}

TEST_CASE("entries become rows only if they are grouped") {
  const std::string by_row = mtx("coordinate real general", "4 2 3\n3 1 5\n3 2 6\n1 2 7\n");
  CHECK(records_of("a", by_row, Records::rows) == "row 1:5 2:6\nrow 2:7\n\n\n");
  CHECK(records_of("a", by_row, Records::rows, {.transpose = true}) == "row 3:5\nrow 3:6 1:7\n");
  CHECK(records_of("docword.a.txt", "1\n3\n2\n1 1 4\n1 3 2\n", Records::rows) == "row 1:4 3:2\n");
  require_error(
      [] {
        records_of("a", mtx("coordinate real general", "2 2 3\n1 1 1\n2 1 1\n1 2 1\n"),
                   Records::rows);
      },
      {"line 5", "not grouped"});
  require_error(
      [] {
        records_of("a", mtx("coordinate real general", "2 3 3\n1 1 1\n1 2 1\n1 3 x\n"),
                   Records::rows);
      },
      {"line 5", "'x'"});
}

TEST_CASE("LIBSVM rows are recognised and read") {
  CHECK(records_of("a", "# made by scikit-learn\n#\n2 qid:4 1:1\n") == "2 1:1\n");
  CHECK(records_of("a", "+1 3:0.5 0:2 # note\r\n\n-1\n2 qid:4 1:1\n") ==
        "1 3:0.5 0:2\n-1\n2 1:1\n");
  require_error([] { records_of("a.svm", "1 1:1\n1 2\n"); }, {"line 2", "index:value"});
}

TEST_CASE("NumPy arrays of any type, byte order and layout give the same rows") {
  const std::string rows = "x1|x2\n1|2\n3|-4\n";
  CHECK(records_of("a", npy("<f8", false, "2, 2", bytes_of<double>({1, 2, 3, -4}))) == rows);
  for (const std::string_view type : {"f8", "<d", "float64"})
    CHECK(records_of("a", npy(type, false, "2,\t2", bytes_of<double>({1, 2, 3, -4}))) == rows);
  CHECK(records_of("a", npy("<f4", true, "2, 2", bytes_of<float>({1, 3, 2, -4}))) == rows);
  CHECK(records_of("a", npy("<f2", false, "2, 2",
                            bytes_of<std::uint16_t>({0x3c00, 0x4000, 0x4200, 0xc400}))) == rows);
  CHECK(records_of("a", npy(">i2", false, "2, 2",
                            bytes_of<std::uint16_t>({0x100, 0x200, 0x300, 0xfcff}))) == rows);
  CHECK(records_of("a", npy("<c16", false, "1, 1", bytes_of<double>({1, 2})), Records::entries) ==
        "0 0 1 2\n");
  CHECK(records_of("a",
                   npy("<i8", false, "2,", bytes_of<std::int64_t>({1LL << 60, (1LL << 60) + 1}))) ==
        "x1\n1152921504606846976+0\n1152921504606846976+1\n");
  require_error([] { records_of("a", npy("<f8", false, "3, 1", bytes_of<double>({1, 2}))); },
                {"2 of the 3"});
  require_error([] { records_of("a", npy("|O", false, "1, 1", "12345678")); }, {"type"});
  require_error([] { records_of("a", npy("<f8", false, "1, 99999999999", "")); }, {"longer than"});
}

TEST_CASE("a weir stream holds what was written, and shows any truncation") {
  const Folder folder;
  const bool table = GENERATE(false, true);
  const auto source = [&] {
    return table ? open(folder.write("a.csv", "x,site\n1.5,a\nNA,b\n"))
                 : planted_matrix({.order = 1ULL << 40U, .sparsity = 200}).source;
  };
  Transcript original;
  const auto writer = create_writer(folder.path("a.weir"));
  run(source(), original, *writer);
  writer->finish();
  const std::string bytes = read_file(folder.path("a.weir"));
  CHECK(records_of("copy", bytes) == original.text);
  require_error([&] { records_of("copy", bytes.substr(0, bytes.size() - 24)); }, {"truncated"});
  require_error([&] { records_of("copy", bytes.substr(0, bytes.size() - 30)); }, {"truncated"});
  std::string damaged = bytes;
  damaged[bytes.size() - 35] ^= 1;
  require_error([&] { records_of("copy", damaged); }, {"damaged"});
}

TEST_CASE("long complex and array files read as short ones do, faults included") {
  std::string coordinates;
  std::string array;
  for (int row = 1; row <= 300; ++row) {
    coordinates += fmt::format("{} 1 -{}.25 1.2345678901234568e-05\n", row, row);
    array += fmt::format("-{}.25 1.2345678901234568e-05\n", row);
  }
  CHECK(records_of("a", mtx("coordinate complex general", "300 1 300\n" + coordinates)) ==
        coordinates);
  CHECK(records_of("a", mtx("array complex general", "300 1\n" + array)) == coordinates);
  require_error(
      [&] { records_of("a", mtx("coordinate complex general", "150 1 300\n" + coordinates)); },
      {"line 153", "out of the range"});
  require_error(
      [&] { records_of("a", mtx("array complex general", "601 1\n" + array + "1 NA\n" + array)); },
      {"line 303", "'NA'"});
}

}  // namespace weir::test
