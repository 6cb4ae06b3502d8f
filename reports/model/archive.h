// One description of a record serves to write it and to read it, in a result file or in a worker's
// message. A record has a function `describe(Archive&, Record&)` that lists its keys. It takes the
// members by a structured binding, so a member that it leaves out does not compile.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::reports {

/// A place in a tree of values that is being written or read. Reading throws std::runtime_error,
/// which names the place.
class Archive {
 public:
  virtual ~Archive() = default;

  template <class Value>
  void required(std::string_view key, Value& value) {
    at(key, [&] { transfer(value); });
  }

  /// A key that is written if `is_written`, and whose absence leaves the value as it is.
  template <class Value>
  void optional(std::string_view key, Value& value, bool is_written = true) {
    if (has(key, is_written)) required(key, value);
  }
  template <class Value>
  void optional(std::string_view key, std::optional<Value>& value) {
    if (has(key, value.has_value())) required(key, value ? *value : value.emplace());
  }

  /// The same, but null is written in place of nothing.
  template <class Value>
  void nullable(std::string_view key, Value& value, bool is_written) {
    if (!is_written && !is_reading()) at(key, [] {});
    optional(key, value, is_written);
  }

  /// For a record that is one value, and has no keys.
  template <class Value>
  void value(Value& member) {
    transfer(member);
  }

  /// Calls `visit` at the key's value.
  template <class Visit>
  void at(std::string_view key, const Visit& visit) {
    enter(key);
    visit();
    leave();
  }

  /// When writing, `is_written`. When reading, whether the key is there and is not null.
  virtual bool has(std::string_view key, bool is_written) = 0;
  /// When reading, refuses the key's value unless `holds`: `seconds is not a positive number`.
  virtual void expect(std::string_view key, bool holds, std::string_view expected) = 0;
  virtual bool is_reading() const = 0;

 protected:
  virtual void enter(std::string_view key) = 0;
  virtual void enter(std::size_t index) = 0;
  virtual void leave() = 0;

  // A writer stores the value that these are given. A reader replaces or returns what it reads.
  virtual void flag(bool& value) = 0;
  virtual std::uint64_t whole(std::uint64_t value, std::uint64_t most) = 0;
  virtual void number(double& value) = 0;
  virtual void text(std::string& value) = 0;
  virtual std::size_t choice(std::size_t index, std::span<const std::string_view> names) = 0;
  virtual std::size_t list_size(std::size_t size) = 0;
  virtual std::vector<std::string> keys(std::vector<std::string> names) = 0;

 private:
  void transfer(bool& value) { flag(value); }
  void transfer(double& value) { number(value); }
  void transfer(std::string& value) { text(value); }

  /// An enumeration goes by its name if it has names_of(), and an integer is never negative.
  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(whole(value, std::numeric_limits<Value>::max()));
    } else if constexpr (requires { names_of(value); }) {
      value = static_cast<Value>(choice(static_cast<std::size_t>(value), names_of(value)));
    } else if constexpr (std::is_enum_v<Value> && !requires { describe(*this, value); }) {
      value = static_cast<Value>(whole(static_cast<std::uint8_t>(value), UINT8_MAX));
    } else {
      describe(*this, value);
    }
  }

  template <class Item>
  void transfer(std::vector<Item>& items) {
    items.resize(list_size(items.size()));
    for (std::size_t index = 0; index < items.size(); ++index) {
      enter(index);
      transfer(items[index]);
      leave();
    }
  }

  template <class Item>
  void transfer(std::map<std::string, Item>& items) {
    std::vector<std::string> names(items.size());
    std::ranges::transform(items, names.begin(), [](const auto& item) { return item.first; });
    for (const std::string& name : keys(std::move(names))) {
      required(name, items[name]);
    }
  }

  template <class First, class Second>
  void transfer(std::pair<First, Second>& pair) {
    required("first", pair.first);
    required("second", pair.second);
  }
};

using Description = std::function<void(Archive&)>;

/// Indented JSON, in which bytes that are not UTF-8 are replaced.
std::string write_json(const Description& description);
/// In a file that people edit, a key that nothing reads is a misspelling. In one that programs
/// write, it is an addition.
enum class UnknownKeys : std::uint8_t { ignored, refused };
/// `what` is the kind of file, for a message: `a result file`.
void read_json(std::istream& stream, std::string_view what, const Description& description,
               UnknownKeys unknown_keys = UnknownKeys::ignored);

/// CBOR, which unlike JSON holds a path that is not UTF-8.
std::string write_cbor(const Description& description);
void read_cbor(const std::string& bytes, const Description& description);

}  // namespace kernelgate::reports
