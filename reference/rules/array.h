#pragma once

#include "reference/rules/bounded.h"
#include "reference/rules/strided.h"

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

/// Large cases run in double, where GCC would leave a rule's smallest steps as calls.
template <class Work>
[[gnu::flatten]] void with_all_inlined(const Work& work) {
  work();
}

/// rule(element, …) for each element of the operands, which broadcast to `extents`.
template <class Rule, class Real, class... Others>
Array<Real> map(const Extents& extents, const Rule& rule, const Array<Real>& first,
                const Others&... others) {
  Array<Real> result;
  for (const Array<Real>* operand : {&first, &others...}) {
    if (operand->is_spare(extents))
      result = {operand->memory, operand->capacity, Layout::dense(extents)};
  }
  if (!result.memory) result = Array<Real>::make(extents);
  const std::array data{first.memory.get(), others.memory.get()...};
  const auto visit = [&]<std::size_t... kEach>(const Stretch& stretch,
                                               std::index_sequence<kEach...>) {
    Bounded<Real>* out = &result[stretch.offsets[0]];
    for (std::int64_t index = 0; index < stretch.count; ++index) {
      out[index] = rule(data[kEach][stretch.at(kEach + 1, index)]...);
    }
  };
  for_each_stretch(
      {result.layout, first.layout.expanded(extents), others.layout.expanded(extents)...}, 1,
      [&](const Stretch& stretch) {
        const auto all = [&] { visit(stretch, std::make_index_sequence<data.size()>()); };
        if constexpr (std::is_same_v<Real, double>) return with_all_inlined(all);
        all();
      });
  return result;
}

template <class Value>
void copy_elements(const View<Value>& from, const View<Value>& to) {
  for_each_stretch({from.layout, to.layout}, 1, [&](const Stretch& stretch) {
    for (std::int64_t index = 0; index < stretch.count; ++index) {
      to[stretch.at(1, index)] = from[stretch.at(0, index)];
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
