#include "commands.hpp"
#include "process.hpp"

int main(int count, char** words) {
  weir::cli::set_up_process();
  return weir::cli::run_command(count, words, {});
}
