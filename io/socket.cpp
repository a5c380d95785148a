#include <algorithm>
#include <filesystem>
#include <list>
#include <random>
#include <thread>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <fmt/format.h>

#include <weir/io/reader.hpp>
#include <weir/io/socket.hpp>

namespace weir {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using Protocol = asio::generic::stream_protocol;
using Clock = std::chrono::steady_clock;

constexpr auto glance = std::chrono::milliseconds{50};
constexpr std::string_view tcp_prefix = "tcp://";
constexpr std::string_view unix_prefix = "unix:";
constexpr std::size_t least_buffer = 8_KiB;
constexpr std::size_t thread_bytes = 32_KiB;

std::vector<Protocol::endpoint> resolve(asio::io_context& context, std::string_view address) {
  if (address.starts_with(unix_prefix)) {
    return {
        asio::local::stream_protocol::endpoint{std::string{address.substr(unix_prefix.size())}}};
  }
  if (address.starts_with(tcp_prefix)) address.remove_prefix(tcp_prefix.size());
  const std::size_t colon = address.rfind(':');
  const bool bare = colon == std::string_view::npos || colon == 0;
  std::string host{bare ? "127.0.0.1" : address.substr(0, colon)};
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const std::string port{address.substr(colon + 1)};
  if (port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != std::string::npos || std::stoi(port) > 65535) {
    throw OptionError{fmt::format("'{}' does not end in a port from 0 to 65535", address)};
  }
  std::vector<Protocol::endpoint> endpoints;
  for (const auto& entry : tcp::resolver{context}.resolve(host, port))
    endpoints.emplace_back(entry.endpoint());
  return endpoints;
}

std::string describe(const Protocol::endpoint& endpoint) {
  if (endpoint.protocol().family() == AF_UNIX) return "a local socket";
  tcp::endpoint address;
  std::memcpy(address.data(), endpoint.data(), std::min(endpoint.size(), address.capacity()));
  const std::string host = address.address().to_string();
  return fmt::format("{}:{}", address.address().is_v6() ? "[" + host + "]" : host, address.port());
}

/// Runs the pending operation to its end. Returns false if `give_up` comes first.
bool await(asio::io_context& context, const std::function<bool()>& give_up) {
  context.restart();
  while (!context.stopped()) {
    if (give_up()) return false;
    context.run_for(glance);
  }
  return true;
}

/// A listener that was killed leaves its socket behind, which would stand in the way of a resume.
void remove_if_stale(asio::io_context& context, const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(path, ignored)) return;
  // A datagram is refused only if no one listens, and a listener never sees it.
  asio::local::datagram_protocol::socket probe{context};
  boost::system::error_code error;
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  probe.connect(path, error);
  if (error == asio::error::connection_refused) std::filesystem::remove(path, ignored);
}

/// Gives each producer a thread and a Reader of its own, so that records never mix.
class Listener {
 public:
  Listener(const ListenOptions& options, const ReadOptions& read, Outlet& outlet)
      : options_{options},
        read_{read},
        outlet_{outlet},
        allowance_{std::make_shared<Allowance>(outlet.plan())},
        account_{std::make_shared<Account>()} {
    read_.live = true;
    account_->ledger = read_.ledger != nullptr ? read_.ledger : &account_->own_ledger;
    account_->notice = read_.notice;
    allowance_->while_waiting = [this] {
      if (outlet_.stopping()) throw Stopped{};
      if (!told_of_waiting_.exchange(true))
        read_.notice(
            "some producers wait for others to end; a larger `memory` serves more at once");
    };
  }

  void run() {
    asio::io_context context;
    asio::basic_socket_acceptor<Protocol> acceptor{context};
    const std::string bound = bind(context, acceptor);
    // No other pass has this data, which a random digest tells any later merge.
    std::random_device entropy;
    account_->record = {.name = "producers at " + bound,
                        .head_digest = std::uint64_t{entropy()} << 32U | entropy()};
    account_->place = account_->ledger->add(account_->record);
    options_.ready(bound);

    std::list<Producer> producers;
    const std::size_t room = std::min(most_producers, outlet_.plan().window / (4 * thread_bytes));
    std::uint32_t accepted = 0;
    while (!outlet_.stopping()) {
      producers.remove_if([](const Producer& producer) { return producer.done.load(); });
      if (options_.connections > 0 && accepted - probes_ >= options_.connections) {
        // One that has not spoken yet may still turn out to be a probe.
        if (speakers_ >= options_.connections) break;
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
        continue;
      }
      Protocol::socket socket{context};
      Protocol::endpoint peer;
      boost::system::error_code error = asio::error::no_buffer_space;
      if (producers.size() < room)
        acceptor.async_accept(socket, peer, [&](auto result) { error = result; });
      if (!await(context, [&] { return outlet_.stopping(); })) {
        acceptor.cancel();
        context.run();
        break;
      }
      if (error) {
        std::this_thread::sleep_for(glance);
        continue;
      }
      // A peer that is gone already shows as such when it is read.
      // NOLINTNEXTLINE(bugprone-unused-return-value)
      socket.set_option(asio::socket_base::keep_alive{true}, error);
      auto descriptor = std::make_shared<Descriptor>(socket.release());
      Producer& producer = producers.emplace_back();
      producer.thread = std::jthread{[this, &producer, descriptor = std::move(descriptor),
                                      number = accepted++, from = describe(peer)]() mutable {
        serve(std::exchange(descriptor, nullptr), number,
              fmt::format("producer {} from {}", number + 1, from));
        producer.done = true;
      }};
    }
    acceptor.close();
    std::error_code ignored;
    if (options_.address.starts_with(unix_prefix))
      std::filesystem::remove(options_.address.substr(unix_prefix.size()), ignored);
    producers.clear();
    account_->change([&](InputRecord& record) { record.finished = !outlet_.stopping(); });
  }

 private:
  struct Producer {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  /// All producers share one record. Parcels in flight keep this alive after the listener.
  struct Account {
    template <typename Change>
    void change(const Change& apply) {
      const std::lock_guard lock{mutex};
      apply(record);
      ledger->set(place, record);
    }

    void cut_off(const std::string& message) {
      change([&](InputRecord& all) {
        ++all.cut_off;
        notice(message + "; this producer is cut off");
      });
    }

    std::mutex mutex;
    Ledger own_ledger;
    Ledger* ledger = nullptr;
    std::size_t place = 0;
    InputRecord record;
    std::function<void(const std::string&)> notice;
  };

  std::string bind(asio::io_context& context,
                   asio::basic_socket_acceptor<Protocol>& acceptor) const {
    const bool local = options_.address.starts_with(unix_prefix);
    try {
      const Protocol::endpoint endpoint = resolve(context, options_.address).front();
      if (local) remove_if_stale(context, options_.address.substr(unix_prefix.size()));
      acceptor.open(endpoint.protocol());
      acceptor.set_option(asio::socket_base::reuse_address{true});
      acceptor.bind(endpoint);
      acceptor.listen();
      return local ? options_.address : describe(acceptor.local_endpoint());
    } catch (const boost::system::system_error& error) {
      throw IoError{
          fmt::format("cannot listen on {}: {}", options_.address, error.code().message())};
    }
  }

  void serve(const std::shared_ptr<Descriptor>& descriptor, std::uint32_t number,
             const std::string& name) {
    std::optional<Reader> reader;
    Clock::time_point heard = Clock::now();
    bool spoke = false;
    const auto has_spoken = [&] {
      if (!std::exchange(spoke, true)) ++speakers_;
    };
    descriptor->on_read = [&](std::size_t bytes) {
      if (outlet_.stopping() || (reader && reader->abandoned())) throw Stopped{};
      account_->ledger->bytes_read += bytes;
      if (bytes > 0) has_spoken();
      if (bytes > 0 || descriptor->at_line_start() || (reader && reader->between_records()))
        heard = Clock::now();
      if (Clock::now() - heard > options_.stall)
        throw InputError{"it stalled inside a record, which is not counted"};
    };
    Reader::Delivery delivery{.input = number, .may_break_off = true};
    delivery.observer.cut_off = [account = account_](const std::string& message) {
      account->cut_off(message);
    };
    delivery.observer.progressed = [account = account_,
                                    counted = InputRecord{}](const InputRecord& now) mutable {
      account->change([&](InputRecord& all) {
        all.bytes += now.bytes - counted.bytes;
        all.records += now.records - counted.records;
        all.skipped_lines += now.skipped_lines - counted.skipped_lines;
      });
      counted = now;
    };
    delivery.buffer_bytes = [&] {
      return std::max(least_buffer, outlet_.plan().window / 16 / active_);
    };
    ++active_;
    try {
      Lease stack{allowance_, Lease::Use::reader};
      stack.resize(thread_bytes, name);
      reader.emplace(name, descriptor, read_, outlet_.demand(), allowance_);
      reader->mark_types_as_guessed();
      reader->begin({}, delivery);
      reader->send_all(outlet_);
    } catch (const Stopped&) {  // The record stays unfinished.
    } catch (const std::exception& error) {
      // A connection that ends without a byte is a health check, not a loss.
      if (descriptor->gave_bytes() || dynamic_cast<const BudgetError*>(&error) != nullptr) {
        has_spoken();
        account_->cut_off(error.what());
      }
    }
    if (descriptor->gave_bytes()) has_spoken();
    if (!spoke) ++probes_;
    --active_;
  }

  const ListenOptions& options_;
  ReadOptions read_;
  Outlet& outlet_;
  std::shared_ptr<Allowance> allowance_;
  std::shared_ptr<Account> account_;
  std::atomic<std::size_t> active_ = 0;
  std::atomic<std::size_t> speakers_ = 0;
  std::atomic<std::size_t> probes_ = 0;
  std::atomic<bool> told_of_waiting_ = false;
};

}  // namespace

Source listen(ListenOptions options, ReadOptions read) {
  return Source{[options = std::move(options), read = std::move(read)](Outlet& outlet) {
    Listener{options, read, outlet}.run();
  }};
}

bool is_address(const std::string& input) {
  return input.starts_with(tcp_prefix) || input.starts_with(unix_prefix);
}

int connect_to(const std::string& address, const Outlet& outlet) {
  try {
    asio::io_context context;
    Protocol::socket socket{context};
    boost::system::error_code error;
    asio::async_connect(socket, resolve(context, address),
                        [&](auto result, const auto&) { error = result; });
    if (!await(context, [&] { return outlet.stopping(); })) throw Stopped{};
    if (error) throw boost::system::system_error{error};
    socket.set_option(asio::socket_base::keep_alive{true});
    return socket.release();
  } catch (const boost::system::system_error& error) {
    throw IoError{"cannot connect: " + error.code().message()};
  }
}

}  // namespace weir
