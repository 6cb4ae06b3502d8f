// Made-up results, for the tests of what is done with results.
#pragma once

#include "reports/model/results.h"
#include "tests/support/program.h"

namespace kernelgate::testing {

/// An empty run on one fixed machine.
reports::Results a_run();

/// Of `scale/f32/<number>/normal` on `cpu`.
reports::Subject a_subject(int number);
reports::AccuracyResult a_result(int number, reports::Verdict verdict = reports::Verdict::pass,
                                 double limit_used = 0.1);
/// With a hundred samples within 1% of `seconds`.
reports::TimingResult a_timing(int number, double seconds = 1e-3, double roofline_fraction = 0.8);

/// Writes a result file, and returns its path.
std::string save(const ScratchFolder& folder, const std::string& name,
                 const reports::Results& results);

/// The path of a file in tests/stored.
std::string stored(const std::string& name);

}  // namespace kernelgate::testing
