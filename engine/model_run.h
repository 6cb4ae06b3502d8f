#pragma once

#include "engine/session.h"
#include "reports/render/progress.h"
#include "verify/files/case_file.h"

namespace kernelgate::engine {

/// A run whose cases are the calls of a model's modules. Its caller has recorded their tensors and
/// traced their graphs, and hands them over one at a time, since all would not fit in memory.
class ModelRun {
 public:
  /// Its arguments must outlive it. Throws Error for a baseline that cannot be read.
  ModelRun(const Options& options, const RunEnvironment& environment, std::string backend,
           std::size_t calls);

  /// Call it as the work on each call starts.
  void show_progress(std::string_view label) { progress_.step(label); }

  /// Judges a call's outputs, and saves the call if they fail. The outputs in `negligible` are tiny
  /// beside the others. Throws Error if the case needs too much memory.
  reports::Judgement judge(const reports::Subject& subject, const verify::CaseFile& call,
                           std::span<const std::string> negligible);

  void add(reports::Subject subject, reports::Judgement judgement, std::string replay);

  reports::Results finish();

 private:
  void save(const reports::Subject& subject, const verify::CaseFile& call);

  Session session_;
  std::string backend_;
  verify::Level level_;
  reports::Results baseline_;
  reports::Progress progress_;
  /// By case id.
  std::map<std::string, std::string> saved_files_;
};

}  // namespace kernelgate::engine
