#include "kernelgate/ops/clip_by_norm.h"

namespace kernelgate {

const Schema& clip_by_norm_schema() {
  static const Schema schema{
      .name = "clip_by_norm",
      .inputs = {{"x"}},
      .attributes = {{.name = "max_norm", .range = {.low = 0, .high_included = true}}},
      .outputs = {{.name = "y", .replaces = "x"}},
  };
  return schema;
}

void clip_by_norm(const Tensor& x, Tensor& y, const ClipByNormAttributes& attributes,
                  Context* context) {
  run(Call(clip_by_norm_schema())
          .set_input("x", x)
          .set_attribute("max_norm", attributes.max_norm)
          .set_output("y", y),
      context);
}

}  // namespace kernelgate
