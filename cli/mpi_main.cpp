#include <algorithm>
#include <cstdio>
#include <string>

#include <mpi.h>

#include "commands.hpp"
#include "process.hpp"

namespace {

/// Reads the messages of one rank as a stream of bytes, which an empty message ends.
class Inbox {
 public:
  std::size_t receive(int from, std::span<char> into) {
    std::size_t filled = 0;
    while (filled < into.size()) {
      if (taken_ == message_.size() && !fetch(from)) break;
      const std::size_t count = message_.copy(into.data() + filled, into.size() - filled, taken_);
      taken_ += count;
      filled += count;
    }
    return filled;
  }

 private:
  bool fetch(int from) {
    MPI_Status status;
    int size = 0;
    MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    message_.resize(static_cast<std::size_t>(size));
    MPI_Recv(message_.data(), size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    taken_ = 0;
    return size > 0;
  }

  std::string message_;
  std::size_t taken_ = 0;
};

}  // namespace

int main(int count, char** words) {
  weir::cli::set_up_process();
  // There are many threads, but only this one calls MPI.
  int provided = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  if (provided < MPI_THREAD_FUNNELED) {
    std::fputs("weir: this MPI library does not allow a program to have threads\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  Inbox inbox;
  const weir::Cluster cluster{
      .rank = static_cast<std::uint32_t>(rank),
      .size = static_cast<std::uint32_t>(size),
      .send =
          [](std::uint32_t to, std::string_view bytes) {
            MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, static_cast<int>(to),
                     0, MPI_COMM_WORLD);
          },
      .receive = [&](std::uint32_t from,
                     std::span<char> into) { return inbox.receive(static_cast<int>(from), into); }};
  const int status = weir::cli::run_command(count, words, cluster);
  // The other ranks would wait for this one for ever.
  if (status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  // Open MPI's launcher can hang if one rank aborts while another is finalising.
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
