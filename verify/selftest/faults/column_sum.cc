#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct ColumnSum {
  KernelBehavior behavior = {};
  bool sums_in_storage = false;
  bool halves_rows = false;
  bool rows_in_16_bits = false;
  /// As atomic additions would.
  bool order_varies = false;
  /// The sums of the last call, which one with no rows then returns.
  std::shared_ptr<std::vector<long double>> workspace = {};

  template <class Real>
  Real sum_of(std::vector<Real> terms, DType dtype) const {
    if (sums_in_storage) {
      Real sum = 0;
      for (const Real term : terms) {
        sum = narrowed(dtype, sum + term);
      }
      return sum;
    }
    for (; halves_rows && terms.size() > 1; terms.resize(terms.size() / 2)) {
      const std::size_t half = terms.size() / 2;
      std::transform(terms.begin(), terms.begin() + half, terms.begin() + half, terms.begin(),
                     std::plus());
    }
    return behavior.sum(terms.size(), [&](std::size_t index) { return terms[index]; });
  }

  template <class Real>
  void run(const Call& call) const {
    static std::int64_t calls = 0;
    const Shape& shape = call.input("x").shape();
    const std::int64_t rows = rows_in_16_bits ? shape[0] % 65536 : shape[0];
    const std::int64_t start = order_varies ? ++calls : 0;
    const std::vector<Real> x = behavior.load<Real>(call.input("x"));
    std::vector<Real> sums(shape[1]);
    std::vector<Real> terms(rows);
    for (std::int64_t column = 0; column < shape[1]; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) {
        terms[order_varies ? (row + start) % rows : row] = x[row * shape[1] + column];
      }
      sums[column] = sum_of(terms, call.dtype());
    }
    if (workspace && rows == 0 && workspace->size() == sums.size())
      sums.assign(workspace->begin(), workspace->end());
    if (workspace) workspace->assign(sums.begin(), sums.end());
    behavior.store(call, "y", sums);
  }
};

}  // namespace

void add_column_sum_selftests(SelftestKernels& all) {
  SelftestList<ColumnSum> list(all, column_sum_schema());
  list.sound("sequential sums", {.behavior = {.plain = true, .order = Order::sequential}});
  list.sound("pairwise sums", {.behavior = {.plain = true}});
  list.sound("blocked sums", {.behavior = {.plain = true, .order = Order::blocked}});
  list.fault("the sum is held in T", {.sums_in_storage = true});
  list.fault("a halving tree loses rows", {.halves_rows = true});
  list.fault("the row count is cut to 16 bits", {.rows_in_16_bits = true});
  list.allowed_fault("one running sum, however long", "plain sums",
                     {.behavior = {.plain = true, .order = Order::unbroken}});
  list.fault("the last columns are lost", {.behavior = {.tail = Tail::lost}});
  list.fault("an empty batch returns the last one's sums",
             {.workspace = std::make_shared<std::vector<long double>>()});
  list.allowed_fault("the order changes from run to run", "a second run may differ",
                     {.behavior = {.plain = true}, .order_varies = true});
}

}  // namespace kernelgate::verify
