#include <random>

#include "kernels/core/philox.h"
#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

/// From a mask to the values, for the forward pass and the gradient.
struct Apply {
  bool divides = false;
  bool factor_in_storage = false;
  bool multiplies_by_mask = false;
  bool divides_by_zero = false;
  bool ignores_mask = false;
  bool ignores_mode = false;
  bool never_upscales = false;

  template <class Real>
  std::vector<Real> to(std::vector<Real> values, const Call& call, const std::uint8_t* mask) const {
    const bool upscales =
        ignores_mode || call.integer("mode") == static_cast<int>(DropoutMode::upscale_in_train);
    const Real keep = 1 - static_cast<Real>(call.real("p"));
    Real factor = upscales && !never_upscales ? 1 / keep : 1;
    if (mask == nullptr) factor = upscales ? 1 : keep;
    if (factor_in_storage) factor = narrowed(call.dtype(), factor);
    const bool is_quotient = divides && upscales && mask != nullptr;
    for (std::size_t index = 0; index < values.size(); ++index) {
      Real& value = values[index];
      if (mask == nullptr || ((mask[index] != 0 || ignores_mask) && keep > 0)) {
        value = is_quotient ? value / keep : value * factor;
      } else {
        value = (multiplies_by_mask ? value * 0 : 0) * (divides_by_zero ? factor : 1);
      }
    }
    return values;
  }
};

struct Dropout {
  enum class Generator : std::uint8_t { philox, twister, running_twister };

  KernelBehavior behavior = {};
  Apply apply = {};
  Generator generator = Generator::philox;
  bool p_in_8_bits = false;
  bool p_in_16_bits = false;
  bool ignores_offset = false;
  bool seed_in_32_bits = false;
  bool adds_offset_to_seed = false;
  bool offset_shifts_index = false;
  bool repeats_each_row = false;
  /// The index that an element draws with.
  std::int64_t (*counter)(std::int64_t) = [](std::int64_t index) { return index; };

  void draw_by_twister(const Call& call, std::span<std::uint8_t> mask) const {
    const std::int64_t seed = call.integer("seed");
    const std::int64_t offset = call.integer("offset");
    std::seed_seq words{seed, seed >> 32, offset, offset >> 32};
    static std::mt19937 running(1);
    std::mt19937 fresh(words);
    std::mt19937& engine = generator == Generator::twister ? fresh : running;
    const double threshold = call.real("p") * 0x1p32;
    for (std::uint8_t& kept : mask) {
      kept = static_cast<double>(engine()) >= threshold ? 1 : 0;
    }
  }

  void draw(const Call& call, std::span<std::uint8_t> mask) const {
    double p = call.real("p");
    if (p_in_8_bits) p = std::round(p * 256) / 256;
    if (p_in_16_bits) p = narrowed(DType::f16, p);
    philox::Stream stream{static_cast<std::uint64_t>(call.integer("seed")),
                          static_cast<std::uint64_t>(call.integer("offset"))};
    const std::uint64_t shift = offset_shifts_index ? stream.offset : 0;
    if (adds_offset_to_seed) stream.seed += stream.offset;
    if (ignores_offset || offset_shifts_index || adds_offset_to_seed) stream.offset = 0;
    if (seed_in_32_bits) stream.seed = static_cast<std::uint32_t>(stream.seed);
    const Shape& shape = call.input("x").shape();
    const std::int64_t period =
        repeats_each_row && shape.rank() > 1 ? shape[shape.rank() - 1] : shape.elements();
    std::optional<std::uint64_t> block;
    unsigned bits = 0;
    for (std::int64_t index = 0; index < shape.elements(); ++index) {
      const std::uint64_t at = counter(index < period ? index : index % period) + shift;
      if (block != at / philox::kFieldsPerBlock) {
        block = at / philox::kFieldsPerBlock;
        bits = keep_bits(stream, philox::keep_threshold(p), *block);
      }
      mask[index] = bits >> at % philox::kFieldsPerBlock & 1;
    }
  }

  template <class Real>
  void run(const Call& call) const {
    std::uint8_t* mask = nullptr;
    if (!call.flag("is_test")) {
      const std::span<std::uint8_t> drawn = call.output("mask").values<std::uint8_t>();
      generator == Generator::philox ? draw(call, drawn) : draw_by_twister(call, drawn);
      mask = drawn.data();
    }
    behavior.store(call, "y", apply.to(behavior.load<Real>(call.input("x")), call, mask));
  }
};

struct DropoutGrad {
  KernelBehavior behavior = {};
  Apply apply = {};

  template <class Real>
  void run(const Call& call) const {
    const std::uint8_t* mask =
        call.flag("is_test") ? nullptr : call.input("mask").data<std::uint8_t>();
    behavior.store(call, "dx", apply.to(behavior.load<Real>(call.input("dy")), call, mask));
  }
};

}  // namespace

void add_dropout_selftests(SelftestKernels& all) {
  SelftestList<Dropout> list(all, dropout_schema());
  list.sound("Mersenne Twister, and a division", {.behavior = {.plain = true},
                                                  .apply = {.divides = true},
                                                  .generator = Dropout::Generator::twister});
  list.sound("the factor is rounded to T",
             {.behavior = {.plain = true}, .apply = {.factor_in_storage = true}});
  list.fault("p = 1 divides by zero", {.apply = {.divides_by_zero = true}});
  list.fault("a dropped NaN stays", {.apply = {.multiplies_by_mask = true}});
  list.fault("mode is ignored", {.apply = {.ignores_mode = true}});
  list.fault("p is held in 8 bits", {.p_in_8_bits = true});
  list.fault("p is held in f16", {.p_in_16_bits = true});
  list.fault("the mask repeats in each block",
             {.counter = [](std::int64_t index) { return index % 49152; }});
  list.fault("the mask repeats in each row", {.repeats_each_row = true});
  list.fault("the mask repeats in each call", {.ignores_offset = true});
  list.fault("offset only shifts the mask", {.offset_shifts_index = true});
  list.fault("the key is seed + offset", {.adds_offset_to_seed = true});
  list.fault("the mask repeats in each pass of a grid",
             {.counter = [](std::int64_t index) { return index % (1 << 21); }});
  list.fault("the seed is cut to 32 bits", {.seed_in_32_bits = true});
  list.fault("some neighbours share a draw",
             {.counter = [](std::int64_t index) { return index % 8 == 7 ? index - 1 : index; }});
  list.fault("a running generator ignores the seed",
             {.generator = Dropout::Generator::running_twister});
  list.fault("results are truncated", {.behavior = {.rounding = Rounding::truncating}});
}

void add_dropout_grad_selftests(SelftestKernels& all) {
  SelftestList<DropoutGrad> list(all, dropout_grad_schema());
  list.sound("multiplies by the reciprocal", {.behavior = {.plain = true}});
  list.fault("dy passes without the mask", {.apply = {.ignores_mask = true}});
  list.fault("the gradient is not upscaled", {.apply = {.never_upscales = true}});
  list.allowed_fault("a dropped NaN stays", "a convention",
                     {.apply = {.multiplies_by_mask = true}});
}

}  // namespace kernelgate::verify
