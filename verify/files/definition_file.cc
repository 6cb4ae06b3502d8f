#include "verify/files/definition_file.h"

#include <fmt/format.h>

#include <sstream>

#include "reports/model/archive.h"
#include "reports/model/atomic_file.h"
#include "text/hash.h"
#include "verify/files/binary_file.h"
#include "verify/files/definition_records.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

constexpr std::uint64_t kMostFileBytes = std::uint64_t{256} << 20;

template <class Record>
Record parse_record(const std::string& json) {
  Record record;
  std::istringstream stream(json);
  try {
    reports::read_json(
        stream, "a definition", [&record](reports::Archive& archive) { describe(archive, record); },
        reports::UnknownKeys::refused);
  } catch (const std::runtime_error& error) {
    throw Error(error.what());
  }
  return record;
}

void require_small_file(std::uint64_t bytes) {
  if (bytes <= kMostFileBytes) return;
  throw Error(fmt::format("a definition of {} bytes is over the limit of {} MiB", bytes,
                          kMostFileBytes >> 20));
}

void trace_sweeps(const Operator& op, DType dtype) {
  for (const Case& description : sweep(op, dtype, {Profile::full}).cases) {
    const CaseInputs outline = placeholder_inputs(description);
    op.definition->plan(outline.call(),
                        op.dimensions->sizes_for(description.shape, outline.call()));
  }
}

}  // namespace

std::string json_of(DefinitionRecord record) {
  return reports::write_json([&record](reports::Archive& archive) { describe(archive, record); });
}

DefinitionRecord parse_definition(const std::string& json) {
  return parse_record<DefinitionRecord>(json);
}

Trace parse_trace(const std::string& json) {
  return parse_record<Trace>(json);
}

Operator read_definition_file(const std::filesystem::path& path) {
  return about_file(path, [&] {
    BinaryFile file(path);
    require_small_file(file.size());
    DefinitionRecord record = parse_definition(file.read(0, file.size(), "its contents"));
    if (record.signature.is_drawn) throw Error("only Python can draw its inputs");
    return defined_operator(std::make_shared<Definition>(std::move(record)));
  });
}

void write_definition_file(const Operator& op, std::span<const DType> dtypes,
                           const std::filesystem::path& path) {
  reports::require_writable(path);
  for (const DType dtype : dtypes) {
    trace_sweeps(op, dtype);
  }
  DefinitionRecord record = op.definition->record();
  record.signature.dtypes.assign(dtypes.begin(), dtypes.end());
  std::erase_if(record.traces, [&](const Trace& trace) {
    return std::ranges::count(dtypes, trace.variant.dtype) == 0;
  });
  const std::string json = json_of(std::move(record)) + "\n";
  require_small_file(json.size());
  reports::write_atomically(path, json);
}

std::string digest_of(const DefinitionRecord& record, const Trace& trace) {
  // A table's name is a digest of its contents.
  DefinitionRecord essence{record.signature, record.allow, {}, {{trace.variant, {}, trace.graph}}};
  essence.signature.dtypes.clear();
  // To sweep other values changes no case that stays.
  essence.signature.attributes.clear();
  essence.signature.invariant.clear();
  for (Dimension& dimension : essence.signature.dimensions) {
    dimension = {dimension.name};
  }
  for (Argument& input : essence.signature.inputs) {
    input.varied.reset();
    input.role = Role::none;
  }
  for (reference::Node& node : essence.traces[0].graph.nodes) {
    node.origin.clear();
  }
  return fmt::format("{:016x}", stable_hash(json_of(std::move(essence))));
}

}  // namespace kernelgate::verify
