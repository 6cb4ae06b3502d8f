// Two passes over each row, the second from the cache. The first takes two rows together, for their
// means of q and q·h and for the column sums, and asks for the next rows' x. The second writes dx,
// and asks for their dy. Long rows take the same two passes a stripe at a time.
//
// A `Gradients` has kSums column sums, the first two being dscale and dbias. If it is_wanted(), its
// write(first, count, bracket, s, sums, ahead) gets bracket(at), which is dx before its factor s,
// for `count` elements from `first` on. It adds the terms of any third column sum to `sums`.
// With a single column sum the gradient is rms_norm's, which has no mean and no bias.
#if defined(KERNELGATE_CPU_LAYER_NORM_GRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_LAYER_NORM_GRAD_INL_H
#undef KERNELGATE_CPU_LAYER_NORM_GRAD_INL_H
#else
#define KERNELGATE_CPU_LAYER_NORM_GRAD_INL_H
#endif

#include "kernels/cpu/batches-inl.h"
#include "kernels/cpu/columns-inl.h"
#include "kernels/ops/norm_gradient.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// Null if the call leaves it out.
template <class T>
Output<T> gradient_output(const Context& context, const Call& call, std::string_view name) {
  if (!call.has_output(name)) return {};
  return output_to<T>(context, call.output(name), call.input("dy").data());
}

/// The Gradients of a plain norm.
template <class T, std::int64_t kColumnSums, class C = Compute<T>>
struct InputGradient {
  static constexpr std::int64_t kSums = kColumnSums;

  Output<T> dx;

  bool is_wanted() const { return dx.data != nullptr; }

  template <class Bracket>
  HWY_INLINE void write(std::int64_t first, std::int64_t count, const Bracket& bracket, Vector<C> s,
                        C* /*sums*/, std::int64_t /*ahead*/) const {
    generate(dx + first, {0, count}, [&](auto at) HWY_ATTR { return bracket(at) * s; });
  }
};

/// What the passes know of the rows of one group. h = (x − mean)·inverse_deviation.
template <class C>
struct Group {
  Interval rows;
  C mean[kRowsPerGroup];
  C inverse_deviation[kRowsPerGroup];
  /// The sums of q and of q·h.
  Pair<Wide<C>> sums[kRowsPerGroup];
};

/// One thread's column sums over the rows of a group, in C.
template <class C>
struct GroupSums {
  /// Of dy·h and of dy.
  Pair<Vector<C>>* affine;
  Vector<C>* third;
  std::int64_t vectors;

  /// Each moves its sums to wide totals. Those of dy follow those of dy·h.
  void close_affine(WideVector<C>* totals, bool has_bias) const {
    for (std::int64_t index = 0; index < vectors; ++index) {
      close(affine[index].first, totals[index]);
      if (has_bias) close(affine[index].second, totals[vectors + index]);
    }
  }
  void close_third(WideVector<C>* totals) const {
    for (std::int64_t index = 0; index < vectors; ++index) {
      close(third[index], totals[index]);
    }
  }

  /// Not std::exchange: GCC would copy through the stack in small pieces, and stall reading them.
  static HWY_INLINE void close(Vector<C>& sum, WideVector<C>& total) {
    total.add(sum);
    sum = hn::Zero(Tag<C>());
  }
};

template <class T, class Gradients, class C = Compute<T>>
class LayerNormBackward {
  static constexpr std::int64_t kSums = Gradients::kSums;
  static constexpr bool kIsCentred = kSums > 1;
  using Outputs = std::array<ColumnOutput<T>, kSums>;

 public:
  /// `x` is what was normalised.
  LayerNormBackward(const Call& call, const Tensor& x, const Gradients& gradients)
      : LayerNormBackward(call, NormGradient::of(call), x, gradients) {}

  LayerNormBackward(const Call& call, const NormGradient& norm, const Tensor& x,
                    const Gradients& gradients)
      : rows_(norm.rows),
        x_(x.data<T>()),
        dy_(call.input("dy").data<T>()),
        mean_(kIsCentred ? norm.mean->data<C>() : nullptr),
        spread_(norm.spread.data<C>()),
        scale_(call.inputs(norm.scale), 1, static_cast<C>(norm.scale_offset)),
        epsilon_(norm.epsilon),
        share_(Wide<C>{1} / static_cast<Wide<C>>(rows_.width)),
        gradients_(gradients) {}

  void run(Context& context, const Outputs& outputs) const {
    if (is_striped(rows_)) {
      run_by_stripes(context, outputs);
    } else {
      run_by_bands(context, outputs);
    }
  }

 private:
  /// The columns that a pass covers.
  struct Span {
    Interval columns;
    const C* scale;
    GroupSums<C> sums;
    /// From an element to the one that is worth asking for.
    std::int64_t ahead;
  };

  void run_by_bands(Context& context, const Outputs& outputs) const {
    const std::int64_t width = rows_.width;
    const Bands bands(rows_);
    const std::int64_t vectors = pieces_of(width, kLanes<C>);
    const std::int64_t stride = kSums * vectors;
    const std::int64_t room = spaced<Vector<C>>(vectors);
    const std::int64_t rooms = room * context.options().threads;
    C* scale_room = nullptr;
    GroupSums<C> all{};
    WideVector<C>* totals = nullptr;
    std::tie(scale_room, all.affine, all.third, totals) =
        scratch<C, Pair<Vector<C>>, Vector<C>, WideVector<C>>(context, width, rooms, rooms,
                                                              bands.count() * stride);
    const C* scale = scale_.read({0, width}, scale_room);
    // Short rows go together, so that the end of one's sums overlaps the start of the next.
    const std::int64_t height = width * kRowsPerGroup <= 2 * kStripe ? kRowsPerGroup : 2;
    parallel_tasks(
        context, bands.count(), rows_.count * width, [&](Interval own, int thread) HWY_ATTR {
          const Span span{{0, width},
                          scale,
                          {all.affine + thread * room, all.third + thread * room, vectors},
                          height * width};
          clear(span.sums.affine, vectors);
          clear(span.sums.third, vectors);
          for (std::int64_t band = own.begin; band < own.end; ++band) {
            run_band(bands.rows(band), height, span, totals + band * stride);
          }
        });
    for (std::int64_t sum = 0; sum < kSums; ++sum) {
      outputs[sum].write_all(context, width, totals + sum * vectors, bands.count(), stride);
    }
  }

  void run_band(Interval rows, std::int64_t height, const Span& span, WideVector<C>* totals) const {
    clear(totals, kSums * span.sums.vectors);
    Group<C> group;
    for (std::int64_t top = rows.begin; top < rows.end; top += kRowsPerGroup) {
      start({top, std::min(top + kRowsPerGroup, rows.end)}, group);
      for (std::int64_t row = 0; row < group.rows.size(); row += height) {
        const Interval some{row, std::min(row + height, group.rows.size())};
        sum_rows(group, some, span, group.sums);
        write_rows(group, some, span);
      }
      span.sums.close_affine(totals, kIsCentred);
      if constexpr (kSums > 2) span.sums.close_third(totals + 2 * span.sums.vectors);
    }
  }

  void run_by_stripes(Context& context, const Outputs& outputs) const {
    constexpr std::int64_t kVectors = kStripe / kLanes<C>;
    constexpr std::int64_t kRoom = spaced<Vector<C>>(kVectors);
    const std::int64_t rooms = kRoom * context.options().threads;
    const std::int64_t group_count = pieces_of(rows_.count, kRowsPerGroup);
    StripeSums<C> partial{nullptr, rows_};
    Group<C>* first_group = nullptr;
    C* scales = nullptr;
    GroupSums<C> all{};
    WideVector<C>* all_totals = nullptr;
    std::tie(partial.sums, first_group, scales, all.affine, all.third, all_totals) =
        scratch<Pair<Wide<C>>, Group<C>, C, Pair<Vector<C>>, Vector<C>, WideVector<C>>(
            context, StripeSums<C>::length(rows_), group_count, rooms * kLanes<C>, rooms, rooms,
            2 * rooms);
    const std::span groups(first_group, group_count);
    for (std::int64_t number = 0; number < group_count; ++number) {
      start(piece(number, kRowsPerGroup, rows_.count), groups[number]);
    }
    const auto sweep = [&](auto visit) {
      parallel_stripes(context, rows_, [&](Interval columns, int thread) HWY_ATTR {
        const std::int64_t room = thread * kRoom;
        const Span span{columns,
                        scale_.read(columns, scales + room * kLanes<C>),
                        {all.affine + room, all.third + room, pieces_of(columns.size(), kLanes<C>)},
                        kStripe};
        visit(span, all_totals + 2 * room);
      });
    };
    sweep([&](const Span& span, WideVector<C>* totals) HWY_ATTR {
      clear(span.sums.affine, kVectors);
      clear(totals, 2 * kVectors);
      for (const Group<C>& group : groups) {
        sum_rows(group, {0, group.rows.size()}, span, &partial.at(group.rows.begin, span.columns));
        span.sums.close_affine(totals, kIsCentred);
      }
      outputs[0].write(span.columns, totals);
      if constexpr (kIsCentred) outputs[1].write(span.columns, totals + span.sums.vectors);
    });
    if (!gradients_.is_wanted()) return;
    for (std::int64_t row = 0; row < rows_.count; ++row) {
      groups[row / kRowsPerGroup].sums[row % kRowsPerGroup] = partial.of_row(row);
    }
    sweep([&](const Span& span, [[maybe_unused]] WideVector<C>* totals) HWY_ATTR {
      if constexpr (kSums > 2) {
        clear(span.sums.third, kVectors);
        clear(totals, kVectors);
      }
      for (const Group<C>& group : groups) {
        write_rows(group, {0, group.rows.size()}, span);
        if constexpr (kSums > 2) span.sums.close_third(totals);
      }
      if constexpr (kSums > 2) outputs[2].write(span.columns, totals);
    });
  }

  HWY_INLINE void start(Interval rows, Group<C>& group) const {
    group.rows = rows;
    const std::int64_t count = rows.size();
#pragma omp simd simdlen(kRowsPerGroup)
    for (std::int64_t row = 0; row < count; ++row) {
      const C spread = spread_[rows.begin + row];
      group.mean[row] = kIsCentred ? mean_[rows.begin + row] : 0;
      group.inverse_deviation[row] =
          kIsCentred ? static_cast<C>(1 / std::sqrt(spread + epsilon_)) : spread;
    }
  }

  static HWY_INLINE Vector<C> normalized(Vector<C> x, Vector<C> mean, Vector<C> s) {
    return (kIsCentred ? x - mean : x) * s;
  }

  std::int64_t first_of(const Group<C>& group, std::int64_t row, const Span& span) const {
    return (group.rows.begin + row) * rows_.width + span.columns.begin;
  }

  /// The first pass, over `some` of a group's rows. Each one's sums go to its place in `sums`.
  HWY_NOINLINE void sum_rows(const Group<C>& group, Interval some, const Span& span,
                             Pair<Wide<C>>* sums) const {
    Pair<RowTotals<C>> totals;
    std::int64_t row = 0;
    for (; row + 2 <= some.size(); row += 2) {
      sum_together<true>(group, some.begin + row, span, totals, row);
    }
    if (row < some.size()) sum_together<false>(group, some.begin + row, span, totals, row);
    const Wide<C>* plain = kIsCentred ? totals.first.finish(some.size()) : nullptr;
    const Wide<C>* weighted = totals.second.finish(some.size());
    for (row = 0; row < some.size(); ++row) {
      sums[some.begin + row] = {kIsCentred ? plain[row] : 0, weighted[row]};
    }
  }

  /// The group's row `top`, and with kBoth the next. Their sums are put in `totals` from `place`
  /// on.
  template <bool kBoth>
  HWY_INLINE void sum_together(const Group<C>& group, std::int64_t top, Span span,
                               Pair<RowTotals<C>>& totals, std::int64_t place) const {
    const auto adder = [&](std::int64_t row) HWY_ATTR {
      const std::int64_t first = first_of(group, row, span);
      return [x = x_ + first, dy = dy_ + first, ahead = span.ahead, mean = splat(group.mean[row]),
              s = splat(group.inverse_deviation[row])](
                 auto at, Vector<C> scale, Pair<Vector<C>&> along, Pair<Vector<C>&> down) HWY_ATTR {
        prefetch(at, x, at.index + ahead);
        const Vector<C> slope = load(dy, at);
        const Vector<C> h = without_padding(normalized(load(x, at), mean, s), at);
        const Vector<C> q = slope * scale;
        along.first += q;
        along.second = fused(q, h, along.second);
        down.first = fused(slope, h, down.first);
        down.second += slope;
      };
    };
    const auto body = [&, upper = adder(top), lower = adder(kBoth ? top + 1 : top)](
                          auto at, Vector<C>& q1, Vector<C>& qh1, Vector<C>& q2, Vector<C>& qh2)
                          HWY_ATTR {
                            const Vector<C> scale = load(span.scale, at);
                            Pair<Vector<C>>& columns = span.sums.affine[vector_index<C>(at)];
                            Vector<C> dscale = columns.first;
                            Vector<C> dbias = columns.second;
                            upper(at, scale, {q1, qh1}, {dscale, dbias});
                            if (kBoth) lower(at, scale, {q2, qh2}, {dscale, dbias});
                            columns.first = dscale;
                            if (kIsCentred) columns.second = dbias;
                          };
    WideVector<C> q1{};
    WideVector<C> qh1{};
    WideVector<C> q2{};
    WideVector<C> qh2{};
    add_over<C>({0, span.columns.size()}, body, q1, qh1, q2, qh2);
    if (kIsCentred) totals.first.put(place, q1);
    totals.second.put(place, qh1);
    if (kBoth && kIsCentred) totals.first.put(place + 1, q2);
    if (kBoth) totals.second.put(place + 1, qh2);
  }

  /// The second pass.
  HWY_NOINLINE void write_rows(const Group<C>& group, Interval some, Span span) const {
    if (!gradients_.is_wanted()) return;
    for (std::int64_t row = some.begin; row < some.end; ++row) {
      const std::int64_t first = first_of(group, row, span);
      const Vector<C> mean = splat(group.mean[row]);
      const Vector<C> s = splat(group.inverse_deviation[row]);
      const Vector<C> less_q_mean = splat(static_cast<C>(-group.sums[row].first * share_));
      const Vector<C> less_qh_mean = splat(static_cast<C>(-group.sums[row].second * share_));
      const auto bracket = [&, x = x_ + first, dy = dy_ + first](auto at) HWY_ATTR {
        prefetch(at, dy, at.index + span.ahead);
        return fused(normalized(load(x, at), mean, s), less_qh_mean,
                     fused(load(dy, at), load(span.scale, at), less_q_mean));
      };
      gradients_.write(first, span.columns.size(), bracket, s,
                       reinterpret_cast<C*>(span.sums.third), span.ahead);
    }
  }

  Rows rows_;
  const T* x_;
  const T* dy_;
  const C* mean_;
  /// The variances, or the inverse root mean squares.
  const C* spread_;
  PerColumn<T> scale_;
  Wide<C> epsilon_;
  Wide<C> share_;
  Gradients gradients_;
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
