#include "verify/selftest/catalogue.h"

namespace kernelgate::verify {

void add_specimen(Specimens& all, Specimen specimen, const Kernel& kernel, bool on_device) {
  const Backend::Traits traits{.name = "specimen-" + std::to_string(all.size()),
                               .device = on_device ? Device::xpu : Device::host};
  const std::shared_ptr<Backend> backend =
      on_device ? std::make_shared<PretendDevice>(traits) : std::make_shared<Backend>(traits);
  for (const DType dtype : specimen.schema->dtypes) {
    backend->add_kernel(*specimen.schema, dtype, kernel);
  }
  specimen.backend = backend;
  all.push_back(std::move(specimen));
}

std::vector<Specimen> specimens() {
  Specimens all;
  for (const auto add :
       {add_scale_specimens, add_unscale_specimens, add_update_loss_scaling_specimens,
        add_clip_by_norm_specimens, add_lamb_specimens, add_dropout_specimens,
        add_layer_norm_specimens, add_layer_norm_grad_specimens, add_column_sum_specimens,
        add_fused_dropout_add_layer_norm_specimens}) {
    add(all);
  }
  return all;
}

}  // namespace kernelgate::verify
