// The tables that the terminal, the Markdown summary and the page share. Each starts with its head,
// and may have nothing else.
#pragma once

#include "reports/render/table.h"

namespace kernelgate::reports {

/// For each operator and backend, the count of each verdict and the limit used in each type.
Table accuracy_table(const Results& results);
/// The level that each outside kernel reaches.
Table level_table(const Results& results);
/// For each kernel and type, the smallest relative error that would have failed.
Table sensitivity_table(const Results& results);

/// A model as a tree, with a row for each kind of module.
Table model_table(const Results& results);
/// Its verdict, in the words of that table.
std::string_view module_outcome(const AccuracyResult& result);

Table hardware_table(const Results& results);
Table emulated_table(const Results& results);
Table call_cost_table(const Results& results);

/// The slower cases first, then the inconclusive and the faster ones.
std::vector<const Comparison*> by_urgency(const std::vector<Comparison>& comparisons);
/// Lists the comparisons in the order of by_urgency().
Table comparison_table(const Results& results);

Table origin_table(const Results& results);

}  // namespace kernelgate::reports
