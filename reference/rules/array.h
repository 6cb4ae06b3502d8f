#pragma once

#include "reference/rules/bounded.h"
#include "reference/rules/strided.h"
#include "reference/vectorised.h"

namespace kernelgate::reference {

/// Elements in a layout. Copies of a view share its memory.
template <class Value>
struct View {
  /// Dense and uninitialised.
  static View make(const Extents& extents) {
    const std::int64_t count = elements_in(extents);
    return {std::shared_ptr<Value[]>(new Value[count]), count, Layout::dense(extents)};
  }

  /// Whether a result of these extents can overwrite it.
  bool is_spare(const Extents& extents) const {
    return memory.use_count() == 1 && layout.extents == extents && layout.is_dense() &&
           layout.elements() == capacity;
  }

  /// The last axis.
  std::int64_t length() const { return layout.extents.back(); }
  std::int64_t stride() const { return layout.strides.back(); }
  Value& operator[](std::int64_t offset) const { return memory.get()[offset]; }

  std::shared_ptr<Value[]> memory;
  std::int64_t capacity = 0;
  Layout layout = {};
};

/// Evenly spaced elements.
template <class Value>
struct Strided {
  Value& operator[](std::int64_t index) const { return first[index * stride]; }

  Value* first;
  std::int64_t stride;
};

/// One row of an array.
template <class Value>
struct RowOf : Strided<Value> {
  std::int64_t length;
};

template <class Value>
RowOf<Value> row_of(const View<Value>& array, std::int64_t offset) {
  return {{array.memory.get() + offset, array.stride()}, array.length()};
}

/// Makes a result by visit(count, its next elements, each operand's as Strided), on any thread. The
/// operands broadcast to `extents`, and the result may overwrite one.
template <class Visit, class Value, class... Others>
View<Value> map_stretches(const Extents& extents, const Visit& visit, const View<Value>& first,
                          const Others&... others) {
  View<Value> result;
  for (const View<Value>* operand : {&first, &others...}) {
    if (operand->is_spare(extents))
      result = {operand->memory, operand->capacity, Layout::dense(extents)};
  }
  if (!result.memory) result = View<Value>::make(extents);
  const std::array data{first.memory.get(), others.memory.get()...};
  const auto visit_each = [&]<std::size_t... kEach>(const Stretch& stretch,
                                                    std::index_sequence<kEach...>) {
    visit(stretch.count, &result[stretch.offsets[0]],
          Strided<Value>{data[kEach] + stretch.offsets[kEach + 1], stretch.strides[kEach + 1]}...);
  };
  for_each_stretch(
      {result.layout, first.layout.expanded(extents), others.layout.expanded(extents)...}, 1,
      [&](const Stretch& stretch) {
        visit_each(stretch, std::make_index_sequence<data.size()>());
      });
  return result;
}

/// rule(element, …) for each element of the operands.
template <class Rule, class Real, class... Others>
Array<Real> map(const Extents& extents, const Rule& rule, const Array<Real>& first,
                const Others&... others) {
  const auto visit = [&rule](std::int64_t count, Bounded<Real>* out, auto... operands) {
    const auto all = [&] {
      for (std::int64_t index = 0; index < count; ++index) {
        out[index] = rule(operands[index]...);
      }
    };
    // Large cases run in double, where GCC would leave a rule's smallest steps as calls.
    if constexpr (std::is_same_v<Real, double>) return vectorised(all);
    all();
  };
  return map_stretches(extents, visit, first, others...);
}

template <class From, class To, class Convert = std::identity>
void copy_elements(const View<From>& from, const View<To>& to, const Convert& convert = {}) {
  for_each_stretch({from.layout, to.layout}, 1, [&](const Stretch& stretch) {
    for (std::int64_t index = 0; index < stretch.count; ++index) {
      to[stretch.at(1, index)] = convert(from[stretch.at(0, index)]);
    }
  });
}

/// A dense copy that nothing else shares.
template <class Value>
View<Value> copy_of(const View<Value>& array) {
  auto copy = View<Value>::make(array.layout.extents);
  copy_elements(array, copy);
  return copy;
}

template <class Value>
View<Value> reshaped(View<Value> array, const Extents& extents) {
  if (!array.layout.is_dense()) array = copy_of(array);
  array.layout = {extents, Layout::dense(extents).strides, array.layout.offset};
  return array;
}

}  // namespace kernelgate::reference
