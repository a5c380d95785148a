#include <fmt/format.h>
#include <unistd.h>

#include "command.hpp"

namespace weir::test {
namespace {

std::string on_ranks(int count, const std::string& arguments) {
  return fmt::format(
      "ASAN_OPTIONS=detect_leaks=0 mpirun {} --oversubscribe --mca pml ob1 --mca btl self,tcp "
      "--mca btl_tcp_if_include lo "
      "--mca oob_tcp_if_include lo -n {} weir-mpi {}",
      ::geteuid() == 0 ? "--allow-run-as-root" : "", count, arguments);
}

}  // namespace

TEST_CASE("MPI ranks share out files, or one file, and agree with a single process") {
  const auto [command, problem] =
      GENERATE(table<std::string, std::string>({{"eigs", "--rank 3"},
                                                {"eigs", "graph --scale 15 --edges 2e6"},
                                                {"regress", "regression --rows 5000"},
                                                {"pca", "corpus --documents 300"}}));
  const Folder folder;
  folder.output(
      fmt::format("weir generate {0} -o 1; weir generate {0} --seed 2 --zstd -o 2", problem));
  const std::string call = fmt::format("{} {} --json", command, GENERATE("1", "1 2"));
  const auto alone = answer(folder, "weir " + call);
  const auto shared = answer(folder, on_ranks(3, call + " --save state"));
  CHECK(headline(shared) == near(headline(alone)));
  CHECK(shared["complete"] == true);
  const char* const count = command == "eigs" ? "entries" : "rows";
  CHECK(shared[count] == alone[count]);
  CHECK(answer(folder, on_ranks(2, call + " --resume state"))[count] == alone[count]);
}

TEST_CASE("a file that MPI ranks have divided may be touched, copied and added to") {
  const Folder folder;
  folder.output("weir generate regression --rows 9000 -o all.csv; head -6001 all.csv > a.csv");
  folder.output(on_ranks(3, "regress a.csv --save s"));
  CHECK(answer(folder, "touch a.csv; cp a.csv b; weir regress a.csv b --resume s --json")["rows"] ==
        6000);
  const auto grown = answer(folder, on_ranks(2, "regress all.csv --resume s --json"));
  CHECK(grown["rows"] == 9000);
  CHECK(headline(grown) == near(headline(answer(folder, "weir regress all.csv --json"))));
  require_failure(folder, "weir regress all.csv --save t > /dev/null; weir merge s t --save u", 1,
                  "counted twice");
  require_failure(folder, "sed -i '5000y/123/231/' a.csv; weir regress a.csv --resume s", 1,
                  "has changed");
}

TEST_CASE("MPI ranks add real matrices to a complex one") {
  const Folder folder;
  folder.write("c.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n2 1 0 4\n");
  folder.write("r.mtx",
               "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 3.000000000\n");
  const std::string method = GENERATE(as<std::string>{}, "auto", "sketch");
  CHECK(headline(answer(folder, on_ranks(2, "eigs c.mtx r.mtx -k 1 --json --memory 64M --method " +
                                                method))) == near(5, 1e-6));
}

TEST_CASE("MPI ranks can be the partitions") {
  const Folder folder;
  folder.output("weir generate regression --rows 30000 --partitions 3 --unlike 1 -o a.csv");
  const auto result =
      answer(folder, on_ranks(3, "regress a.csv --method partitioned --partition-by file --json"));
  CHECK(result["partitions"] == 3);
  CHECK(result["divergence"].get<double>() > 20);
}

TEST_CASE("a failure on one MPI rank ends the job with its message") {
  const Folder folder;
  folder.output(
      "weir generate -o a.mtx; sed '5000s/$/x/' a.mtx > bad.mtx; sed 5000d a.mtx > short.mtx");
  require_failure(folder, on_ranks(2, "eigs bad.mtx"), 1, "is not a number");
  require_failure(folder, on_ranks(2, "eigs short.mtx"), 1, "5049 entries where 5050");
}

}  // namespace weir::test
