#include "terminal.hpp"

#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/io/bytes/output.hpp>

#include "table_text.hpp"

namespace weir::cli {
namespace {

std::string_view clear_line() { return ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : ""; }

}  // namespace

void print(std::string_view text) {
  fmt::print(stderr, "{}", clear_line());
  write_file("-", text);
}

void warn(std::string_view message) {
  std::fputs(fmt::format("{}weir: {}\n", clear_line(), printable(message)).c_str(), stderr);
}

}  // namespace weir::cli
