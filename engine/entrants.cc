#include "engine/entrants.h"

namespace kernelgate::engine {

Reply Entrants::enter(Job job, const Dispatcher::Submit& submit) {
  std::vector<std::size_t> entered;
  for (std::size_t index = 0; index < names_.size(); ++index) {
    if (has_left_[index]) continue;
    entered.push_back(index);
    job.backends.push_back(names_[index]);
    if (has_stepped_down_[index]) job.backends.back().level = verify::Level::standard;
  }
  Reply reply = entered.empty() ? Reply() : submit(std::move(job));
  if (!reply.refusal.empty()) return reply;

  std::vector<reports::Judgement> all(names_.size(), {.verdict = reports::Verdict::unavailable});
  for (std::size_t place = 0; place < entered.size(); ++place) {
    const std::size_t index = entered[place];
    all[index] = std::move(reply.judgements.at(place));
    if (on_failure_ == OnFailure::stay || !is_failure(all[index].verdict)) continue;
    if (on_failure_ == OnFailure::step_down &&
        all[index].reaches == reports::LevelReached::standard) {
      has_stepped_down_[index] = true;
    } else {
      has_left_[index] = true;
    }
  }
  reply.judgements = std::move(all);
  return reply;
}

}  // namespace kernelgate::engine
