#include "verify/runner.h"

#include <utility>

#include "kernelgate/error.h"
#include "verify/judge.h"
#include "verify/staged_call.h"

namespace kernelgate::verify {

Contender contender(std::shared_ptr<const Backend> backend, std::optional<Level> level) {
  const Level claimed = backend->traits().strict ? Level::strict : Level::standard;
  return {std::move(backend), level.value_or(claimed)};
}

std::vector<reports::Judgement> run_and_judge(const Problem& problem,
                                              std::span<const Contender> contenders, int threads) {
  using reports::Verdict;
  std::vector<reports::Judgement> judgements(contenders.size());
  std::vector<Answer> answers;
  std::vector<std::size_t> answered_by;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const auto& [backend, level] = contenders[index];
    if (std::string reason = backend->unavailable_reason(); !reason.empty()) {
      judgements[index] = {.verdict = Verdict::unavailable, .message = std::move(reason)};
      continue;
    }
    try {
      // After a fault a GPU refuses even to allocate, and that must not lose the run's results.
      StagedCall staged(problem, backend, threads);
      staged.run();
      answers.push_back({staged.outputs(), level});
      answered_by.push_back(index);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const UnsupportedError& error) {
      judgements[index] = {.verdict = Verdict::unsupported, .message = error.what()};
    } catch (const std::exception& error) {
      judgements[index] = {.verdict = Verdict::crash, .message = error.what()};
    }
  }
  std::vector<reports::Judgement> judged = judge(problem, answers);
  for (std::size_t answer = 0; answer < answers.size(); ++answer) {
    judgements[answered_by[answer]] = std::move(judged[answer]);
  }
  return judgements;
}

}  // namespace kernelgate::verify
