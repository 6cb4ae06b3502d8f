// How to make, vary and time one operator's cases. All else in the harness works from the schema.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/schema.h"

namespace kernelgate::verify {

class InputMaker;
struct Study;

/// What an operator reduces over, which decides the shapes that are hard for it.
enum class Layout : std::uint8_t { elements, rows, columns };

/// Alternatives, each of them options joined by slashes. The first is the ordinary one.
using Axis = std::vector<std::string>;

/// The memory probe whose rate is an operator's roofline.
enum class Probe : std::uint8_t { read, fill, copy, update };

/// Necessary bytes per element: so many of the storage type, so many of the compute type, and more.
struct Traffic {
  int storage = 0;
  int compute = 0;
  int bytes = 0;
  /// One more of the storage type if that is narrower than the compute type.
  bool narrow_copy = false;

  std::int64_t per_element(DType dtype) const {
    const bool extra = narrow_copy && dtype != compute_type(dtype);
    return (storage + (extra ? 1 : 0)) * size_of(dtype) + compute * size_of(compute_type(dtype)) +
           bytes;
  }
};

struct Timed {
  Traffic traffic;
  Probe probe = Probe::copy;
  /// Added to the ordinary variant.
  std::string_view options = {};
  /// Whether the short benchmark also times it at the large size.
  bool headline = false;
};

struct Recipe {
  std::string_view op;
  Layout layout = Layout::elements;
  /// The inputs that have one element per column of the main one.
  std::vector<std::string_view> per_column = {};
  /// The switches that make_inputs reads.
  std::vector<std::string_view> switches = {};
  /// A variant takes one alternative from each axis.
  std::vector<Axis> (*axes)(DType);
  /// Options that are too costly to cross with the rest. Each gets one small case.
  Axis rare = {};
  /// Cases that no crossing would give, where a kernel may have a shortcut or a path of its own.
  /// Each is an id from its shape on, and has the ordinary options beneath its own.
  Axis corners = {};
  void (*make_inputs)(InputMaker&);
  /// Each gets an ordinary case in every floating-point type.
  std::vector<const Study*> studies = {};
  /// The attributes and scalar inputs whose roundings reach every element alike.
  std::vector<std::string_view> factors = {};
  /// What to add to its ordinary case in the huge profile, if it has one.
  std::optional<std::string_view> huge = {};
  Timed timed;
};

/// Throws Error if the operator has none.
const Recipe& recipe_for(const Schema& schema);

Recipe scale_recipe();
Recipe check_finite_and_unscale_recipe();
Recipe update_loss_scaling_recipe();
Recipe clip_by_norm_recipe();
Recipe lamb_recipe();
Recipe dropout_recipe();
Recipe dropout_grad_recipe();
Recipe layer_norm_recipe();
Recipe layer_norm_grad_recipe();
Recipe column_sum_recipe();
Recipe fused_dropout_add_layer_norm_recipe();
Recipe fused_dropout_add_layer_norm_grad_recipe();

}  // namespace kernelgate::verify
