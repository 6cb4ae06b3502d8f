// The library has no kernel for matmul or attention. They are here for other people's.
#include "verify/operators/parts.h"
#include "verify/sweep/define.h"

namespace kernelgate::verify {
namespace {

void matrix_product_of(GraphBuilder& graph) {
  graph.expect("y", matmul(graph.shaped("a"), graph.shaped("b")));
}

void attended_values(GraphBuilder& graph) {
  const std::int64_t queries = graph.call().input("q").shape()[2];
  const std::int64_t keys = graph.call().input("k").shape()[2];
  const Value transposed = Value::of("permute", {graph.shaped("k")}, {0, 1, 3, 2});
  Value scores = matmul(graph.shaped("q"), transposed) * graph.attribute("scale");
  Value is_blind = graph.exactly(0);
  if (graph.call().flag("causal")) {
    // The last query sees the last key.
    const Value position = reshape(graph.iota(queries), {queries, 1});
    const Value last_seen =
        Value::of("add", {position, static_cast<Extended>(keys - queries)}, {}, DType::i64);
    is_blind = last_seen < 0;
    const Value masked = where(is_blind, 0, -std::numeric_limits<Extended>::infinity());
    scores = where(last_seen < graph.iota(keys), masked, scores);
  }
  const Value terms = exp(scores - pivot(max(scores)));
  graph.expect("y",
               where(is_blind, 0, matmul(graph.stored(terms / sum(terms)), graph.shaped("v"))));
}

struct ProductWork {
  double multiply_adds;
  /// The elements of the arrays that the reference goes through, and the steps that each takes.
  double elements;
  double steps;
};

Operator product_operator(Signature signature, void (*formula)(GraphBuilder&),
                          ProductWork (*work_of)(const Sizes&)) {
  // The reference does about so many multiply-adds in the time of one other step.
  constexpr double kProductSpeed = 16;
  Operator op =
      define_operator(std::move(signature),
                      staged_reference({{.formula = formula, .are_tiles_independent = false}}),
                      [=](const Sizes& sizes) {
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
                                 matrix_product_of, matmul_work));
  operators.add(
      product_operator({.name = "attention",
                        .dimensions = {{"B"}, {"H"}, {"S"}, {"L"}, {"D"}},
                        .inputs = {{"q", {"B", "H", "S", "D"}},
                                   {"k", {"B", "H", "L", "D"}},
                                   {"v", {"B", "H", "L", "D"}}},
                        .outputs = {{"y", {"B", "H", "S", "D"}}},
                        .attributes = {{"scale", {"0.125", "1"}},
                                       {"causal", {"false", "true"}, AttributeKind::boolean}}},
                       attended_values, attention_work));
}

}  // namespace kernelgate::verify
