#include "verify/recipe.h"

#include "kernels/core/text.h"

namespace kernelgate::verify {

const Recipe& recipe_for(const Schema& schema) {
  static const std::vector<Recipe> recipes{
      scale_recipe(),
      check_finite_and_unscale_recipe(),
      update_loss_scaling_recipe(),
      clip_by_norm_recipe(),
      lamb_recipe(),
      dropout_recipe(),
      dropout_grad_recipe(),
      layer_norm_recipe(),
      layer_norm_grad_recipe(),
      column_sum_recipe(),
      fused_dropout_add_layer_norm_recipe(),
      fused_dropout_add_layer_norm_grad_recipe(),
  };
  return find_named(recipes, "recipe", schema.name, &Recipe::op);
}

}  // namespace kernelgate::verify
