#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

void matrix_product_of(Block& block) {
  block.expect("y", matmul(block.shaped("a"), block.shaped("b")));
}

}  // namespace

Reference matmul_reference() {
  return staged_reference({.outputs = {{"y"}}}, {{Cut::none, matrix_product_of}});
}

}  // namespace kernelgate::reference
