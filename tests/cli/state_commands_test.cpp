#include <fmt/format.h>

#include "command.hpp"

namespace weir::test {

TEST_CASE("a pca state of version 3 scores rows by the totals of its own features") {
  const std::string scores =
      Folder{}.output(fmt::format("weir transform {0}/pca-shares.state {0}/shares.csv -k 1",
                                  WEIR_SOURCE_DIR "/tests/fixtures/v3"));
  CHECK(std::stod(scores.substr(scores.find('\n'))) == near(1894.0360210353954));
}

TEST_CASE("merged, resumed and whole passes agree, and no data counts twice") {
  const auto [command, problem] =
      GENERATE(table<std::string, std::string>({{"eigs", "--rank 3"},
                                                {"regress", "regression --rows 5000"},
                                                {"pca", "regression --rows 5000"}}));
  const Folder folder;
  folder.output(fmt::format(
      "for n in 1 2; do weir generate {1} --seed $n -o $n; weir {0} $n --save $n.state; done",
      command, problem));
  const double whole = headline(answer(folder, fmt::format("weir {} 1 2 --json", command)));
  CHECK(
      headline(answer(
          folder, "weir merge 2.state 1.state --save both.state; weir solve both.state --json")) ==
      near(whole));
  CHECK(headline(answer(folder, fmt::format("weir {} 1 2 --resume 1.state --json", command))) ==
        near(whole));
  CHECK(headline(answer(folder, fmt::format("cp 1 copy; weir {} 2 copy --resume 1.state --json",
                                            command))) == near(whole));
  require_failure(folder, "weir merge both.state 1.state --save again.state", 1, "counted twice");
  require_failure(folder,
                  fmt::format("echo >> 2; sed -i '5s/1/2/' 2; weir {} 2 --resume 2.state", command),
                  1, "has changed");
}

TEST_CASE("a failed pass keeps what it read, and goes on once the file is mended") {
  const Folder folder;
  folder.output(
      "weir generate regression --rows 50000 -o good.csv; sed '40000s/^/x/' good.csv > a.csv; "
      "head -99 good.csv | weir regress - --save fit");
  const std::string older = read_file(folder.path("fit"));
  require_failure(folder, "weir regress a.csv --save fit", 1, "line 40000");
  CHECK(read_file(folder.path("fit")) == older);
  const auto partial = answer(folder, "weir solve fit.partial --json");
  CHECK(partial["rows"] == 39'998);
  CHECK(partial["complete"] == false);
  const auto resumed =
      answer(folder, "cp good.csv a.csv; weir regress a.csv --resume fit.partial --json");
  CHECK(resumed["rows"] == 50'000);
  CHECK(resumed["complete"] == true);
  CHECK(headline(resumed) == near(headline(answer(folder, "weir regress good.csv --json"))));
  require_failure(folder, "weir regress a.csv --resume fit.partial --no-intercept", 1, "intercept");
}

TEST_CASE("a finished file with a new date adds nothing, not even its empty rows") {
  const Folder folder;
  folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n5 2 2\n1 1 1\n2 2 1\n");
  CHECK(answer(folder,
               "weir pca a.mtx --save state; touch -d yesterday a.mtx; weir pca a.mtx --resume "
               "state --json")["rows"] == 5);
  CHECK(answer(folder,
               "weir generate -o a.weir; weir eigs a.weir --save state; touch -d yesterday a.weir; "
               "weir eigs a.weir --resume state --json")["entries"] == 5050);
}

TEST_CASE("a write that fails leaves the older state whole") {
  const Folder folder;
  const std::string before =
      folder.output("echo 1 2 | weir eigs - --save state > /dev/null; cksum state");
  require_failure(folder, "weir generate -o a.mtx; ulimit -f 8; weir eigs a.mtx --save state", 1,
                  "cannot write");
  CHECK(folder.output("cksum state") == before);
}

TEST_CASE("passes that are killed and resumed end in the unbroken answer") {
  const Folder folder;
  const std::string where = GENERATE("where=.\n", "where=none\n");
  const std::string unbroken = folder.output(
      where +
      "for n in 1 2; do weir generate --noise 1 --noise-entries ${n}e6 -o $n.mtx.zst; done\n"
      "weir eigs ?.mtx.zst -k 3 --memory 80M --json --scratch $where");
  CHECK(folder.output(where + R"(
    for delay in 0.15 0.11 0.19 0.13 0.17 0.12; do
      timeout -s KILL $delay weir eigs ?.mtx.zst -k 3 --memory 80M --scratch $where --save state --checkpoint-every 10ms $([[ -e state ]] && echo --resume state) > /dev/null || true
    done
    weir eigs ?.mtx.zst -k 3 --memory 80M --scratch $where --json $([[ -e state ]] && echo --resume state))") ==
        unbroken);
}

TEST_CASE("live answers show a row that trickles in, and a signal ends the run with one") {
  const auto [command, count] = GENERATE(
      table<std::string, std::string>({{"eigs", "entries"}, {"regress", "rows"}, {"pca", "rows"}}));
  const Folder folder;
  const auto last = answer(folder, fmt::format(R"(
    await() {{ for _ in $(seq 2000); do grep -q "$1" $2 && return; sleep 0.01; done; false; }}
    weir {0} --listen 0 --every 50ms --json --save state > answers 2> log &
    trap "kill $! 2> /dev/null || true" EXIT
    await listening log
    exec 3> /dev/tcp/127.0.0.1/$(sed 's/.*://' log)
    printf '1 2\n2 5\n' >&3
    await '"{1}":2,' answers
    printf '4 6\n7' >&3
    await '"{1}":3,' answers
    kill -TERM $!
    wait $!
    cat answers)",
                                               command, count));
  CHECK(last[count] == 3);
  CHECK(last["complete"] == false);
  CHECK(answer(folder, "weir solve state --json") == last);
}

TEST_CASE("with a half-life, the answer follows drift") {
  const Folder folder;
  const auto result = answer(folder,
                             "(printf '0,0\\n1,100\\n'; sleep 1; printf '0,0\\n1,2\\n') | weir "
                             "regress - --half-life 40ms --json");
  CHECK(headline(result) == near(2, 0.05));
}

TEST_CASE("a saved result is applied to new rows") {
  const Folder folder;
  folder.output(
      "printf 'x,y\\n0,0\\n1,0\\n2,0\\n' > a.csv; weir pca a.csv --save pca; weir regress a.csv "
      "--target x --features y --save fit");
  CHECK(folder.output("printf 'y,x\\n0,4\\n' | weir transform pca - -k 1") == "pc1\n3\n");
  CHECK(folder.output("printf 'y\\n0\\n5\\n' | weir predict fit -") == "fitted\n1\nNA\n");
  require_failure(folder, "weir predict pca a.csv", 1, "needs a state of regress");
}

TEST_CASE("the socket of a killed listener is taken over, and that of a live one is not") {
  const Folder folder;
  CHECK(answer(folder, R"(
    start() { weir eigs --listen unix:s --connections 1 --json 2> $1 & until grep -qs listening $1; do kill -0 $!; sleep 0.01; done; }
    start first
    weir eigs --listen unix:s 2>&1 | grep -c "in use" > refusals || true
    kill -KILL $!
    wait $! || true
    start second
    echo 1 2 | nc -NU s
    wait $!)")["entries"] == 1);
  CHECK(read_file(folder.path("refusals")) == "1\n");
}

}  // namespace weir::test
