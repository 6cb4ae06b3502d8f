// The library has no kernel for matmul or attention. They are here for other people's.
#include "verify/operators/parts.h"
#include "verify/sweep/define.h"

namespace kernelgate::verify {
namespace {

struct ProductWork {
  double multiply_adds;
  /// The elements of the arrays that the reference goes through, and the steps that each takes.
  double elements;
  double steps;
};

Operator product_operator(Signature signature, reference::Reference reference,
                          ProductWork (*work_of)(const Sizes&)) {
  // The reference does about so many multiply-adds in the time of one other step.
  constexpr double kProductSpeed = 16;
  Operator op =
      define_operator(std::move(signature), std::move(reference), [=](const Sizes& sizes) {
        const ProductWork work = work_of(sizes);
        return work.multiply_adds / kProductSpeed + work.elements * work.steps;
      });
  op.cost = [plain = op.cost, work_of](const Sizes& sizes, DType storage) {
    Cost cost = plain(sizes, storage);
    cost.flops = 2 * work_of(sizes).multiply_adds;
    // Three arrays at once, of values with their errors.
    cost.reference_bytes = 3 * work_of(sizes).elements * (storage == DType::f64 ? 32 : 16);
    return cost;
  };
  op.cases.edition = 2;
  return op;
}

ProductWork matmul_work(const Sizes& sizes) {
  const double all = product_of(sizes);
  return {all, all / sizes.at("M") + all / sizes.at("K") + all / sizes.at("N"), 1};
}

ProductWork attention_work(const Sizes& sizes) {
  const double all = product_of(sizes);
  return {2 * all, all / sizes.at("D") + (all / sizes.at("S") + all / sizes.at("L")) / 2, 6};
}

}  // namespace

void add_products(Operators& operators) {
  operators.add(product_operator({.name = "matmul",
                                  .dimensions = {{"M"}, {"K"}, {"N"}},
                                  .inputs = {{"a", {"M", "K"}}, {"b", {"K", "N"}}},
                                  .outputs = {{"y", {"M", "N"}}}},
                                 reference::matmul_reference(), matmul_work));
  operators.add(
      product_operator({.name = "attention",
                        .dimensions = {{"B"}, {"H"}, {"S"}, {"L"}, {"D"}},
                        .inputs = {{"q", {"B", "H", "S", "D"}},
                                   {"k", {"B", "H", "L", "D"}},
                                   {"v", {"B", "H", "L", "D"}}},
                        .outputs = {{"y", {"B", "H", "S", "D"}}},
                        .attributes = {{"scale", {"0.125", "1"}},
                                       {"causal", {"false", "true"}, AttributeKind::boolean}}},
                       reference::attention_reference(), attention_work));
}

}  // namespace kernelgate::verify
