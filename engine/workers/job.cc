#include "engine/workers/job.h"

#include "kernelgate/error.h"
#include "reports/model/records.h"
#include "verify/files/definition_records.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate {

using reports::Archive;

namespace bench {

void describe(Archive& archive, StoppingRule& rule) {
  auto& [width, risk] = rule;
  archive.required("width", width);
  archive.required("risk", risk);
}

}  // namespace bench

namespace verify {

void describe(Archive& archive, PluginInfo& info) {
  auto& [name, path, target, kernels] = info;
  archive.required("name", name);
  archive.required("path", path);
  archive.required("target", target);
  archive.required("kernels", kernels);
}

}  // namespace verify

namespace engine {

void describe(Archive& archive, BackendName& tested) {
  auto& [backend, level] = tested;
  archive.required("backend", backend);
  archive.required("level", level);
}

void describe(Archive& archive, Job& job) {
  auto& [task, on, backends, path, rule, setup] = job;
  auto& [subject, operations] = on;
  archive.required("task", task);
  archive.required("subject", subject);
  archive.required("operations", operations);
  archive.required("backends", backends);
  archive.required("path", path);
  archive.required("rule", rule);
  archive.required("setup", setup);
}

void describe(Archive& archive, Reply& reply) {
  auto& [judgements, refusal, notes, timing, ratio, plugins, seen] = reply;
  archive.required("judgements", judgements);
  archive.required("refusal", refusal);
  archive.required("notes", notes);
  archive.optional("timing", timing);
  archive.optional("ratio", ratio);
  archive.required("plugins", plugins);
  archive.required("seen", seen);
}

namespace {

reports::Subject subject_of(std::string id, const verify::CaseInputs& inputs, DType dtype,
                            const Shape& shape) {
  const verify::Operator& op = *inputs.op;
  reports::Subject subject{.id = std::move(id),
                           .op = std::string(op.name()),
                           .dtype = std::string(name_of(dtype)),
                           .shape = {shape.extents().begin(), shape.extents().end()}};
  if (!op.definition) return subject;
  for (const reference::Allow allow : op.definition->record().allow) {
    subject.allow.emplace_back(reports::name_of(allow));
  }
  try {
    subject.definition =
        op.definition->digest(inputs.call(), op.dimensions->sizes_for(shape, inputs.call()));
  } catch (const ArgumentError&) {
    return subject;  // The case is refused in its turn.
  }
  return subject;
}

template <class Record>
Record decode(const std::string& bytes) {
  Record record;
  reports::read_cbor(bytes, [&record](Archive& archive) { describe(archive, record); });
  return record;
}

}  // namespace

JobCase job_case(const verify::Case& description) {
  reports::Subject subject = subject_of(description.id(), placeholder_inputs(description),
                                        description.dtype, description.shape);
  subject.edition = description.edition;
  subject.is_seeded = description.is_seeded;
  return {std::move(subject), cost_of(description).operations};
}

JobCase job_case(const std::string& path, const verify::CaseInputs& inputs) {
  reports::Subject subject = subject_of(std::string(reports::kFilePrefix) + path, inputs,
                                        inputs.call().dtype(), inputs.shape());
  subject.file = path;
  return {std::move(subject), inputs.cost().operations};
}

std::vector<BackendName> names_of(std::span<const verify::BackendUnderTest> backends) {
  std::vector<BackendName> names;
  for (const auto& [backend, level] : backends) {
    names.push_back({backend->name(), level});
  }
  return names;
}

std::string encode(Job job) {
  return reports::write_cbor([&job](Archive& archive) { describe(archive, job); });
}

std::string encode(Reply reply) {
  return reports::write_cbor([&reply](Archive& archive) { describe(archive, reply); });
}

Job decode_job(const std::string& bytes) {
  return decode<Job>(bytes);
}

Reply decode_reply(const std::string& bytes) {
  return decode<Reply>(bytes);
}

}  // namespace engine
}  // namespace kernelgate
