#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

#include <weir/engine/source.hpp>
#include <weir/io/read_options.hpp>

namespace weir {

struct ListenOptions {
  /// "PORT" for loopback, "HOST:PORT" or "unix:PATH". Port 0 takes a free one.
  std::string address;
  /// End once this many producers have ended; 0 goes on until the graph is stopped.
  std::size_t connections = 0;
  /// A producer that is silent this long inside a record is cut off. Between records it may rest.
  std::chrono::milliseconds stall = std::chrono::minutes{1};
  /// Told the bound address once producers can connect.
  std::function<void(const std::string&)> ready = [](const std::string&) {};
};

/// More producers than this wait in the kernel's queue until another has ended.
inline constexpr std::size_t most_producers = 1000;

/// A source that takes many producers at once. Each sends what a file would hold. One that fails
/// is cut off and reported through `read.notice`, and its whole records stay.
Source listen(ListenOptions options, ReadOptions read = {});

bool is_address(const std::string& input);

/// The descriptor of a connection to "tcp://HOST:PORT" or "unix:PATH".
int connect_to(const std::string& address, const Outlet& outlet);

}  // namespace weir
