// Draws the charts and lists the failures. What users wrote reaches the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const BLUE = "#2a6fb0";
const GREY = "#5b6675";
const RED = "#b3261e";
const PEER_COLOURS = ["#d9822b", "#8a5bb8", "#17703c", "#b8548a"];
const PACE_COLOURS = { slower: RED, inconclusive: "#d9822b", faster: "#17703c", same: GREY };

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.labels.boxWidth = 7;
Chart.defaults.plugins.legend.labels.boxHeight = 7;
Chart.defaults.plugins.legend.labels.usePointStyle = true;

function append(parent, tag, text = "", className = "") {
  const node = parent.appendChild(document.createElement(tag));
  node.textContent = text;
  node.className = className;
  return node;
}

function distinct(items, key) {
  return [...new Set(items.map((item) => item[key]))];
}

function addChart(section, title, type, chartData, options, height = "") {
  const box = append(section.querySelector(".charts"), "div");
  box.style.height = height;
  const canvas = append(box, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  const legend = { display: false };
  const plugins = { title: { display: true, text: title }, legend, ...options.plugins };
  return new Chart(canvas, { type, data: chartData, options: { ...options, plugins } });
}

// Gives a section a menu for each of `keys`, and calls draw(section, the items that they choose).
// `all` is the label of a choice that takes every value.
function browse(id, { items, left_out: leftOut }, keys, draw) {
  const section = document.getElementById(id);
  if (!section || items.length === 0) return;
  const controls = section.querySelector(".controls");
  const menus = keys.map(({ key, label, all }) => {
    const values = distinct(items, key);
    const select = append(append(controls, "label", label), "select");
    for (const value of all ? [all, ...values] : values) append(select, "option", value);
    const chosen = () => values[select.selectedIndex - (all ? 1 : 0)];
    return (item) => chosen() === undefined || chosen() === item[key];
  });
  if (leftOut) append(controls, "span", `${leftOut} more do not fit this page.`, "note");
  const redraw = () => {
    for (const canvas of section.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    section.querySelector(".charts").replaceChildren();
    draw(
      section,
      items.filter((item) => menus.every((admits) => admits(item))),
    );
  };
  controls.addEventListener("change", redraw);
  redraw();
}

function drawHistograms(section, cells) {
  const labels = data.bins.map((end) => (end === 0 ? "exact" : `≤ ${end}`)).concat("more");
  for (const dtype of distinct(cells, "dtype")) {
    const ofType = cells.filter((cell) => cell.dtype === dtype);
    const counts = labels.map((_, bin) => ofType.reduce((sum, cell) => sum + cell.counts[bin], 0));
    if (dtype.startsWith("i") || dtype.startsWith("u")) {
      if (counts.slice(1).every((count) => count === 0)) continue;
    }
    const datasets = [{ label: "cases", data: counts, backgroundColor: BLUE }];
    addChart(
      section,
      dtype,
      "bar",
      { labels, datasets },
      { scales: { y: { ticks: { precision: 0 } } } },
    );
  }
}

function byteSize(bytes) {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(bytes) / 3)));
  return `${Number((bytes / 1000 ** power).toPrecision(2))} ${["B", "kB", "MB", "GB"][power]}`;
}

// The kernel, its roofline and its peers. Each has a label, a colour, and its rate in a timing.
function contendersOf(timings) {
  const peers = distinct(
    timings.flatMap((timing) => timing.peers),
    "name",
  ).map((name, index) => ({
    label: name,
    colour: PEER_COLOURS[index % PEER_COLOURS.length],
    rateOf: (timing) => timing.peers.find((peer) => peer.name === name)?.rate,
  }));
  return [
    { label: timings[0].backend, colour: BLUE, rateOf: (timing) => timing.rate },
    { label: "roofline", colour: GREY, rateOf: (timing) => timing.roofline, borderDash: [5, 4] },
    ...peers,
  ];
}

const rateAxis = () => ({ min: 0, grace: "5%", title: { display: true, text: "GB/s" } });

function drawRateBars(section, op, timings) {
  const datasets = contendersOf(timings).map(({ label, colour, rateOf }) => ({
    label,
    data: timings.map(rateOf),
    backgroundColor: colour,
    maxBarThickness: 40,
  }));
  const labels = timings.map((timing) => timing.shape);
  const label = ({ dataset, raw }) => `${dataset.label}: ${raw.toFixed(1)} GB/s`;
  const plugins = { legend: { position: "bottom" }, tooltip: { callbacks: { label } } };
  addChart(section, op, "bar", { labels, datasets }, { scales: { y: rateAxis() }, plugins });
}

function drawRateLines(section, op, timings) {
  const datasets = contendersOf(timings).map(({ label, colour, rateOf, borderDash = [] }) => ({
    label,
    data: timings.map((timing) => ({ x: timing.bytes, y: rateOf(timing), shape: timing.shape })),
    showLine: true,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 2,
    borderDash,
  }));
  const label = ({ dataset, raw }) => `${dataset.label}, ${raw.shape}: ${raw.y.toFixed(1)} GB/s`;
  const x = {
    type: "logarithmic",
    min: timings[0].bytes / 2,
    max: timings.at(-1).bytes * 2,
    afterBuildTicks: (axis) => {
      axis.ticks = distinct(timings, "bytes").map((value) => ({ value }));
    },
    ticks: { callback: byteSize },
  };
  const plugins = { legend: { position: "bottom" }, tooltip: { callbacks: { label } } };
  addChart(section, op, "scatter", { datasets }, { scales: { x, y: rateAxis() }, plugins });
}

function drawThroughput(section, timings) {
  const FEWEST_FOR_A_LINE = 3;
  for (const op of distinct(timings, "op")) {
    const ofOp = timings.filter((timing) => timing.op === op).sort((a, b) => a.bytes - b.bytes);
    const draw = distinct(ofOp, "bytes").length < FEWEST_FOR_A_LINE ? drawRateBars : drawRateLines;
    draw(section, op, ofOp);
  }
}

function drawComparisons() {
  const MOST = 100;
  const section = document.getElementById("comparisons");
  const shown = data.comparisons.items.slice(0, MOST);
  if (!section || shown.length === 0) return;
  const colours = shown.map((comparison) => PACE_COLOURS[comparison.verdict]);
  const labels = shown.map((comparison) => `${comparison.name}: ${comparison.verdict}`);
  const datasets = [
    {
      type: "line",
      label: "ratio",
      data: shown.map((comparison) => comparison.ratio),
      showLine: false,
      pointBackgroundColor: colours,
    },
    {
      label: "interval",
      data: shown.map((comparison) => [comparison.low, comparison.high]),
      backgroundColor: colours.map((colour) => `${colour}66`),
      barThickness: 7,
    },
  ];
  const grid = { color: ({ tick }) => (tick?.value === 1 ? "black" : "#e5e8ed") };
  const scales = {
    x: { beginAtZero: false, suggestedMin: 0.9, suggestedMax: 1.1, grid, position: "top" },
    y: { ticks: { autoSkip: false }, grid: { display: false } },
  };
  const title = shown.length < data.comparisons.items.length ? `The first ${MOST}` : "HEAD / BASE";
  addChart(
    section,
    title,
    "bar",
    { labels, datasets },
    { indexAxis: "y", scales },
    `${80 + 18 * shown.length}px`,
  );
}

function drawTrend(section, [trend]) {
  const labels = trend.commits.map((place) => data.history.commits[place]);
  const steps = new Set(trend.steps);
  const datasets = [
    {
      label: trend.metric,
      data: trend.values,
      borderColor: BLUE,
      borderWidth: 1,
      pointRadius: labels.map((_, index) => (steps.has(index) ? 6 : 1.5)),
      pointBackgroundColor: labels.map((_, index) => (steps.has(index) ? RED : BLUE)),
    },
  ];
  const figure = (value) =>
    trend.metric === "seconds" ? `${Number((value * 1e3).toPrecision(4))} ms` : value;
  addChart(
    section,
    trend.metric,
    "line",
    { labels, datasets },
    {
      scales: {
        x: { ticks: { maxTicksLimit: 8, maxRotation: 0 } },
        y: { ticks: { callback: figure } },
      },
      plugins: { tooltip: { callbacks: { label: ({ raw }) => figure(raw) } } },
    },
  );
}

function matches(failure, word) {
  const [, key, name] = word.match(/^(id|op|backend|dtype):(.*)/) ?? [];
  return key ? failure[key].toLowerCase() === name : failure.text.includes(word);
}

function listFailures() {
  const AT_A_TIME = 50;
  const filter = document.getElementById("filter");
  if (!filter) return;
  const list = document.getElementById("failure-list");
  const more = document.getElementById("more-failures");
  const { items, left_out: leftOut } = data.failures;
  for (const failure of items)
    failure.text = [failure.id, failure.backend, failure.verdict, failure.details]
      .join(" ")
      .toLowerCase();
  let found = [];
  const showMore = () => {
    for (const failure of found.slice(list.children.length, list.children.length + AT_A_TIME)) {
      const item = append(list, "li", "", failure.verdict.startsWith("known") ? "" : "grave");
      append(item, "strong", `${failure.verdict}: ${failure.id} on ${failure.backend}`);
      append(item, "pre", failure.details);
      append(item, "code", failure.replay, "replay");
    }
    more.hidden = list.children.length === found.length;
  };
  const search = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    found = items.filter((failure) => words.every((word) => matches(failure, word)));
    const rest = leftOut ? ` ${leftOut} more do not fit this page, and accuracy.csv has all.` : "";
    document.getElementById("failure-count").textContent =
      `${found.length} of ${items.length} match.${rest}`;
    list.replaceChildren();
    showMore();
  };
  filter.addEventListener("input", search);
  more.addEventListener("click", showMore);
  for (const link of document.querySelectorAll("[data-search]")) {
    link.addEventListener("click", () => {
      filter.value = link.dataset.search;
      search();
    });
  }
  search();
}

document.querySelector(".finding")?.setAttribute("open", "");
listFailures();
browse(
  "errors",
  data.histograms,
  [
    { key: "backend", label: "Backend" },
    { key: "op", label: "Operator", all: "all" },
  ],
  drawHistograms,
);
browse(
  "throughput",
  data.timings,
  [
    { key: "dtype", label: "Type" },
    { key: "where", label: "Backend" },
  ],
  drawThroughput,
);
drawComparisons();
browse("history", data.history, [{ key: "name", label: "Series" }], drawTrend);
