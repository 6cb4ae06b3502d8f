#include "verify/input_maker.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> axes(DType dtype) {
  const std::string ceiling = dtype == DType::f64 ? "1.7e308" : "3.3e38";
  const std::string at_interval = "good_steps=3/bad_steps=1";
  return {{"incr_every_n_steps=4/decr_every_n_nan_or_inf=2/incr_ratio=1.7f/decr_ratio=0.3f"},
          {"found_infinite=0", "found_infinite=1"},
          {"", at_interval, at_interval + "/stop_update=true", at_interval + "/loss_scaling=1.5",
           at_interval + "/loss_scaling=" + ceiling, "good_steps=9/bad_steps=9",
           "good_steps=2147483647/bad_steps=2147483647"},
          kListAxis};
}

void make_inputs(InputMaker& make) {
  make.data_list("xs");
  make.scalar("found_infinite", DType::boolean, 0);
  make.scalar("loss_scaling", make.compute(), 1234.567);
  make.scalar("good_steps", DType::i32, 1);
  make.scalar("bad_steps", DType::i32, 0);
}

}  // namespace

Recipe update_loss_scaling_recipe() {
  return {
      .op = "update_loss_scaling",
      .switches = kListSwitches,
      .axes = axes,
      .rare = {"long_list", "long_list/found_infinite=1"},
      .make_inputs = make_inputs,
      .studies = {&training_steps_study()},
      .timed = {.traffic = {.storage = 1}, .probe = Probe::fill, .options = "found_infinite=1"}};
}

}  // namespace kernelgate::verify
