#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Softmax {
  KernelBehavior behavior = {};
  bool unshifted = false;
  bool maximum_starts_at_zero = false;
  bool maximum_of_first_block = false;
  bool log_of_probability = false;
  bool pads_divisor = false;

  template <class Real>
  void run(const Call& call) const {
    const std::int64_t width = last_axis_rows(call).width;
    const bool is_log = call.flag("log");
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    std::vector<Real> terms(width);
    for (auto x = values.begin(); x != values.end(); x += width) {
      const std::int64_t seen =
          maximum_of_first_block ? std::min<std::int64_t>(width, 1024) : width;
      Real shift = unshifted ? 0 : *std::max_element(x, x + seen);
      if (maximum_starts_at_zero) shift = std::max<Real>(shift, 0);
      Real sum = behavior.sum(
          width, [&](std::size_t column) { return terms[column] = std::exp(x[column] - shift); });
      if (pads_divisor) sum += Real(1e-4);
      const Real log_sum = std::log(sum);
      for (std::int64_t column = 0; column < width; ++column) {
        const Real probability = terms[column] / sum;
        if (!is_log) {
          x[column] = probability;
        } else {
          x[column] = log_of_probability ? std::log(probability) : (x[column] - shift) - log_sum;
        }
      }
    }
    behavior.store(call, "y", values);
  }
};

struct SoftmaxGrad {
  KernelBehavior behavior = {};
  bool ignores_log = false;
  bool sum_in_storage = false;
  bool sum_loses_tail = false;

  template <class Real>
  void run(const Call& call) const {
    const auto [rows, width] = last_axis_rows(call);
    const bool is_log = call.flag("log") && !ignores_log;
    const std::vector<Real> y = behavior.load<Real>(call.input("y"));
    std::vector<Real> dy = behavior.load<Real>(call.input("dy"));
    for (std::int64_t first = 0; first < rows * width; first += width) {
      Real sum = behavior.sum(
          sum_loses_tail && width > 128 ? width / 128 * 128 : width,
          [&](std::size_t at) { return dy[first + at] * (is_log ? 1 : y[first + at]); });
      if (sum_in_storage) sum = narrowed(call.dtype(), sum);
      for (std::int64_t at = first; at < first + width; ++at) {
        dy[at] = is_log ? dy[at] - std::exp(y[at]) * sum : (dy[at] - sum) * y[at];
      }
    }
    behavior.store(call, "dx", dy);
  }
};

}  // namespace

void add_softmax_selftests(SelftestKernels& all) {
  SelftestList<Softmax> list(all, softmax_schema());
  list.sound("sequential sum", {.behavior = {.plain = true, .order = Order::sequential}});
  list.fault("no maximum is subtracted", {.behavior = {.plain = true}, .unshifted = true});
  list.fault("the maximum starts from 0",
             {.behavior = {.plain = true}, .maximum_starts_at_zero = true});
  list.fault("the maximum is of the first 1,024 columns",
             {.behavior = {.plain = true}, .maximum_of_first_block = true});
  list.fault("log is taken of the probability",
             {.behavior = {.plain = true}, .log_of_probability = true});
  list.fault("adds 1e-4 to the sum", {.pads_divisor = true});
}

void add_softmax_grad_selftests(SelftestKernels& all) {
  SelftestList<SoftmaxGrad> list(all, softmax_grad_schema());
  list.sound("sequential sum", {.behavior = {.plain = true, .order = Order::sequential}});
  list.fault("log is ignored", {.ignores_log = true});
  list.fault("the row's sum is rounded to T", {.sum_in_storage = true});
  list.fault("the sum loses its last block", {.sum_loses_tail = true});
}

}  // namespace kernelgate::verify
