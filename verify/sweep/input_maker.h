#pragma once

#include <functional>
#include <string_view>

#include "verify/model/case_inputs.h"
#include "verify/model/operator.h"
#include "verify/sweep/case.h"

namespace kernelgate::verify {

/// An option may set one, as it does an attribute.
bool is_scalar_input(const Schema& schema, std::string_view name);

/// The value of the option that stands in a case's id for a user's tensors: `@` and a digest.
std::string fingerprint(std::span<const Tensor> tensors);

/// The case with an empty tensor of the type T for each input that it has.
CaseInputs placeholder_inputs(const Case& description);

/// Without making its inputs; all zeros if the operator refuses its shape. Throws Error for an
/// option that means nothing.
Cost cost_of(const Case& description);

/// Makes a case's inputs, taking those that it names by fingerprint from `supplied`. Throws
/// ArgumentError if the operator refuses the result.
CaseInputs make_case_inputs(const Case& description, std::uint64_t seed,
                            const Tensors& supplied = {});

/// What an operator makes a case's inputs with. Each function does nothing if the case has the
/// switch `no_NAME`, and takes the user's tensor if there is one.
class InputMaker {
 public:
  /// Throws ArgumentError if the operator refuses the shape.
  InputMaker(const Case& description, std::uint64_t seed, const Tensors& supplied,
             CaseInputs& inputs);

  DType storage() const { return case_.dtype; }
  DType compute() const { return compute_type(case_.dtype); }
  const Shape& shape() const { return case_.shape; }
  const Sizes& sizes() const { return sizes_; }
  const Pattern& pattern() const { return *case_.data; }
  bool has(std::string_view option) const { return case_.options.contains(option); }
  /// The attributes, and the inputs made so far.
  const CaseInputs& inputs() const { return inputs_; }

  /// A key for random numbers that depends only on `text` and the seed.
  std::uint64_t key_for(std::string_view text) const;
  /// Gives an input that has been made other values.
  void replace(std::string_view name, const Tensor& tensor);

  CaseInputs outline() const { return placeholder_inputs(case_); }

  /// The case's shape and data pattern. By default the whole tensor is one run.
  void data(std::string_view name, DType dtype, std::optional<Runs> runs = {});
  /// The same, among the other members that the switches in kListSwitches ask for.
  void data_list(std::string_view name);
  /// function(z) for normal z.
  void random(std::string_view name, const TensorType& type, double (*function)(double));
  /// One element: the option of that name or, without it, `value`.
  void scalar(std::string_view name, DType dtype, double value);
  /// Whatever `make` returns, given a key for its random numbers.
  void custom(std::string_view name, DType dtype, const std::function<Tensor(std::uint64_t)>& make);

 private:
  Tensor as_laid_out(std::string_view name, const Tensor& tensor) const;

  const Case& case_;
  std::uint64_t seed_;
  const Tensors& supplied_;
  CaseInputs& inputs_;
  Sizes sizes_;
};

inline const std::vector<std::string> kListSwitches{"few_tensors",    "many_tensors", "long_list",
                                                    "tensor_per_row", "no_tensors",   "data_first",
                                                    "data_last",      "empty_first",  "empty_last"};
inline const OptionChoices kListAxis{"", "few_tensors", "many_tensors"};

/// Lists as long as the batches that multi-tensor kernels launch, and one longer. `rest` is an id
/// from its data on.
OptionChoices corners_at_each_batch(std::string_view rest);

}  // namespace kernelgate::verify
