#include "terminal.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/engine/hints.hpp>
#include <weir/io/bytes/output.hpp>
#include <weir/jobs/table_text.hpp>

namespace weir::cli {
namespace {

std::string_view clear_line() { return ::isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : ""; }

}  // namespace

void print(std::string_view text) {
  fmt::print(stderr, "{}", clear_line());
  write_file("-", text);
}

std::string spell_option(std::string_view name, std::string_view value) {
  std::string flag{name};
  std::ranges::replace(flag, '_', '-');
  if (value == "false") return "--no-" + flag;
  flag.insert(0, flag.size() == 1 ? "-" : "--");
  return value.empty() || value == "true" ? flag : fmt::format("{} {}", flag, value);
}

void warn(std::string_view message) {
  std::fputs(
      fmt::format("{}weir: {}\n", clear_line(), printable(spell_hints(message, spell_option)))
          .c_str(),
      stderr);
}

}  // namespace weir::cli
