#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

constexpr int kWeightK = 13;

template <class Real>
void advance_moments(const Call& call, Expectations& expect) {
  const Values<Real> g(call.input("grad"));
  const Values<Real> m1(call.input("moment1"));
  const Values<Real> m2(call.input("moment2"));
  const Real beta1 = call.real("beta1");
  const Real beta2 = call.real("beta2");
  const auto& compute = compute_format<Real>(call);
  NativeOutput m1_out(call, expect, "moment1_out", {.k = 4});
  NativeOutput m2_out(call, expect, "moment2_out", {.k = 5});
  const auto blend = [](const Real& beta, const Real& old, const Real& fresh, NativeOutput& out,
                        Rule standard) {
    const Real kept = beta * old;
    const Real added = (Real(1) - beta) * fresh;
    out.add(kept + added,
            {.magnitude = magnitude_of(kept) + magnitude_of(added), .standard = standard});
  };
  for (std::int64_t i = 0; i < g.size(); ++i) {
    const Real gradient = g[i];
    const Real squared = square(gradient);
    blend(beta1, m1[i], gradient, m1_out, Rule::within_limit);
    blend(beta2, m2[i], squared, m2_out, advisory_if(compute.near_overflow(magnitude_of(squared))));
  }
}

/// The update direction u, from the moments as the kernel stored them.
template <class Real>
class Direction {
 public:
  struct Element {
    Real u;
    /// ū: u from absolute values, with floors for underflow.
    Magnitude<Real> size;
    bool has_terms;
    bool at_edge;
  };

  explicit Direction(const Call& call)
      : compute_(compute_format<Real>(call)),
        m1_(call.output("moment1_out")),
        m2_(call.output("moment2_out")),
        correction1_(Real(1) - scalar<Real>(call, "beta1_pow")),
        correction2_(Real(1) - scalar<Real>(call, "beta2_pow")),
        epsilon_(call.real("epsilon")),
        weight_decay_(call.real("weight_decay")) {}

  Element at(std::int64_t i, const Real& w) const {
    const Real mean = m1_[i] / correction1_;
    const Real mean_square = m2_[i] / correction2_;
    const Real divisor = square_root(mean_square) + epsilon_;
    const Real adaptive = mean / divisor;
    const Real decay = weight_decay_ * w;

    const Magnitude<Real> floor = compute_.smallest_normal;
    const Magnitude<Real> size =
        std::max(magnitude_of(mean), floor) / magnitude_of(divisor) + magnitude_of(decay);
    const bool at_edge = compute_.near_overflow(magnitude_of(mean)) ||
                         compute_.near_overflow(magnitude_of(mean_square)) ||
                         compute_.near_overflow(size) ||
                         compute_.square_at_edge(square(magnitude_of(divisor)));
    return {adaptive + decay, std::max(size, floor),
            magnitude_of(adaptive) + magnitude_of(decay) > 0, at_edge};
  }

 private:
  const Format<Magnitude<Real>>& compute_;
  Values<Real> m1_;
  Values<Real> m2_;
  Real correction1_;
  Real correction2_;
  Real epsilon_;
  Real weight_decay_;
};

template <class Real>
struct TrustRatio {
  Real value = 1;
  /// ‖ū‖/‖u‖ and the roundings of the norms' sums, where the ratio applies; otherwise 0.
  Magnitude<Real> conditioning = 0;
  Magnitude<Real> roundings = 0;
  bool only_noise = false;
  bool at_edge = false;
};

template <class Real>
TrustRatio<Real> trust_ratio(const Call& call, const Values<Real>& w,
                             const Direction<Real>& direction) {
  if (call.real("weight_decay") == 0 && !call.flag("always_adapt")) return {};
  Sum<Real> w_squares;
  Sum<Real> u_squares;
  PlainSum<Magnitude<Real>> plain_w_squares;
  PlainSum<Magnitude<Real>> plain_u_squares;
  Magnitude<Real> size_squares = 0;
  bool has_terms = false;
  TrustRatio<Real> ratio;
  for (std::int64_t i = 0; i < w.size(); ++i) {
    const Real weight = w[i];
    const auto element = direction.at(i, weight);
    w_squares.add(square(weight));
    u_squares.add(square(element.u));
    plain_w_squares.add(square(approximate(weight)));
    plain_u_squares.add(square(approximate(element.u)));
    size_squares += square(element.size);
    has_terms = has_terms || element.has_terms;
    ratio.at_edge = ratio.at_edge || element.at_edge;
  }
  const Real w_norm = square_root(w_squares.value());
  const Real u_norm = square_root(u_squares.value());
  if (!(w_norm > Real(0))) return {};

  const auto& compute = compute_format<Real>(call);
  const Magnitude<Real> size_norm = std::sqrt(size_squares);
  ratio.only_noise = has_terms && std::isfinite(size_norm) &&
                     approximate(u_norm) <= kWeightK * compute.unit_roundoff * size_norm;
  ratio.at_edge = ratio.at_edge || compute.square_at_edge(approximate(w_squares.value())) ||
                  compute.square_at_edge(approximate(u_squares.value()));
  if (u_norm > Real(0)) {
    ratio.value = w_norm / u_norm;
    ratio.conditioning = size_norm / approximate(u_norm);
    ratio.roundings = std::max(plain_w_squares.roundings(compute.unit_roundoff),
                               plain_u_squares.roundings(compute.unit_roundoff));
  }
  return ratio;
}

template <class Real>
void move_weights(const Call& call, Expectations& expect) {
  const bool has_master = call.flag("multi_precision");
  const Values<Real> w(call.input(has_master ? "master_param" : "param"));
  const Direction<Real> direction(call);
  const TrustRatio<Real> ratio = trust_ratio(call, w, direction);
  const Real rate = ratio.value * scalar<Real>(call, "learning_rate");

  NativeOutput param(call, expect, "param_out", {.k = kWeightK});
  NativeOutput master(call, expect, "master_param_out", {.k = kWeightK});
  for (std::int64_t i = 0; i < w.size(); ++i) {
    const Real weight = w[i];
    const auto element = direction.at(i, weight);
    const Magnitude<Real> moved = approximate(weight - rate * element.u);
    const Magnitude<Real> u_size = magnitude_of(element.u);
    const Allowance<Magnitude<Real>> allowance{
        magnitude_of(weight) + magnitude_of(rate) * (element.size + u_size * ratio.conditioning),
        ratio.roundings * magnitude_of(rate) * u_size, advisory_if(ratio.only_noise),
        advisory_if(ratio.only_noise || ratio.at_edge || element.at_edge)};
    param.add(moved, allowance);
    if (has_master) master.add(moved, allowance);
  }
}

template <class Real>
void lamb(const Call& call, Expectations& expect) {
  if (is_set(call, "skip_update")) {
    for (const OutputSpec& output : call.schema().outputs) {
      if (!call.has_output(output.name)) continue;
      expect_copy(call.input(output.replaces), {call, expect, output.name});
    }
    return;
  }
  advance_moments<Real>(call, expect);
  move_weights<Real>(call, expect);
  NativeOutput(call, expect, "beta1_pow_out")
      .add(scalar<Precise>(call, "beta1_pow") * call.real("beta1"), exact<Extended>());
  NativeOutput(call, expect, "beta2_pow_out")
      .add(scalar<Precise>(call, "beta2_pow") * call.real("beta2"), exact<Extended>());
}

}  // namespace

Reference lamb_reference() {
  return {.given = {"moment1_out", "moment2_out"},
          .instances = {lamb<Precise>, lamb<Extended>, lamb<double>}};
}

}  // namespace kernelgate::reference
