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
