#include "kernels/ops/heads.h"
#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Rope {
  KernelBehavior behavior = {};
  bool never_interleaved = false;
  bool ignores_inverse = false;
  bool heads_before_positions = false;
  bool tables_in_storage = false;

  template <class Real>
  void run(const Call& call) const {
    const Heads heads = Heads::of(call.input("x").shape());
    const bool interleaved = call.flag("interleaved") && !never_interleaved;
    const Real sign = call.flag("inverse") && !ignores_inverse ? -1 : 1;
    const std::vector<Real> cos = behavior.load<Real>(call.input("cos"));
    const std::vector<Real> sin = behavior.load<Real>(call.input("sin"));
    const auto entry = [&](Real value) {
      return tables_in_storage ? narrowed(call.dtype(), value) : value;
    };
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    for (std::int64_t head = 0; head < heads.tokens * heads.count; ++head) {
      const std::int64_t position =
          (heads_before_positions ? head : head / heads.count) % heads.positions;
      for (std::int64_t pair = 0; pair < heads.pairs; ++pair) {
        const std::int64_t first = 2 * head * heads.pairs + (interleaved ? 2 * pair : pair);
        Real& a = values[first];
        Real& b = values[first + (interleaved ? 1 : heads.pairs)];
        const Real c = entry(cos[position * heads.pairs + pair]);
        const Real s = sign * entry(sin[position * heads.pairs + pair]);
        std::tie(a, b) = std::pair(a * c - b * s, b * c + a * s);
      }
    }
    behavior.store(call, "y", values);
  }
};

}  // namespace

void add_rope_selftests(SelftestKernels& all) {
  SelftestList<Rope> list(all, rope_schema());
  list.sound("plain arithmetic", {.behavior = {.plain = true}});
  list.fault("interleaved is ignored", {.never_interleaved = true});
  list.fault("inverse is ignored", {.ignores_inverse = true});
  list.fault("x is taken as B x H x S x D", {.heads_before_positions = true});
  list.fault("tables of C are rounded to T", {.tables_in_storage = true});
}

}  // namespace kernelgate::verify
