#pragma once

#include "verify/selftest/habits.h"
#include "verify/selftest/specimen.h"

namespace kernelgate::verify {

using Specimens = std::vector<Specimen>;

/// `on_device` gives it memory that is not the host's, by its label alone.
void add_specimen(Specimens& all, Specimen specimen, const Kernel& kernel, bool on_device);

/// Lists one operator's specimens. A `Way` has `habits`, and a member template `run<Real>(call)`.
template <class Way>
class Catalogue {
 public:
  Catalogue(Specimens& all, const Schema& schema) : all_(all), schema_(schema) {
    add({&schema, "wide arithmetic", false, reports::Reach::strict}, Way());
  }

  void sound(std::string description, const Way& way) {
    add({&schema_, std::move(description), false, reports::Reach::standard}, way);
  }
  void fault(std::string description, const Way& way) {
    add({&schema_, std::move(description), true, reports::Reach::none}, way);
  }
  /// One that `strict` must catch, and `standard` must accept.
  void allowed_fault(std::string description, std::string allowance, const Way& way) {
    add({&schema_, std::move(description), true, reports::Reach::standard, std::move(allowance)},
        way);
  }

 private:
  void add(Specimen specimen, const Way& way) {
    const auto kernel = [way](Context& /*context*/, const Call& call) {
      if (!way.habits.plain) {
        way.template run<long double>(call);
      } else if (call.dtype() == DType::f64) {
        way.template run<double>(call);
      } else {
        way.template run<float>(call);
      }
    };
    add_specimen(all_, std::move(specimen), kernel, way.habits.on_device);
  }

  Specimens& all_;
  const Schema& schema_;
};

void add_scale_specimens(Specimens& all);
void add_unscale_specimens(Specimens& all);
void add_update_loss_scaling_specimens(Specimens& all);
void add_clip_by_norm_specimens(Specimens& all);
void add_lamb_specimens(Specimens& all);
void add_dropout_specimens(Specimens& all);
void add_layer_norm_specimens(Specimens& all);
void add_layer_norm_grad_specimens(Specimens& all);
void add_column_sum_specimens(Specimens& all);
void add_fused_dropout_add_layer_norm_specimens(Specimens& all);

}  // namespace kernelgate::verify
