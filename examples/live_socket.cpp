// Listens on loopback, and looks at the fit while a producer is still connected.
#include <chrono>
#include <cmath>
#include <future>
#include <iostream>
#include <thread>

#include <boost/asio/ip/tcp.hpp>

#include <weir/engine/graph.hpp>
#include <weir/io/socket.hpp>
#include <weir/operators/regression/regression_sketch.hpp>

int main() {
  weir::RegressionSketch sketch;
  weir::Graph graph;
  std::promise<std::string> address;
  auto pass = std::async(std::launch::async, [&] {
    const auto ready = [&](const std::string& bound) { address.set_value(bound); };
    graph.into(sketch).run(weir::listen({.address = "0", .ready = ready}));
  });

  const std::string bound = address.get_future().get();
  boost::asio::ip::tcp::iostream producer{"127.0.0.1", bound.substr(bound.find(':') + 1)};
  producer << "x,y\n0,1\n1,3\n2,5\n" << std::flush;

  weir::Fit fit;
  for (int look = 0; look < 1000 && fit.rows < 3; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    graph.pause([&] { fit = weir::least_squares(sketch, {.partial = true}); });
  }
  graph.stop();
  pass.get();

  std::cout << "slope " << fit.coefficients.at(1).estimate << '\n';
  return std::abs(fit.coefficients[1].estimate - 2) < 1e-12 ? 0 : 1;
}
