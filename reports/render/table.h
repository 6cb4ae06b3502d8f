#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "reports/model/results.h"

namespace kernelgate::reports {

using Table = std::vector<std::vector<std::string>>;

/// A share of a limit, in few characters however large it is.
std::string share(double value);

/// `85%`.
std::string percent(double fraction);
/// `0.0012%`, with two significant digits however small it is.
std::string small_percent(double fraction);
/// `1 case`, `2 cases`.
std::string counted(std::size_t count, std::string_view noun);
/// At most `bytes` of it, and then an ellipsis. No character is cut in two.
std::string shortened(std::string_view text, std::size_t bytes);
/// `12.5 us`.
std::string duration(double seconds);
/// `0.981 to 1.020`.
std::string interval(const Estimate& estimate);
/// `it takes 1.100 times as long (1.080 to 1.120)`.
std::string slowdown(const Estimate& time);
/// `2.10x eigen (standard)`, for each.
std::string peers_of(const TimingResult& timing);
/// `512x1024`.
std::string shape_of(const Subject& subject);

/// Prints aligned columns: the first `text_columns` to the left, and the rest to the right.
void print_table(std::ostream& out, const Table& table, std::size_t text_columns);

}  // namespace kernelgate::reports
