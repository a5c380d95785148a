#pragma once

#include <memory>

#include <weir/io/bytes/window.hpp>
#include <weir/io/columnar/arrow_helper.hpp>

namespace weir {

/// The talk with weir-arrow about one table, and the memory for it.
class ArrowLink {
 public:
  /// Takes nearly all of the window's allowance, and its idle helper if it has one. `file` is told
  /// of the progress, unless the helper gets its bytes from the window.
  ArrowLink(Window& window, std::shared_ptr<Descriptor> file);

  columnar::TableHead open(const columnar::Request& request);
  void ask(const columnar::Request& request);

  /// Empty at the end.
  HeldBytes next_block();

  /// After the end of the rows, it leaves the helper to the next input.
  void finish();

  [[noreturn]] void wrote_nonsense() const { helper_->process().wrote_nonsense(); }

 private:
  void send(std::string_view message);
  columnar::Reply next_reply();
  [[noreturn]] void refuse(std::string_view what, std::size_t buffer_bytes) const;

  Window& window_;
  Lease lease_;
  std::size_t others_bytes_;  // The part of the allowance that is not for the helper.
  std::shared_ptr<ArrowHelper> helper_;
};

}  // namespace weir
