// The references whose limits are derived by hand, as K roundings of a magnitude. Any new reference
// is a graph.
#pragma once

#include "reference/numbers/elements.h"
#include "reference/numbers/real.h"
#include "reference/reference.h"
#include "reference/rules/plain_sum.h"

namespace kernelgate::reference {

Reference check_finite_and_unscale_reference();
Reference clip_by_norm_reference();
Reference column_sum_reference();
Reference dropout_reference();
Reference dropout_grad_reference();
Reference fused_dropout_add_layer_norm_reference();
Reference fused_dropout_add_layer_norm_grad_reference();
Reference lamb_reference();
Reference layer_norm_reference();
Reference layer_norm_grad_reference();
Reference scale_reference();
Reference update_loss_scaling_reference();

template <class Number>
struct Allowance {
  /// m: the size of the terms that make the value.
  Number magnitude = 0;
  /// What `standard` adds to K·m for long sums and a large mean.
  Number slack = 0;
  Rule strict = Rule::within_limit;
  Rule standard = Rule::within_limit;
  /// Another value that `standard` accepts.
  std::optional<Number> convention = {};
};

template <class Number>
constexpr Allowance<Number> exact(std::optional<Number> convention = {}) {
  return {.strict = Rule::exact, .standard = Rule::exact, .convention = convention};
}

constexpr Rule advisory_if(bool condition) {
  return condition ? Rule::advisory : Rule::within_limit;
}

struct Roundings {
  /// K in the limit; docs/accuracy.md derives each.
  int k = 0;
  /// The intermediate roundings to a 16-bit output's type that `standard` allows.
  int to_storage = 0;
};

/// Takes an output's elements in order, and turns their allowances into errors.
class NativeOutput {
 public:
  NativeOutput(const Call& call, Expectations& expect, std::string_view name,
               Roundings roundings = {}, std::size_t member = 0)
      : expected_(expect.output(name, member)),
        roundings_(roundings),
        compute_(compute_type(call.dtype())),
        stored_(call.has_output(name) ? call.outputs(name)[member].dtype() : compute_) {}

  void add(double value, const Allowance<double>& allowance) { append(value, allowance); }
  void add(Extended value, const Allowance<Extended>& allowance) { append(value, allowance); }
  void add(const Precise& value, const Allowance<Extended>& allowance) {
    append(to_extended(value), allowance);
  }
  void drawn_with_chance(double chance) { expected_.drawn_with_chance(chance); }

 private:
  template <class Number>
  [[gnu::always_inline]] void append(Number value, const Allowance<Number>& allowance) {
    const Format<Number>& compute = format_of<Number>(compute_);
    // Infinite inputs can leave a finite result with no finite m. It must not mean "no limit".
    const Number size = std::isfinite(allowance.magnitude) ? allowance.magnitude : std::abs(value);
    const Number per_k = compute.unit_roundoff * size + compute.smallest_subnormal();
    const Number strict = roundings_.k * per_k;
    Number standard = strict;
    if (roundings_.to_storage > 0 && size_of(stored_) == 2) {
      const Format<Number>& stored = format_of<Number>(stored_);
      standard +=
          roundings_.to_storage * (stored.unit_roundoff * size + stored.smallest_subnormal() / 2);
    }
    if (std::isfinite(allowance.slack)) standard += compute.unit_roundoff * allowance.slack;
    expected_.add(next_++, Expectation<Number>{.value = value,
                                               .strict = {allowance.strict, strict},
                                               .standard = {allowance.standard, standard},
                                               .magnitude = allowance.magnitude,
                                               .per_k = per_k,
                                               .convention = allowance.convention});
  }

  Expected& expected_;
  Roundings roundings_;
  DType compute_;
  DType stored_;
  std::int64_t next_ = 0;
};

/// The elements of a host tensor, each read exactly.
template <class Real>
class Values {
 public:
  explicit Values(const Tensor& tensor) : reader_(tensor) {}
  /// An optional input, every element of which is `fallback` if it is absent.
  Values(std::span<const Tensor> optional, Magnitude<Real> fallback) : fallback_(fallback) {
    if (!optional.empty()) reader_.emplace(optional.front());
  }

  std::int64_t size() const { return reader_ ? reader_->size() : 0; }
  Real operator[](std::int64_t index) const {
    return reader_ ? reader_->at<Magnitude<Real>>(index) : fallback_;
  }

 private:
  std::optional<ElementReader> reader_;
  Magnitude<Real> fallback_ = 0;
};

template <class Real>
Real scalar(const Call& call, std::string_view input) {
  return Values<Real>(call.input(input))[0];
}

template <class Real>
const Format<Magnitude<Real>>& compute_format(const Call& call) {
  return format_of<Magnitude<Real>>(compute_type(call.dtype()));
}

inline bool is_set(const Call& call, std::string_view input) {
  return call.has_input(input) && read(call.input(input), 0) != 0;
}

/// Expects a floating-point output to equal `input`, exactly.
inline void expect_copy(const Tensor& input, NativeOutput output) {
  for (std::int64_t index = 0; index < input.elements(); ++index) {
    output.add(read<double>(input, index), exact<double>());
  }
}

}  // namespace kernelgate::reference
