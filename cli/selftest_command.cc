#include <fmt/format.h>

#include "cli/commands.h"
#include "reports/progress.h"
#include "reports/table.h"
#include "verify/selftest/specimen.h"
#include "verify/selftest/usual_test.h"
#include "verify/workers/interruption.h"

namespace kernelgate::cli {
namespace {

using reports::Reach;

/// What the gate and the usual test have made of a specimen so far.
struct Record {
  verify::Specimen specimen;
  Reach reaches = Reach::strict;
  bool fails_usual_test = false;
  /// The case that set `reaches`, and what caught it there.
  std::string id = {};
  std::string check = {};

  /// Whether nothing more of this task could change the record.
  bool is_settled(Task task) const {
    return task == Task::check ? reaches == Reach::none : fails_usual_test;
  }

  void add(const Job& job, const reports::Judgement& judgement) {
    if (job.task == Task::usual_test) {
      fails_usual_test = fails_usual_test || is_failure(judgement.verdict);
    } else if (const Reach here = judgement.reaches.value_or(Reach::none); here < reaches) {
      reaches = here;
      id = job.subject.id;
      const bool ran = judgement.verdict == reports::Verdict::fail;
      check = ran ? name_of(judgement.check) : name_of(judgement.verdict);
    }
  }

  bool is_as_it_should_be() const {
    return specimen.is_fault ? reaches == specimen.reaches : reaches >= specimen.reaches;
  }
};

std::vector<Job> plan(const Session& session) {
  std::vector<Job> jobs;
  for (const verify::CaseGroup& group : select_cases(session.registry(), session.selection())) {
    for (const verify::Case& description : group.cases) {
      jobs.push_back({Task::check, subject_of(description)});
    }
  }
  for (const Schema* schema : select_operators(session.registry(), session.selection())) {
    for (const verify::Case& description : verify::usual_cases(*schema)) {
      jobs.push_back({Task::usual_test, subject_of(description)});
    }
  }
  return jobs;
}

/// An operator's specimens enter each case together, and so share its reference.
std::vector<Record> examine(Session& session) {
  const auto operators = select_operators(session.registry(), session.selection());
  std::vector<Record> records;
  for (verify::Specimen& specimen : verify::specimens()) {
    if (std::ranges::count(operators, specimen.schema) != 0)
      records.push_back({std::move(specimen)});
  }
  const std::vector<Job> jobs = plan(session);
  reports::Progress progress(session.console().terminal, jobs.size());
  std::mutex mutex;
  const auto work = [&](std::size_t index, const Dispatcher::Submit& submit) {
    Job job = jobs[index];
    progress.step(job.subject.id);
    std::vector<Record*> entered;
    std::unique_lock lock(mutex);
    for (Record& record : records) {
      if (record.specimen.schema->name != job.subject.op || record.is_settled(job.task)) continue;
      entered.push_back(&record);
      // At `strict` the judgement says what caught it, and still gives the level that it reaches.
      job.entrants.push_back({record.specimen.backend->name(), record.reaches == Reach::strict
                                                                   ? verify::Level::strict
                                                                   : verify::Level::standard});
    }
    lock.unlock();
    const Reply reply = submit(job);
    lock.lock();
    for (std::size_t entrant = 0; entrant < entered.size(); ++entrant) {
      entered[entrant]->add(job, reply.judgements.at(entrant));
    }
  };
  const double any_number = std::numeric_limits<double>::infinity();
  if (!session.dispatcher().share(jobs.size(), any_number, work)) throw verify::Interrupted();
  return records;
}

/// Prints the faults or the sound ones, and returns their score.
std::string print_records(std::ostream& out, std::span<const Record> records, bool faults) {
  reports::Table table{
      {"operator", faults ? "planted fault" : "sound variant", "strict", "standard", "usual test"}};
  if (faults) table[0].emplace_back("by");
  std::array<int, 3> failed{};
  for (const Record& record : records) {
    const verify::Specimen& specimen = record.specimen;
    if (specimen.is_fault != faults) continue;
    auto& row =
        table.emplace_back(std::vector{std::string(specimen.schema->name), specimen.description});
    const std::array fails{record.reaches < Reach::strict, record.reaches < Reach::standard,
                           record.fails_usual_test};
    for (std::size_t test = 0; test < fails.size(); ++test) {
      failed[test] += fails[test] ? 1 : 0;
      row.emplace_back(fails[test] ? (faults ? "caught" : "fails")
                                   : (faults ? "missed" : "passes"));
    }
    if (!faults) continue;
    row.push_back(record.check);
    if (record.reaches == Reach::standard && !specimen.allowance.empty()) {
      row.back() += "; standard allows it: " + specimen.allowance;
    }
  }
  reports::print_table(out, table, table[0].size());
  out << '\n';
  return fmt::format("{} {}: {} {} at strict, {} at standard, {} by the usual test\n",
                     table.size() - 1, faults ? "planted faults" : "sound variants", failed[0],
                     faults ? "caught" : "failed", failed[1], failed[2]);
}

}  // namespace

ExitStatus selftest_command(Session& session) {
  const std::vector<Record> records = examine(session);
  std::ostream& out = session.console().out;
  const std::string faults = print_records(out, records, true);
  const std::string sound = print_records(out, records, false);
  out << faults << sound;
  ExitStatus status = kPassed;
  for (const Record& record : records) {
    if (record.is_as_it_should_be()) continue;
    status = kFailed;
    out << fmt::format("wrong: {}, {}, reaches {}{}\n", record.specimen.schema->name,
                       record.specimen.description, name_of(record.reaches),
                       record.id.empty() ? "" : ", on " + record.id);
  }
  return status;
}

}  // namespace kernelgate::cli
