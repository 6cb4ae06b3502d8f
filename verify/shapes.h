#pragma once

#include <vector>

#include "verify/recipe.h"

namespace kernelgate::verify {

struct ShapeSet {
  /// Empty ones, and those on either side of each vector, tile, group and chunk size.
  std::vector<Shape> edges;
  /// Small ones with several vectors and a ragged tail, for crossing with data and attributes.
  std::vector<Shape> ragged;
  /// Ragged, and just large enough for two threads.
  Shape threaded;
  /// Rows of whole vectors, which on a GPU take part of a warp, a block, and more than a block
  /// holds. Without rows, whole tiles and a part of one.
  std::vector<Shape> whole;
  /// Tall, wide, and the sizes of BERT and LLaMA; then larger ones for the full profile.
  std::vector<Shape> large;
  std::vector<Shape> larger;
  /// Ragged, with its last rows past element 2^31.
  Shape huge{524289, 4099};
};

ShapeSet shapes_for(Layout layout);

}  // namespace kernelgate::verify
