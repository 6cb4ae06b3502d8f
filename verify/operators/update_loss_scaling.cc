#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> update_axes(DType dtype) {
  const std::string ceiling = dtype == DType::f64 ? "1.7e308" : "3.3e38";
  const std::string at_interval = "good_steps=3/bad_steps=1";
  return {{"incr_every_n_steps=4/decr_every_n_nan_or_inf=2/incr_ratio=1.7f/decr_ratio=0.3f"},
          {"found_infinite=0", "found_infinite=1"},
          {"", at_interval, at_interval + "/stop_update=true", at_interval + "/loss_scaling=1.5",
           at_interval + "/loss_scaling=" + ceiling, "good_steps=9/bad_steps=9",
           "good_steps=2147483647/bad_steps=2147483647"},
          kListAxis};
}

void make_update_inputs(InputMaker& make) {
  make.data_list("xs");
  make.scalar("found_infinite", DType::boolean, 0);
  make.scalar("loss_scaling", make.compute(), 1234.567);
  make.scalar("good_steps", DType::i32, 1);
  make.scalar("bad_steps", DType::i32, 0);
}

OptionChoices later_update_corners() {
  OptionChoices corners{
      "0/normal/no_tensors",
      "0/normal/no_tensors/found_infinite=1",
      "2/inf_last/empty_last/found_infinite=1",
      "2/inf_first/empty_first/found_infinite=1",
      "3x65537/nan_middle/few_tensors/found_infinite=1",
      "3x40/normal/incr_every_n_steps=1/good_steps=0/incr_ratio=2/loss_scaling=65536",
      ("3x40/normal/decr_every_n_nan_or_inf=1/found_infinite=1/decr_ratio=0.5/"
       "loss_scaling=0.25"),
      "3x40/normal/incr_every_n_steps=2000/good_steps=1999/loss_scaling=4294967296",
      "3x40/normal/incr_every_n_steps=2147483647/good_steps=16777216"};
  std::ranges::move(corners_at_each_batch("normal/found_infinite=1"), std::back_inserter(corners));
  return corners;
}

}  // namespace

void add_update_loss_scaling(Operators& operators) {
  operators.add(
      library_operator(update_loss_scaling_schema(), {.storage = 1},
                       {.dimensions = element_dimensions(),
                        .reference = reference::update_loss_scaling_reference(),
                        .cases = {.switches = kListSwitches,
                                  .axes = update_axes,
                                  .rare = {"long_list", "long_list/found_infinite=1"},
                                  .later_corners = later_update_corners(),
                                  .make_inputs = make_update_inputs,
                                  .multi_call_tests = {&training_steps_test()}},
                        .benchmark = {.probe = Probe::fill, .options = "found_infinite=1"}}));
}

}  // namespace kernelgate::verify
