#include <vector>

#include <cblas.h>

#include <weir/engine/error.hpp>
#include <weir/engine/parallel.hpp>
#include <weir/operators/linalg/dense.hpp>
#include <weir/operators/linalg/narrow_square.hpp>
#include <weir/operators/linalg/threads.hpp>

// NOLINTBEGIN(readability-identifier-naming): LAPACK's names. The last arguments are the lengths
// that Fortran passes with each string.
extern "C" {
void dpotrf_(const char*, const blasint*, double*, const blasint*, blasint*, std::size_t);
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

constexpr Index block = 192;

/// The last blocks are the most work, so they start first.
void each_block(Index begin, Index end, const std::function<void(Index, blasint)>& task) {
  const Index blocks = (end - begin + block - 1) / block;
  parallel_for(to_size(blocks), [&](std::size_t at) {
    const Index first = begin + (blocks - 1 - to_index(at)) * block;
    task(first, narrow(std::min(block, end - first)));
  });
}

}  // namespace

// Not every build of OpenBLAS exports these.
extern "C" {
[[gnu::weak]] void* blas_memory_alloc(int);
[[gnu::weak]] void blas_memory_free(void*);
}

void reserve_blas_buffers(std::size_t count) {
  if (blas_memory_alloc == nullptr || blas_memory_free == nullptr) return;
  std::vector<void*> buffers(count);
  for (void*& buffer : buffers) buffer = blas_memory_alloc(0);
  for (void* const buffer : buffers) blas_memory_free(buffer);
}

int set_blas_threads(int count) {
  // The serial build of OpenBLAS gives wrong results when two threads call it at once.
  if (openblas_get_parallel() == 0) {
    throw Error{
        "this OpenBLAS is the serial build, which is not thread-safe; install "
        "libopenblas0-pthread"};
  }
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(count);
  return before;
}

double dot(std::size_t count, const double* x, const double* y) {
  return cblas_ddot(narrow(count), x, 1, y, 1);
}

void axpy(std::size_t count, double factor, const double* x, double* y) {
  cblas_daxpy(narrow(count), factor, x, 1, y, 1);
}

void add_product(const MatrixIn& a, bool transposed, const VectorIn& x, double factor,
                 VectorOut y) {
  if (a.size() == 0) return;
  cblas_dgemv(CblasColMajor, transposed ? CblasTrans : CblasNoTrans, narrow(a.rows()),
              narrow(a.cols()), factor, a.data(), narrow(a.outerStride()), x.data(), 1, 1, y.data(),
              1);
}

void multiply_transposed(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c, double factor,
                         double keep) {
  if (c.size() == 0) return;
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, narrow(c.rows()), narrow(c.cols()),
              narrow(a.cols()), factor, a.data(), narrow(a.outerStride()), b.data(),
              narrow(b.outerStride()), keep, c.data(), narrow(c.outerStride()));
}

void square_upper(const MatrixIn& a, Eigen::Ref<Matrix> c, double keep) {
  if (to_size(c.rows()) <= widest_narrow_square) {
    if (keep == 0) c.triangularView<Eigen::Upper>().setZero();
    if (keep != 1) c.triangularView<Eigen::Upper>() *= keep;
    add_narrow_square(a.data(), to_size(a.outerStride()), to_size(a.rows()), to_size(a.cols()),
                      c.data(), to_size(c.outerStride()));
    return;
  }
  cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, narrow(c.rows()), narrow(a.cols()), 1,
              a.data(), narrow(a.outerStride()), keep, c.data(), narrow(c.outerStride()));
}

void cross_upper(const MatrixIn& a, const MatrixIn& b, Eigen::Ref<Matrix> c, double keep) {
  cblas_dsyr2k(CblasColMajor, CblasUpper, CblasNoTrans, narrow(c.rows()), narrow(a.cols()), 1,
               a.data(), narrow(a.outerStride()), b.data(), narrow(b.outerStride()), keep, c.data(),
               narrow(c.outerStride()));
}

// Both go by blocks of columns, because BLAS itself keeps to one thread.
bool cholesky_upper(Matrix& a) {
  const Index size = a.rows();
  const blasint stride = narrow(size);
  for (Index first = 0; first < size; first += block) {
    const blasint width = narrow(std::min(block, size - first));
    blasint status = 0;
    dpotrf_("U", &width, &a(first, first), &stride, &status, 1);
    if (status != 0) return false;
    const Index next = first + width;
    each_block(next, size, [&](Index column, blasint columns) {
      cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, width, columns, 1,
                  &a(first, first), stride, &a(first, column), stride);
    });
    each_block(next, size, [&](Index column, blasint columns) {
      cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, narrow(column - next), columns, width,
                  -1, &a(first, next), stride, &a(first, column), stride, 1, &a(next, column),
                  stride);
      cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, columns, width, -1, &a(first, column),
                  stride, 1, &a(column, column), stride);
    });
  }
  return true;
}

Matrix inverse_upper(const Matrix& r) {
  Matrix inverse = large_matrix(r.rows(), r.cols());
  const blasint stride = narrow(r.rows());
  each_block(0, r.cols(), [&](Index column, blasint columns) {
    inverse.middleCols(column, columns).setZero();
    inverse.block(column, column, columns, columns).setIdentity();
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit,
                narrow(column + columns), columns, 1, r.data(), stride, &inverse(0, column),
                stride);
  });
  return inverse;
}

void solve_upper(const Matrix& r, VectorOut x, bool transposed) {
  if (x.size() == 0) return;
  cblas_dtrsv(CblasColMajor, CblasUpper, transposed ? CblasTrans : CblasNoTrans, CblasNonUnit,
              narrow(x.size()), r.data(), narrow(r.rows()), x.data(), 1);
}

void multiply_upper(const Matrix& r, VectorOut x, bool transposed) {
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
