#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct GlobalNorm {
  KernelBehavior behavior = {};
  bool member_norms_in_storage = false;
  bool flags_only_nan = false;
  std::size_t most_members = std::numeric_limits<std::size_t>::max();

  template <class Real>
  void run(const Call& call) const {
    const std::span<const Tensor> xs = call.inputs("xs");
    const Real squares = behavior.sum(std::min(xs.size(), most_members), [&](std::size_t member) {
      const std::vector<Real> x = behavior.load<Real>(xs[member]);
      const Real of_member = behavior.sum(x.size(), [&](std::size_t at) { return x[at] * x[at]; });
      if (!member_norms_in_storage) return of_member;
      const Real norm = narrowed(call.dtype(), std::sqrt(of_member));
      return norm * norm;
    });
    const Real norm = narrowed(call.output("norm").dtype(), std::sqrt(squares));
    behavior.store(call, "norm", std::vector{norm});
    *call.output("found_infinite").data<bool>() =
        flags_only_nan ? std::isnan(norm) : !std::isfinite(norm);
  }
};

}  // namespace

void add_global_norm_selftests(SelftestKernels& all) {
  SelftestList<GlobalNorm> list(all, global_norm_schema());
  list.sound("blocked sum", {.behavior = {.plain = true, .order = Order::blocked}});
  list.fault("each tensor's norm is rounded to T", {.member_norms_in_storage = true});
  list.fault("an infinity is not flagged", {.flags_only_nan = true});
  list.fault("only 110 tensors are summed", {.most_members = 110});
  list.allowed_fault("one running sum, however long", "plain sums",
                     {.behavior = {.plain = true, .order = Order::unbroken}});
}

}  // namespace kernelgate::verify
