#include <vector>

#include <cblas.h>

#include <weir/engine/error.hpp>
#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/threads.hpp>

// NOLINTBEGIN(readability-identifier-naming): LAPACK's names. The last arguments are the lengths
// that Fortran passes with each string.
extern "C" {
void dpotrf_(const char*, const blasint*, double*, const blasint*, blasint*, std::size_t);
void dtrtri_(const char*, const char*, const blasint*, double*, const blasint*, blasint*,
             std::size_t, std::size_t);
void dsyevd_(const char*, const char*, const blasint*, double*, const blasint*, double*, double*,
             const blasint*, blasint*, const blasint*, blasint*, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace weir {
namespace {

template <typename Count>
blasint narrow(Count count) {
  return static_cast<blasint>(count);
}

}  // namespace

void use_one_blas_thread() {
  // The serial build of OpenBLAS gives wrong results when two threads call it at once.
  if (openblas_get_parallel() == 0) {
    throw Error{
        "this OpenBLAS is the serial build, which is not thread-safe; install "
        "libopenblas0-pthread"};
  }
  openblas_set_num_threads(1);
}

double dot(std::size_t count, const double* x, const double* y) {
  return cblas_ddot(narrow(count), x, 1, y, 1);
}

void axpy(std::size_t count, double factor, const double* x, double* y) {
  cblas_daxpy(narrow(count), factor, x, 1, y, 1);
}

void multiply_transposed(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c, double factor,
                         double keep) {
  if (c.size() == 0) return;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, narrow(c.rows()), narrow(c.cols()),
              narrow(a.cols()), factor, a.data(), narrow(a.outerStride()), b.data(),
              narrow(b.outerStride()), keep, c.data(), narrow(c.outerStride()));
}

void square_upper(const MatrixIn& a, Eigen::Ref<Matrix> c, double keep) {
  cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, narrow(c.rows()), narrow(a.cols()), 1,
              a.data(), narrow(a.outerStride()), keep, c.data(), narrow(c.outerStride()));
}

void cross_upper(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c, double keep) {
  cblas_dsyr2k(CblasColMajor, CblasUpper, CblasNoTrans, narrow(c.rows()), narrow(a.cols()), 1,
               a.data(), narrow(a.outerStride()), b.data(), narrow(b.outerStride()), keep, c.data(),
               narrow(c.outerStride()));
}

bool cholesky_upper(Matrix& a) {
  const blasint size = narrow(a.rows());
  blasint status = 0;
  if (size > 0) dpotrf_("U", &size, a.data(), &size, &status, 1);
  return status == 0;
}

void invert_upper(Matrix& r) {
  const blasint size = narrow(r.rows());
  blasint status = 0;
  if (size > 0) dtrtri_("U", "N", &size, r.data(), &size, &status, 1, 1);
  if (status != 0) throw Error{"internal error: a triangular factor is singular"};
}

void solve_upper(const Matrix& r, Eigen::Ref<Vector> x, bool transposed) {
  if (x.size() == 0) return;
  cblas_dtrsv(CblasColMajor, CblasUpper, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
              narrow(x.size()), r.data(), narrow(r.rows()), x.data(), 1);
}

void multiply_upper(const Matrix& r, Eigen::Ref<Vector> x, bool transposed) {
  if (x.size() == 0) return;
  cblas_dtrmv(CblasColMajor, CblasUpper, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
              narrow(x.size()), r.data(), narrow(r.rows()), x.data(), 1);
}

Vector diagonalize(Matrix& a) {
  const blasint size = narrow(a.rows());
  Vector values(size);
  if (size == 0) return values;
  const blasint work_size = 1 + 6 * size + 2 * size * size;
  const blasint index_size = 3 + 5 * size;
  Vector work(work_size);
  std::vector<blasint> indices(to_size(index_size));
  blasint status = 0;
  dsyevd_("V", "U", &size, a.data(), &size, values.data(), work.data(), &work_size, indices.data(),
          &index_size, &status, 1, 1);
  if (status != 0) throw Error{"the dense eigensolver did not converge"};
  return values;
}

}  // namespace weir
