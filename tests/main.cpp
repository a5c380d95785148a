#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <weir/operators/linalg/threads.hpp>

int main(int count, char** words) {
  weir::set_blas_threads(1);
  return Catch::Session{}.run(count, words);
}
