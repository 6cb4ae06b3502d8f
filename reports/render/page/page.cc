// The verdict, the heat map and the tables are in the HTML, and show where scripts are blocked.
// page.js draws the charts and lists the failures, from JSON in the page.
#include "reports/render/page/page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <kainjow/mustache.hpp>
#include <nlohmann/json.hpp>

#include "reports/model/provenance.h"
#include "reports/model/sensitivity.h"
#include "reports/model/summary.h"
#include "reports/render/findings.h"
#include "reports/render/page/assets.h"
#include "reports/render/page/heat_map.h"
#include "reports/render/page/model_map.h"
#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

using Json = nlohmann::json;

// Limits, in bytes of JSON, that keep the page under 10 MB. Escaping can make text in the HTML six
// times as long.
constexpr std::size_t kForFailures = 4'000'000;
constexpr std::size_t kForEachChart = 400'000;
constexpr std::size_t kForEachTable = 70'000;
constexpr std::size_t kForFindings = 60'000;
constexpr std::size_t kForDetails = 1000;

/// Escapes JSON for a script element, which `</script>` and `<!--` would disturb.
std::string script_text(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

/// {items, left_out}: describe(item) for as many as fit in `bytes`, and a count of the rest.
template <class Items, class Describe>
Json listing(const Items& items, std::size_t bytes, const Describe& describe) {
  Json shown = Json::array();
  std::size_t used = 0;
  for (const auto& item : items) {
    Json json = describe(item);
    used += script_text(json).size();
    if (used > bytes) break;
    shown.push_back(std::move(json));
  }
  const std::size_t left_out = items.size() - shown.size();
  return {{"items", std::move(shown)}, {"left_out", left_out > 0 ? Json(left_out) : Json(false)}};
}

Json table_view(const Table& table) {
  if (table.size() == 1) return false;
  Json view = listing(std::span(table).subspan(1), kForEachTable,
                      [](const auto& row) { return Json{{"cells", row}}; });
  view["head"] = table.front();
  return view;
}

std::string shade_of(double used) {
  constexpr double kShades = 5;
  return fmt::format("shade{:.0f}", std::fmin(std::floor(used * kShades), kShades - 1));
}

Json cell_view(const Cell& cell) {
  const double used = margin_used(cell.worst->judgement);
  Json view{{"text", share(used)},
            {"shade", shade_of(used)},
            {"title", fmt::format("{}; worst: {}", counted(cell.ran, "case"),
                                  shortened(cell.worst->subject.id, 100))},
            {"search", false}};
  if (cell.new_failures + cell.known_failures == 0) return view;
  const Subject& subject = cell.worst->subject;
  const bool is_new = cell.new_failures > 0;
  view["text"] = is_new ? fmt::format("{} failed", cell.new_failures)
                        : fmt::format("{} known", cell.known_failures);
  view["shade"] = is_new ? "failed" : "known";
  view["search"] =
      fmt::format("op:{} backend:{} dtype:{}", subject.op, subject.backend, subject.dtype);
  return view;
}

Json heat_view(const HeatMap& map) {
  if (map.cells.empty()) return false;
  return listing(map.columns, 4 * kForEachTable, [&](const auto& column) {
    const auto& [backend, dtypes] = column;
    Json rows = Json::array();
    for (const std::string_view op : map.operators) {
      Json cells = Json::array();
      bool has_any = false;
      for (const std::string_view dtype : dtypes) {
        const auto cell = map.cells.find({op, backend, dtype});
        has_any = has_any || cell != map.cells.end();
        cells.push_back(cell == map.cells.end() ? Json{{"shade", "empty"}}
                                                : cell_view(cell->second));
      }
      if (has_any) rows.push_back({{"op", op}, {"cells", std::move(cells)}});
    }
    return Json{{"backend", backend == "xpu" ? "xpu (emulated)" : backend},
                {"dtypes", dtypes},
                {"rows", std::move(rows)}};
  });
}

Json call_view(const AccuracyResult& call) {
  const Judgement& judgement = call.judgement;
  const double used = margin_used(judgement);
  std::string title = fmt::format("{}: {}", shortened(call.subject.id, 200), module_outcome(call));
  if (has_run(judgement.verdict) && used > 0) title += ", " + share(used) + " of its limit";
  if (const std::optional<double> error = sensitivity_of(judgement))
    title += "; an error of " + small_percent(*error) + " would have been caught";
  Json view{{"title", title}, {"shade", shade_of(used)}, {"search", false}, {"mark", ""}};
  if (is_failure(judgement.verdict)) {
    view.update({{"shade", call.known ? "known" : "failed"},
                 {"search", "id:" + call.subject.id},
                 {"mark", "✕"}});
  } else if (!has_run(judgement.verdict)) {
    const bool is_excluded = judgement.verdict == Verdict::unavailable;
    view.update({{"shade", is_excluded ? "excluded" : "known"}, {"mark", is_excluded ? "–" : "?"}});
  }
  return view;
}

Json model_row_view(const ModelMap& map, const ModelMap::Row& row) {
  Json cells = Json::array();
  std::optional<double> sensitivity;
  for (const std::int64_t layer : map.layers) {
    const auto cell = row.cells.find(layer);
    cells.push_back(cell == row.cells.end() ? Json{{"shade", "empty"}} : call_view(*cell->second));
    if (cell != row.cells.end())
      sensitivity = std::max(sensitivity, sensitivity_of(cell->second->judgement));
  }
  return {{"label", row.label},
          {"depth", row.depth},
          {"class", row.class_name},
          {"cells", std::move(cells)},
          {"sensitivity", sensitivity ? small_percent(*sensitivity) : ""}};
}

Json model_view(const Results& results) {
  const std::vector<ModelMap> maps = model_maps(results);
  if (maps.empty()) return false;
  return listing(maps, 2 * kForEachChart, [](const ModelMap& map) {
    Json rows = Json::array();
    for (const ModelMap::Row& row : map.rows) {
      rows.push_back(model_row_view(map, row));
    }
    return Json{{"heading", map.stack.empty() ? map.backend : map.stack},
                {"layers", map.stack.empty() ? Json::array({""}) : Json(map.layers)},
                {"rows", std::move(rows)}};
  });
}

Table worst_table(const HeatMap& map) {
  Table table{{"case", "backend", "verdict", "share used", "error", "replay"}};
  for (const auto& [key, cell] : map.cells) {
    const auto& [subject, level, judgement, replay, known] = *cell.worst;
    table.push_back({subject.id, subject.backend, std::string(name_of(judgement.verdict)),
                     share(margin_used(judgement)),
                     judgement.worst ? error_of(*judgement.worst) : "", replay});
  }
  return table;
}

/// The new ones first. Kernels take turns, so that a list that is cut short still has each.
Json failure_list(const Results& results) {
  std::vector<std::tuple<bool, int, const AccuracyResult*>> failures;
  std::map<std::array<std::string_view, 4>, int> turns;
  for (const AccuracyResult& result : results.accuracy) {
    if (!is_failure(result.judgement.verdict)) continue;
    const Subject& subject = result.subject;
    failures.emplace_back(
        result.known,
        turns[{subject.op, subject.backend, subject.dtype, name_of(result.judgement.verdict)}]++,
        &result);
  }
  std::ranges::sort(failures);
  return listing(failures, kForFailures, [](const auto& failure) {
    const AccuracyResult& result = *std::get<2>(failure);
    const auto& [subject, level, judgement, replay, known] = result;
    return Json{{"id", subject.id},
                {"op", subject.op},
                {"backend", subject.backend},
                {"dtype", subject.dtype},
                {"verdict", verdict_label(result)},
                {"details",
                 shortened(fmt::format("{}", fmt::join(details_of(judgement), "\n")), kForDetails)},
                {"replay", replay}};
  });
}

Json timing_list(const Results& results) {
  std::vector<const TimingResult*> on_hardware;
  for (const TimingResult& timing : results.timing) {
    if (!timing.emulated && !timing.disturbed) on_hardware.push_back(&timing);
  }
  return listing(on_hardware, kForEachChart, [&](const TimingResult* timing) {
    const Subject& subject = timing->subject;
    const double rate = timing->gigabytes_per_second();
    Json peers = Json::array();
    for (const Peer& peer : timing->peers) {
      peers.push_back({{"name", peer.name}, {"rate", rate / peer.ratio}});
    }
    return Json{{"op", subject.op},
                {"dtype", subject.dtype},
                {"shape", shape_of(subject)},
                {"where", subject.backend + " on " + to_string(results.origin_of(subject).machine)},
                {"backend", subject.backend},
                {"bytes", timing->bytes},
                {"rate", rate},
                {"roofline", rate / timing->roofline_fraction},
                {"peers", std::move(peers)}};
  });
}

Json comparison_list(const Results& results) {
  std::vector<const Comparison*> measured = by_urgency(results.comparisons);
  std::erase_if(measured, [](const Comparison* comparison) { return !comparison->time; });
  return listing(measured, kForEachChart, [](const Comparison* comparison) {
    const auto [ratio, low, high] = comparison->time.value_or(Estimate());
    const Subject& subject = comparison->subject;
    return Json{{"name", fmt::format("{} {} {}", subject.op, subject.dtype, shape_of(subject))},
                {"verdict", name_of(comparison->verdict)},
                {"ratio", ratio},
                {"low", low},
                {"high", high}};
  });
}

/// Those that step come first.
Json history_view(const std::vector<Trend>& trends) {
  std::vector<std::pair<bool, const Trend*>> ranked;
  ranked.reserve(trends.size());
  for (const Trend& trend : trends) {
    ranked.emplace_back(trend.steps.empty(), &trend);
  }
  std::ranges::sort(ranked);
  std::map<std::string_view, std::size_t> places;
  Json commits = Json::array();
  Json view = listing(ranked, 2 * kForEachChart, [&](const auto& entry) {
    const auto& [series, points, steps] = *entry.second;
    Json json{{"name", fmt::format("{} of {}, {}", name_of(series.metric), name_of(series),
                                   series.machine)},
              {"metric", name_of(series.metric)},
              {"steps", Json::array()}};
    for (const Point& point : points) {
      const auto [place, is_new] = places.try_emplace(point.commit, places.size());
      if (is_new) commits.push_back(shortened(point.commit, 20));
      json["commits"].push_back(place->second);
      json["values"].push_back(std::stod(fmt::format("{:.4g}", point.value)));
    }
    for (const Step& step : steps) {
      json["steps"].push_back(step.at);
    }
    return json;
  });
  view["commits"] = std::move(commits);
  return view;
}

Json data_for_script(const Results& results, const HeatMap& map, const std::vector<Trend>& trends) {
  const auto histogram_of = [](const auto& entry) {
    const auto& [op, backend, dtype] = entry.first;
    return Json{
        {"op", op}, {"backend", backend}, {"dtype", dtype}, {"counts", entry.second.histogram}};
  };
  return {{"bins", kUlpBins},
          {"histograms", listing(map.cells, kForEachChart, histogram_of)},
          {"timings", timing_list(results)},
          {"comparisons", comparison_list(results)},
          {"history", history_view(trends)},
          {"failures", failure_list(results)}};
}

kainjow::mustache::data to_mustache(const Json& json) {
  using Data = kainjow::mustache::data;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_primitive()) return json.is_string() ? json.get<std::string>() : json.dump();
  Data data(json.is_array() ? Data::type::list : Data::type::object);
  for (const auto& item : json.items()) {
    if (json.is_array()) {
      data.push_back(to_mustache(item.value()));
    } else {
      data.set(item.key(), to_mustache(item.value()));
    }
  }
  return data;
}

/// A rectangle for each cell that is not as expected.
Json error_map_view(const std::optional<ErrorMap>& map) {
  constexpr std::size_t kMostCells = 32;
  if (!map || map->rows.empty()) return false;
  const std::size_t height = std::min(map->rows.size(), kMostCells);
  const std::size_t width = std::min(map->rows.front().size(), kMostCells);
  std::map<char, std::string> paths;
  for (std::size_t row = 0; row < height; ++row) {
    const std::string_view cells = std::string_view(map->rows[row]).substr(0, width);
    for (std::size_t column = 0, end = 0; column < cells.size(); column = end) {
      end = std::min(cells.find_first_not_of(cells[column], column), cells.size());
      if (cells[column] == '0') continue;
      paths[cells[column]] += fmt::format("M{0} {1}H{2}v1H{0}z", column, row, end);
    }
  }
  Json layers = Json::array();
  for (const auto& [digit, path] : paths) {
    layers.push_back(
        {{"opacity", fmt::format("{:.1f}", (digit - '0' + 1) / 10.0)}, {"path", path}});
  }
  return {{"output", map->output}, {"width", width}, {"height", height}, {"layers", layers}};
}

Json finding_view(const Finding& finding) {
  return {{"weight", finding.fails_run ? "grave" : "mild"},
          {"title", shortened(finding.title, kForDetails)},
          {"details", shortened(fmt::format("{}", fmt::join(finding.details, "\n")), kForDetails)},
          {"error_map", error_map_view(finding.error_map)},
          {"replay", finding.replay.empty() ? Json(false) : Json(finding.replay)}};
}

}  // namespace

std::string html_page(const Results& results, const std::vector<Trend>& trends) {
  const HeatMap map(results);
  const RunStatus status = status_of(results);
  const std::vector<Finding> findings = findings_of(results);
  const Json data = data_for_script(results, map, trends);
  const Json view{
      {"verdict", title_of(status)},
      {"standing", is_pass(status) ? "passed" : "not-passed"},
      {"tallies", tallies(results)},
      {"findings", findings.empty() ? Json(false) : listing(findings, kForFindings, finding_view)},
      {"model", model_view(results)},
      {"heat", heat_view(map)},
      {"worst", table_view(worst_table(map))},
      {"sensitivity", table_view(sensitivity_table(results))},
      {"hardware", table_view(hardware_table(results))},
      {"emulated", table_view(emulated_table(results))},
      {"comparisons", table_view(comparison_table(results))},
      {"has_history", !trends.empty()},
      {"steps", table_view(step_table(trends))},
      {"has_failures", !data["failures"]["items"].empty()},
      {"origins", table_view(origin_table(results))},
      {"data", script_text(data)},
      {"style", assets::kStyle},
      {"script", assets::kScript},
      {"chart_js", assets::kChartJs},
      {"chart_js_licence", assets::kChartJsLicence},
      {"table", assets::kTable}};
  kainjow::mustache::mustache page(assets::kTemplate);
  std::string html = page.render(to_mustache(view));
  if (!page.is_valid()) throw std::logic_error(page.error_message());
  return html;
}

}  // namespace kernelgate::reports
