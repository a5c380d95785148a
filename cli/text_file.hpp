#pragma once

#include <iterator>
#include <string>

#include <fmt/format.h>

#include <weir/engine/memory.hpp>
#include <weir/io/bytes/output.hpp>

namespace weir::cli {

/// An OutputFile for many short pieces of text.
class TextFile {
 public:
  explicit TextFile(const std::string& path) : file_{path} {}

  template <typename... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(fmt::appender{text_}, format, std::forward<Values>(values)...);
    if (text_.size() >= 256_KiB) flush();
  }

  void finish() {
    flush();
    file_.commit();
  }

 private:
  void flush() {
    file_.write({text_.data(), text_.size()});
    text_.clear();
  }

  OutputFile file_;
  fmt::memory_buffer text_;
};

}  // namespace weir::cli
