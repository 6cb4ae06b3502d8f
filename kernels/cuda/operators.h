// The list of CUDA operators. Include it after the stream.h of one of the two builds.
#pragma once

#include <array>
#include <vector>

#include "kernelgate/context.h"

namespace KERNELGATE_CUDA {

/// The host's side of an operator in one type.
using Launcher = void (*)(Stream&, const Call&);

struct Entry {
  const Schema* schema;
  DType dtype;
  Launcher launch;
};
using Entries = std::vector<Entry>;

/// Adds an operator for float, double, Float16 and BFloat16, in that order.
inline void add_floats(Entries& entries, const Schema& schema,
                       const std::array<Launcher, 4>& launchers) {
  for (std::size_t index = 0; index < launchers.size(); ++index) {
    entries.push_back({&schema, kFloatTypes[index], launchers[index]});
  }
}

void add_scale(Entries& entries);
void add_check_finite_and_unscale(Entries& entries);
void add_update_loss_scaling(Entries& entries);
void add_clip_by_norm(Entries& entries);
void add_lamb(Entries& entries);
void add_dropout(Entries& entries);
void add_layer_norm(Entries& entries);
void add_layer_norm_grad(Entries& entries);
void add_column_sum(Entries& entries);
void add_fused_dropout_add_layer_norm(Entries& entries);
void add_fused_dropout_add_layer_norm_grad(Entries& entries);

inline void add_all_kernels(Backend& backend) {
  Entries entries;
  for (const auto add :
       {add_scale, add_check_finite_and_unscale, add_update_loss_scaling, add_clip_by_norm,
        add_lamb, add_dropout, add_layer_norm, add_layer_norm_grad, add_column_sum,
        add_fused_dropout_add_layer_norm, add_fused_dropout_add_layer_norm_grad}) {
    add(entries);
  }
  for (const Entry& entry : entries) {
    backend.add_kernel(*entry.schema, entry.dtype,
                       [launch = entry.launch](Context& context, const Call& call) {
                         Stream stream(context);
                         launch(stream, call);
                       });
  }
}

}  // namespace KERNELGATE_CUDA
