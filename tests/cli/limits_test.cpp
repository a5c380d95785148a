#include <fmt/format.h>

#include "command.hpp"

namespace weir::test {

TEST_CASE("each stated limit holds at its edge, and is refused just past it") {
  struct Limit {
    std::string command;
    std::string edge;
    std::string past;
    std::string word;
  };
  const Limit limit = GENERATE(values<Limit>({
      {"echo 1 2 | weir eigs - --memory $n", "48M", "47M", "the least is 48M"},
      {"echo 1 2 | weir eigs - -k $n", "1000", "1001", "1000"},
      {"echo 1 $n | weir eigs - --vertices numbers", "18446744073709551615", "18446744073709551616",
       "2^64"},
      {"echo 1 $n | weir eigs - --locator scan", "4294967296", "4294967297", "2^32"},
      {"printf 'a %0*d\\n' $n 0 | weir eigs - --vertices names", "4096", "4097", "4096 bytes"},
      {"printf '1 2\\n1 2%*s\\n' $((n - 4)) '' | weir eigs - --memory 64M", "524288", "524289",
       "longer than 512K"},
      {"(echo g,y; seq -f g%g,1 $n) | weir regress -", "2000", "2001", "2000 different"},
      {"weir generate regression --rows 2 --columns $n -o a.npy; weir regress a.npy --memory 64M",
       "911", "912", "use --memory"},
      {"printf 'x,y\\n0,0\\n%s,1\\n' $n | weir regress -", "1e120", "1.1e120", "rescale"},
      {"printf 'x,y\\n0,0\\n%s,1\\n' $n | weir regress -", "1e-120", "9e-121", "rescale"},
      {"echo 1 2 $n | weir eigs - --method sketch --memory 48M", "1e139", "1e141", "rescale"},
      {"printf '1,2\\n2,1\\n3,5\\n' | weir regress - --method stacked --sketch-nonzeros $n", "64",
       "65", "1 to 64"},
      {"printf '%%%%MatrixMarket matrix coordinate real general\\n99999999 1 3\\n%s 1 1\\n%s 1 "
       "2\\n%s 1 3\\n' $n $((n + 2)) $((n + 1)) | weir pca - --method sketch",
       "67108863", "67108864", "comes back"},
  }));
  const Folder folder;
  folder.output(fmt::format("n={}\n{}", limit.edge, limit.command));
  const int status = folder.shell(fmt::format("n={}\n{}", limit.past, limit.command));
  INFO(limit.command << '\n' << read_file(folder.path(".err")));
  CHECK(status != 0);
  CHECK(read_file(folder.path(".out")).empty());
  CHECK(read_file(folder.path(".err")).find(limit.word) != std::string::npos);
}

}  // namespace weir::test
