#pragma once

#include <memory>
#include <string_view>

#include <weir/io/columnar/messages.hpp>
#include <weir/io/helper/running_helper.hpp>

namespace weir {

/// Bytes that last as long as their owner.
struct HeldBytes {
  std::string_view bytes{};
  std::shared_ptr<const void> owner{};
  std::string_view shared{};  ///< For ColumnHead::shared_offset.
};

/// A running weir-arrow, and the memory that it shares with weir.
class ArrowHelper {
 public:
  ArrowHelper(std::size_t threads, std::size_t room, columnar::SharedSizes sizes);

  /// The block that it has put in a slot, which it gets back when the result goes.
  HeldBytes hold(std::size_t slot, std::size_t size);

  [[nodiscard]] std::size_t room() const { return room_; }
  [[nodiscard]] RunningHelper& process() { return process_; }

 private:
  struct Shared;

  std::size_t room_;
  std::shared_ptr<Shared> shared_;
  RunningHelper process_;
};

}  // namespace weir
