#include <future>
#include <thread>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <fmt/format.h>

#include <weir/io/ledger.hpp>
#include <weir/io/socket.hpp>
#include <weir/operators/eigen/eigen_sketch.hpp>

#include "support.hpp"

namespace weir::test {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

/// A graph that listens on a free port of loopback, in the background.
class Server {
 public:
  Server(Sink& sink, ListenOptions options) {
    std::promise<std::string> bound;
    options.address = "0";
    options.ready = [&](const std::string& address) { bound.set_value(address); };
    const ReadOptions read{.ledger = &ledger, .notice = [this](const std::string& notice) {
                             notices += notice + '\n';
                           }};
    pass_ = std::async(std::launch::async, [this, &sink, options, read] {
      graph.into(sink).run(listen(options, read));
    });
    address_ = bound.get_future().get();
    REQUIRE(address_.starts_with("127.0.0.1:"));
  }

  tcp::socket connect(std::string_view bytes) {
    tcp::socket socket{context_};
    socket.connect({asio::ip::address_v4::loopback(),
                    static_cast<std::uint16_t>(std::stoi(address_.substr(10)))});
    asio::write(socket, asio::buffer(bytes.data(), bytes.size()));
    return socket;
  }

  void wait_for_records(std::uint64_t count) const {
    while (ledger.records().at(0).records < count)
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }

  void finish() { pass_.get(); }

  Graph graph;
  Ledger ledger;
  std::string notices;

 private:
  asio::io_context context_;
  std::string address_;
  std::future<void> pass_;
};

}  // namespace

TEST_CASE("records of producers that interleave never mix") {
  constexpr std::size_t producers = 20;
  constexpr int edges = 3000;
  EigenSketch sketch{{.edges = Edges::once}};
  Server server{sketch, {.connections = producers}};
  std::vector<tcp::socket> sockets;
  std::vector<std::string> texts(producers);
  for (std::size_t at = 0; at < producers; ++at) {
    sockets.push_back(server.connect(""));
    for (int edge = 0; edge < edges; ++edge) texts[at] += fmt::format("1000 {} 0.25\n", 2000 + at);
  }
  for (std::size_t sent = 0; sent < texts[0].size(); sent += 997) {
    for (std::size_t at = 0; at < producers; ++at)
      asio::write(sockets[at], asio::buffer(texts[at].substr(sent, 997)));
  }
  sockets.clear();
  server.finish();
  CHECK(complete(server.ledger.records()));
  CHECK(top_eigenpairs(sketch, {.count = 1}).pairs[0].value ==
        near(0.25 * edges * std::sqrt(producers)));
}

TEST_CASE("a faulty producer is cut off, its whole records stay, and the others go on") {
  const auto [faulty, cause] = GENERATE(table<std::string, std::string>(
      {{"1 2\n1 3\nbad\n1 4\n", "line 3"}, {"1 2\n1 3\n1 4", "broke off"}}));
  Transcript transcript{Records::entries};
  Server server{transcript, {.connections = 2}};
  server.connect(faulty);
  server.wait_for_records(2);
  server.connect("");
  server.connect("5 6\n");
  server.finish();
  CHECK(transcript.text == "1 2 1\n1 3 1\n5 6 1\n");
  CHECK(server.ledger.records().at(0).cut_off == 1);
  CHECK(!complete(server.ledger.records()));
  CHECK(server.notices.find(cause) != std::string::npos);
}

TEST_CASE("a producer of garbage is cut off although it stays connected") {
  Transcript transcript{Records::entries};
  Server server{transcript, {.connections = 1}};
  const tcp::socket producer = server.connect("1 2\n1 3\nbad\n");
  server.finish();
  CHECK(server.ledger.records().at(0).cut_off == 1);
}

TEST_CASE("a producer may rest between records, but not inside one") {
  Transcript transcript{Records::entries};
  Server server{transcript, {.connections = 2, .stall = std::chrono::milliseconds{300}}};
  tcp::socket resting = server.connect("1 2\n");
  server.wait_for_records(1);
  tcp::socket stalled = server.connect("3 4\n5");
  boost::system::error_code closed;
  char byte = 0;
  stalled.read_some(asio::buffer(&byte, 1), closed);
  asio::write(resting, asio::buffer("7 8\n", 4));
  resting.close();
  server.finish();
  CHECK(transcript.text == "1 2 1\n3 4 1\n7 8 1\n");
  CHECK(server.notices.find("producer 2") != std::string::npos);
  CHECK(server.notices.find("stalled") != std::string::npos);
}

TEST_CASE("compressed records arrive while their producer is still connected") {
  const Folder folder;
  Transcript transcript{Records::entries};
  Server server{transcript, {}};
  const tcp::socket producer =
      server.connect(folder.output(fmt::format("echo 1 2 | {}", GENERATE("gzip", "zstd"))));
  server.wait_for_records(1);
  server.graph.stop();
  server.finish();
  CHECK(transcript.text == "1 2 1\n");
}

TEST_CASE("weir connects to a local socket") {
  const Folder folder;
  asio::io_context context;
  asio::local::stream_protocol::acceptor acceptor{
      context, asio::local::stream_protocol::endpoint{folder.path("socket")}};
  const std::jthread server{[&] {
    auto socket = acceptor.accept();
    asio::write(socket, asio::buffer("1 2\n", 4));
  }};
  Transcript transcript{Records::entries};
  run(open("unix:" + folder.path("socket")), transcript);
  CHECK(transcript.text == "1 2 1\n");
  require_error([&] { run(open("unix:" + folder.path("none")), transcript); }, {"cannot connect"});
}

}  // namespace weir::test
