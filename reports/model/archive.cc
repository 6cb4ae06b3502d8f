#include "reports/model/archive.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <istream>
#include <nlohmann/json.hpp>
#include <set>

namespace kernelgate::reports {
namespace {

class Writer final : public Archive {
 public:
  /// People read these files, so keys keep their order.
  using Json = nlohmann::ordered_json;

  explicit Writer(const Description& description) { description(*this); }
  const Json& document() const { return document_; }

  bool has(std::string_view /*key*/, bool is_written) override { return is_written; }
  void expect(std::string_view /*key*/, bool /*holds*/, std::string_view /*expected*/) override {}
  bool is_reading() const override { return false; }

 private:
  Json& here() { return *path_.back(); }

  void enter(std::string_view key) override { path_.push_back(&here()[std::string(key)]); }
  void enter(std::size_t index) override { path_.push_back(&here()[index]); }
  void leave() override { path_.pop_back(); }

  void flag(bool& value) override { here() = value; }
  std::uint64_t whole(std::uint64_t value, std::uint64_t /*most*/) override {
    here() = value;
    return value;
  }
  void number(double& value) override {
    // JSON has no spelling for the others as numbers.
    here() = std::isfinite(value) ? Json(value)
                                  : Json(std::isnan(value) ? "nan" : (value > 0 ? "inf" : "-inf"));
  }
  void text(std::string& value) override { here() = value; }
  std::size_t choice(std::size_t index, std::span<const std::string_view> names) override {
    here() = names[index];
    return index;
  }
  std::size_t list_size(std::size_t size) override {
    here() = Json::array();
    return size;
  }
  std::vector<std::string> keys(std::vector<std::string> names) override {
    here() = Json::object();
    return names;
  }

  Json document_;
  std::vector<Json*> path_{&document_};
};

class Reader final : public Archive {
 public:
  using Json = nlohmann::json;

  Reader(const Json& document, const Description& description, UnknownKeys unknown_keys)
      : unknown_keys_(unknown_keys), path_{{&document}} {
    // Editors find a file's JSON Schema by this key.
    know("$schema");
    description(*this);
    require_known_keys();
  }

  bool has(std::string_view key, bool /*is_written*/) override {
    know(key);
    const auto found = here().find(key);
    return found != here().end() && !found->is_null();
  }
  void expect(std::string_view key, bool holds, std::string_view expected) override {
    if (!holds) at(key, [&] { refuse(expected); });
  }
  bool is_reading() const override { return true; }

 private:
  struct Step {
    const Json* value;
    /// How it was reached: by a key or, without one, by an index.
    std::string_view key = {};
    std::size_t index = 0;
    /// Those of its keys that the description has asked for.
    std::set<std::string> known = {};
  };

  const Json& here() const { return *path_.back().value; }

  std::string place() const {
    std::string text;
    for (const auto& [value, key, index, known] : std::span(path_).subspan(1)) {
      text += key.empty() ? fmt::format("[{}]", index)
                          : fmt::format("{}{}", text.empty() ? "" : ".", key);
    }
    return text;
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw std::runtime_error(here().is_null() ? fmt::format("{} is missing", place())
                                              : fmt::format("{} is not {}", place(), expected));
  }

  void know(std::string_view key) {
    if (unknown_keys_ == UnknownKeys::refused) path_.back().known.emplace(key);
  }

  void require_known_keys() const {
    if (unknown_keys_ == UnknownKeys::ignored || !here().is_object()) return;
    const std::set<std::string>& known = path_.back().known;
    for (auto item = here().begin(); item != here().end(); ++item) {
      if (known.contains(item.key())) continue;
      throw std::runtime_error(fmt::format("{} has the unknown key '{}'; its keys may be {}",
                                           path_.size() == 1 ? "it" : place(), item.key(),
                                           fmt::join(known, ", ")));
    }
  }

  void enter(std::string_view key) override {
    static const Json absent;
    if (!here().is_object()) refuse("an object");
    know(key);
    const auto found = here().find(key);
    path_.push_back({found == here().end() ? &absent : &*found, key});
  }
  void enter(std::size_t index) override { path_.push_back({&here()[index], {}, index}); }
  void leave() override {
    require_known_keys();
    path_.pop_back();
  }

  void flag(bool& value) override {
    if (!here().is_boolean()) refuse("true or false");
    value = here().get<bool>();
  }
  std::uint64_t whole(std::uint64_t /*value*/, std::uint64_t most) override {
    if (!here().is_number_unsigned() || here().get<std::uint64_t>() > most) {
      refuse(fmt::format("a whole number from 0 to {}", most));
    }
    return here().get<std::uint64_t>();
  }
  void number(double& value) override {
    if (here().is_number()) {
      value = here().get<double>();
      return;
    }
    if (here() != "inf" && here() != "-inf" && here() != "nan") refuse("a number");
    value = std::stod(here().get<std::string>());
  }
  void text(std::string& value) override {
    if (!here().is_string()) refuse("text");
    value = here().get<std::string>();
  }
  std::size_t choice(std::size_t /*index*/, std::span<const std::string_view> names) override {
    std::string name;
    text(name);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse(fmt::format("one of {}", fmt::join(names, ", ")));
    return found - names.begin();
  }
  std::size_t list_size(std::size_t /*size*/) override {
    if (!here().is_array()) refuse("a list");
    return here().size();
  }
  std::vector<std::string> keys(std::vector<std::string> names) override {
    if (!here().is_object()) refuse("an object");
    names.clear();
    for (auto item = here().begin(); item != here().end(); ++item) {
      names.push_back(item.key());
    }
    return names;
  }

  UnknownKeys unknown_keys_;
  std::vector<Step> path_;
};

}  // namespace

std::string write_json(const Description& description) {
  return Writer(description).document().dump(1, ' ', false, Writer::Json::error_handler_t::replace);
}

void read_json(std::istream& stream, std::string_view what, const Description& description,
               UnknownKeys unknown_keys) {
  try {
    const Reader reader(Reader::Json::parse(stream), description, unknown_keys);
  } catch (const Reader::Json::parse_error& error) {
    throw std::runtime_error(
        stream.eof() ? fmt::format("the file is cut off after {} bytes", error.byte - 1)
                     : fmt::format("it is not {}: byte {} is not JSON in UTF-8", what, error.byte));
  }
}

std::string write_cbor(const Description& description) {
  std::string bytes;
  Writer::Json::to_cbor(Writer(description).document(), bytes);
  return bytes;
}

void read_cbor(const std::string& bytes, const Description& description) {
  const Reader reader(Reader::Json::from_cbor(bytes), description, UnknownKeys::ignored);
}

}  // namespace kernelgate::reports
