// docs/files.md describes the format, and docs/definition.schema.json checks it.
#pragma once

#include <filesystem>

#include "verify/model/definition.h"

namespace kernelgate::verify {

/// Throws Error, which names the file.
Operator read_definition_file(const std::filesystem::path& path);

/// First traces all that the sweeps in these types need.
void write_definition_file(const Operator& op, std::span<const DType> dtypes,
                           const std::filesystem::path& path);

// The parts of a file, as a tracer gives them. Each throws Error.
DefinitionRecord parse_definition(const std::string& json);
Trace parse_trace(const std::string& json);
std::string json_of(DefinitionRecord record);

/// Of the signature, `allow`, and one graph without the names of its steps.
std::string digest_of(const DefinitionRecord& record, const Trace& trace);

}  // namespace kernelgate::verify
