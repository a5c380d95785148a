#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/io/helper/frames.hpp>

namespace weir::helper {

/// A helper's side of the pipe to weir.
class Channel {
 public:
  Channel(std::size_t threads, std::size_t room);

  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// The memory that is not claimed yet.
  [[nodiscard]] std::size_t spare() const { return room_ - claimed_; }

  /// Comes before any large allocation. If there is no room, the helper ends and weir says which
  /// budget would do. `what` is the subject of "... needs 20M".
  void claim(std::size_t bytes, std::string_view what);

  void write(std::span<const char> bytes);

  template <typename T>
  void write_value(const T& value) {
    write({reinterpret_cast<const char*>(&value), sizeof(T)});
  }

  void set_progress(std::uint64_t done, std::uint64_t total);

  /// Sends what has been written, and then a frame of another kind.
  void send(Frame::Kind kind, std::string_view message = {}, std::uint64_t amount = 0);

  /// Sends what has been written.
  void flush();

 private:
  std::size_t threads_;
  std::size_t room_;
  std::size_t claimed_ = 0;
  std::uint64_t progress_ = 0;
  std::vector<char> buffer_;  // It begins with room for its frame.
};

/// Fills `into` from weir's requests. Returns false if they end first.
bool receive(std::span<char> into);

using Work = std::function<void(Channel&, const std::vector<std::string>& arguments)>;

/// All of a helper's main(). What `work` throws goes to weir as the fault of the file.
[[noreturn]] void serve(int count, char** words, const Work& work);

}  // namespace weir::helper
