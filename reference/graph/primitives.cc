// The table of primitives. docs/files.md says what each computes.
#include "reference/rules/bits.h"
#include "reference/rules/node_rules.h"
#include "reference/rules/sorting.h"
#include "reference/sampling/sample_rules.h"
#include "text/text.h"

namespace kernelgate::reference {
namespace {

using namespace index_rules;
// Precise's own are found by their argument.
using std::acos, std::asin, std::atan, std::cos, std::erf, std::erfc, std::exp, std::expm1,
    std::log, std::log1p, std::sin, std::tan, std::tanh;

template <class Node>
using RulesOf = typename std::remove_cvref_t<Node>::Rules;

constexpr Traits kCopy{.copies = true};
constexpr Traits kView{.work = Work::view, .copies = true};
constexpr Traits kConversion{.copies = true, .converts = true};
constexpr Traits kStep{.is_discontinuous = true};
constexpr Traits kArithmetic{.work = Work::each_element};
constexpr Traits kSelection{.work = Work::each_element, .copies = true};
constexpr Traits kComparison{.work = Work::each_element, .is_discontinuous = true};
constexpr Traits kFold{.work = Work::each_term};
constexpr Traits kOrder{.work = Work::each_term, .is_discontinuous = true};
constexpr Traits kSum{.work = Work::each_term, .is_inexact = true};

constexpr Primitive elementary(std::string_view name, const Function& function) {
  constexpr Traits kTraits{.work = Work::each_element, .is_inexact = true};
  const auto rule = [](auto& node) { return node.function(); };
  return {name, 1, &kElementwise, rule, sampled::function, kTraits, function};
}

constexpr auto kAdd = [](const auto& rules, auto a, auto b) { return rules.add(a, b); };
constexpr auto kSubtract = [](const auto& rules, auto a, auto b) { return rules.subtract(a, b); };
constexpr auto kMultiply = [](const auto& rules, auto a, auto b) { return rules.multiply(a, b); };
constexpr auto kDivide = [](const auto& rules, auto a, auto b) { return rules.divide(a, b); };
constexpr auto kPower = []<class Real>(const Functions<Real>& rules, auto a, auto b) {
  return rules.power(a, b);
};

constexpr double kPolynomialExp = 1e-4;
constexpr double kTanhApprox = 0x1p-11;
/// __logf is within 2^-21.41 near 1, and __sinf and __cosf are within 2^-21.19.
constexpr FastMath kFastLog{
    .roundings = 2, .absolute = 3.588787907149952e-07, .is_absolute_alone = true};
constexpr FastMath kFastWave{.absolute = 4.1799818101693836e-07};
/// Abramowitz and Stegun's 7.1.26 is within 1.5e-7, before it is rounded.
constexpr double kErfRoundings = 16;

// clang-format off
constexpr auto kPrimitives = std::to_array<Primitive>({
  {"input", 0, &kTensor, [](auto& node) { return node.tensor(); }, sampled::source},
  {"table", 0, &kTensor, [](auto& node) { return node.tensor(); }, sampled::source},
  {"constant", 0, &kTensor, [](auto& node) {
     return node.fill([&node](std::int64_t) { return node.rules.constant(node.step.constant); }); }, sampled::source},
  {"iota", 0, &kCount, [](auto& node) {
     return node.fill([](std::int64_t index) { return typename RulesOf<decltype(node)>::Value(index); }); },
   sampled::source},

  {"negate", 1, &kElementwise, [](auto& node) { return node.unary(node.rules.negated); }, sampled::negate, kCopy},
  {"abs", 1, &kElementwise, [](auto& node) { return node.unary(node.rules.unsigned_value); }, sampled::abs, kCopy},
  {"floor", 1, &kElementwise, [](auto& node) {
     return node.stepped([](auto x) { return std::floor(x); }); }, sampled::floor, kStep},
  {"nearest", 1, &kElementwise, [](auto& node) {
     return node.stepped([](auto x) { return std::nearbyint(x); }); }, sampled::nearest, kStep},
  {"cast", 1, &kElementwise, [](auto& node) { return node.converted(); }, sampled::converted, kConversion},
  {"store", 1, &kElementwise, [](auto& node) { return node.converted(); }, sampled::converted, kConversion},
  {"bits", 1, &kElementwise, [](auto& node) {
     return node.unary([&node](const auto& x) { return bits_of(x, node.node.dtype); }); }, sampled::bits, kStep},
  {"from_bits", 1, &kElementwise, [](auto& node) {
     return node.unary([&node](const auto& x) { return from_bits(x, node.node.dtype); }); }, sampled::from_bits, kStep},
  {"addend", 1, &kAddend, [](auto& node) { return node.addend(); }, sampled::same, kCopy},
  {"pivot", 1, &kElementwise, [](auto& node) { return node.unary(node.rules.pivot); }, sampled::same},

  elementary("exp", {.value = [](const auto& x) { return exp(x); }, .curve = Curve::exponential,
                     .uses_exp = true, .fast_math = {kPolynomialExp}}),
  elementary("expm1", {.value = [](const auto& x) { return expm1(x); }, .curve = Curve::exponential}),
  // lg2.approx is within 2^-22 near 1.
  elementary("log", {.value = [](const auto& x) { return log(x); }, .absolute_roundings = 4,
                     .fast_math = kFastLog}),
  elementary("log1p", {.value = [](const auto& x) { return log1p(x); }}),
  elementary("sqrt", {.value = [](const auto& x) { return square_root(x); }, .curve = Curve::root}),
  elementary("rsqrt", {.value = [](const auto& x) { return 1 / square_root(x); },
                       .curve = Curve::inverse_root}),
  // As 1 − 2 / (exp(2x) + 1).
  elementary("tanh", {.value = [](const auto& x) { return tanh(x); }, .absolute_roundings = 8,
                      .fast_math = {kTanhApprox}}),
  // As (tanh(x/2) + 1) / 2.
  elementary("sigmoid", {.value = [](const auto& x) { return 1 / (1 + exp(-x)); },
                         .curve = Curve::sigmoid, .absolute_roundings = 4, .uses_exp = true,
                         .fast_math = {.relative = kPolynomialExp, .absolute = kTanhApprox / 2}}),
  elementary("erf", {.value = [](const auto& x) { return erf(x); }, .absolute_roundings = kErfRoundings}),
  elementary("erfc", {.value = [](const auto& x) { return erfc(x); }, .ulps = 5,
                      .absolute_roundings = kErfRoundings}),
  elementary("sin", {.value = [](const auto& x) { return sin(x); }, .curve = Curve::wave, .fast_math = kFastWave}),
  elementary("cos", {.value = [](const auto& x) { return cos(x); }, .curve = Curve::wave, .fast_math = kFastWave}),
  elementary("tan", {.value = [](const auto& x) { return tan(x); }, .curve = Curve::poles, .ulps = 4}),
  elementary("asin", {.value = [](const auto& x) { return asin(x); }}),
  elementary("acos", {.value = [](const auto& x) { return acos(x); }}),
  elementary("atan", {.value = [](const auto& x) { return atan(x); }}),

  {"add", 2, &kElementwise, [](auto& node) { return node.arithmetic(kAdd, false); }, sampled::add, kArithmetic},
  {"subtract", 2, &kElementwise, [](auto& node) { return node.arithmetic(kSubtract, false); }, sampled::subtract, kArithmetic},
  {"multiply", 2, &kElementwise, [](auto& node) { return node.arithmetic(kMultiply, true); }, sampled::multiply, kArithmetic},
  {"divide", 2, &kElementwise, [](auto& node) { return node.arithmetic(kDivide, true, is_exact_quotient); },
   sampled::divide, kArithmetic},
  {"power", 2, &kElementwise, [](auto& node) { return node.arithmetic(kPower, false, is_exact_power); },
   sampled::power, kArithmetic, {.ulps = 4, .uses_exp = true}},
  {"maximum", 2, &kElementwise, [](auto& node) { return node.binary(node.rules.larger); }, sampled::maximum, kSelection},
  {"less", 2, &kElementwise, [](auto& node) { return node.comparison(true, false); }, sampled::less, kComparison},
  {"less_equal", 2, &kElementwise, [](auto& node) { return node.comparison(true, true); }, sampled::less_equal, kComparison},
  {"equal", 2, &kElementwise, [](auto& node) { return node.comparison(false, true); }, sampled::equal, kComparison},
  {"bit_and", 2, &kElementwise, [](auto& node) { return node.binary(common_bits<typename RulesOf<decltype(node)>::Value>); }, sampled::bit_and, kArithmetic},
  {"widen", 2, &kElementwise, [](auto& node) { return node.binary(node.rules.widened); }, sampled::widen},
  {"where", 3, &kElementwise, [](auto& node) { return node.where(); }, sampled::where, kSelection},

  {"sum", 1, &kReduction, [](auto& node) { return node.sum(); }, sampled::sum, kSum},
  {"product", 1, &kReduction, [](auto& node) { return node.product(); }, sampled::product, kFold},
  {"max", 1, &kExtreme, [](auto& node) { return node.max(); }, sampled::max, kFold},
  {"argmax", 1, &kExtreme, [](auto& node) { return node.argmax(); }, sampled::argmax, kOrder},
  {"running_sum", 1, &kScan, [](auto& node) { return node.sum(); }, sampled::sum, kSum},
  {"running_product", 1, &kScan, [](auto& node) { return node.product(); }, sampled::product, kFold},
  {"running_max", 1, &kScan, [](auto& node) { return node.max(); }, sampled::max, kFold},
  {"sort_by", 2, &kSort, [](auto& node) {
     return reordered(node.of[0], node.of[1], Reorder::sort, node.parameters()[0] != 0); }, sampled::sort_by, kOrder},
  {"unsort_by", 2, &kSort, [](auto& node) {
     return reordered(node.of[0], node.of[1], Reorder::unsort, node.parameters()[0] != 0); }, sampled::unsort_by, kOrder},
  {"matmul", 2, &kMatrixProduct, [](auto& node) { return node.matrix_product(); }, sampled::matmul,
   {.work = Work::multiply_adds, .is_inexact = true}},

  {"reshape", 1, &kReshape, [](auto& node) { return node.reshape(); }, sampled::reshape, kCopy},
  {"permute", 1, &kPermute, [](auto& node) { return node.permute(); }, sampled::permute, kView},
  {"expand", 1, &kExpand, [](auto& node) { return node.expand(); }, sampled::expand, kView},
  {"slice", 1, &kSlice, [](auto& node) { return node.strided(); }, sampled::strided, kView},
  {"windows", 1, &kWindows, [](auto& node) { return node.strided(); }, sampled::strided, kView},
  {"concat", Primitive::kOneOrMore, &kConcat, [](auto& node) { return node.concat(); }, sampled::concat, kCopy},
  {"gather", 2, &kGather, [](auto& node) {
     return gathered(node.of[0], node.of[1]); }, sampled::gather, kCopy},
  {"scatter", 3, &kScatter, [](auto& node) {
     return scattered(node.of[0], node.of[1], node.of[2]); }, sampled::scatter, kCopy},
  {"scatter_add", 3, &kScatter, [](auto& node) { return node.scatter_add(); }, sampled::scatter_add, kFold},
});
// clang-format on

}  // namespace

std::span<const Primitive> primitives() {
  return kPrimitives;
}

const Primitive* primitive_named(std::string_view name) {
  return &find_named(kPrimitives, "primitive", name, &Primitive::name);
}

}  // namespace kernelgate::reference
