// Draws the report from the JSON that report.cpp puts in the page. Names and paths reach the
// document only as text nodes.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const MEASURES = [
  {key: "score", title: "Score"},
  {key: "mean_max_q", title: "Mean max Q"},
  {key: "length", title: "Episode length"},
  {key: "mean_loss", title: "Loss", prefersLog: true},
];
const COLOURS = ["#2f6fd6", "#e8830c", "#1a9e6e", "#d6455d", "#8559c9", "#12a3b8", "#a3742c",
                 "#d158b2", "#6f8f1d", "#66708a"];
const GRID_POINTS = 250;
const SHARE_ENDING_TOGETHER = 0.03;
const LEAST_RATIO_FOR_LOG = 30;
const MOST_ARMS_AT_FIRST = COLOURS.length;
const MOST_ARMS_IN_LEGEND = 4;
const MOST_LABEL_CHARACTERS = 60;

const precise = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});

function numberText(value) {
  if (value === null) return "–";
  return value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(1) : precise.format(value);
}

/** The unit in which `seconds` is a handy number. */
function timeUnit(seconds) {
  if (seconds >= 3 * 3600) return {name: "hours", size: 3600};
  return seconds >= 3 * 60 ? {name: "minutes", size: 60} : {name: "seconds", size: 1};
}

function timeText(seconds) {
  const unit = timeUnit(seconds);
  return seconds === null ? "–" : `${compact.format(seconds / unit.size)} ${unit.name}`;
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
  return element("table", {}, row("th", headings), ...rows.map(cells => row("td", cells)));
}

const valuesOf = (runs, key) => [...new Set(runs.map(run => run.settings[key] ?? "–"))];

function differingSettings(runs) {
  const keys = new Set(runs.flatMap(run => Object.keys(run.settings)));
  return [...keys].filter(key => key !== "seed" && valuesOf(runs, key).length > 1);
}

/** The fewest of `keys`, the preset first, that tell the arms apart. */
function namingSettings(arms, keys) {
  const namesBy = chosen =>
    new Set(arms.map(arm => JSON.stringify(chosen.map(key => valuesOf(arm.runs, key))))).size;
  const chosen = [];
  for (const key of ["preset", ...keys]) {
    if (namesBy([...chosen, key]) > namesBy(chosen)) chosen.push(key);
  }
  return chosen;
}

/** A run's measure at `x`, between its two nearest points; null before and after the run. */
function valueAt(xs, ys, x) {
  const next = xs.findIndex(place => place >= x);
  if (next < 0 || xs[next] === x) return ys[next] ?? null;
  if (next === 0 || ys[next - 1] === null || ys[next] === null) return null;
  return ys[next - 1] + (ys[next] - ys[next - 1]) * (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
}

const countedRuns = arm => arm.runs.filter(run => run.counts);

/** The mean, lowest and highest over an arm's runs, at even places and where each run ends. */
function band(arm, axis, measure) {
  const curves =
    countedRuns(arm).map(run => run.curves[axis]).filter(curve => curve[axis].length > 0);
  const ends = curves.map(curve => curve[axis].at(-1));
  const last = Math.max(0, ...ends);
  const even = Array.from({length: GRID_POINTS}, (_, i) => last * i / GRID_POINTS);
  // Runs of one length end their last games at slightly different places, but they end together.
  const endsEarly = end => end < last * (1 - SHARE_ENDING_TOGETHER);
  const earlyEnds = ends.filter(endsEarly);
  const valueOf = (curve, end, x) =>
    valueAt(curve[axis], curve[measure], endsEarly(end) ? x : Math.min(x, end));
  return [...new Set([...even, ...ends])].sort((a, b) => a - b).flatMap(x => {
    const values = curves.map((curve, i) => valueOf(curve, ends[i], x)).filter(y => y !== null);
    if (values.length === 0) return [];
    return {x, y: values.reduce((sum, y) => sum + y) / values.length, runs: values.length,
            low: Math.min(...values), high: Math.max(...values),
            someEnded: earlyEnds.some(end => x > end)};
  });
}

function datasetsOf(arm, axis, measure, eachRun, unit) {
  const points = band(arm, axis, measure).map(point => ({...point, x: point.x / unit.size}));
  const mean = {
    label: arm.label, data: points, isMean: true, borderWidth: 2,
    borderColor: arm.colour, backgroundColor: arm.colour, pointRadius: points.length === 1 ? 3 : 0,
    segment: {borderDash: ({p1DataIndex}) => points[p1DataIndex].someEnded ? [3, 3] : undefined},
  };
  if (arm.runs.length === 1) return [mean];
  if (eachRun) {
    return [mean, ...arm.runs.map(({curves: {[axis]: curve}}) => ({
      data: curve[axis].map((x, i) => ({x: x / unit.size, y: curve[measure][i]})),
      borderWidth: 1, borderColor: `${arm.colour}70`,
    }))];
  }
  const edge = side =>
    ({data: points.map(point => ({x: point.x, y: point[side]})), borderWidth: 0});
  return [mean, edge("low"), {...edge("high"), fill: "-1", backgroundColor: `${arm.colour}28`}];
}

// Tooltips show each arm's mean where the pointer is, although the arms' points do not line up.
Chart.Interaction.modes.means = (chart, event) => chart.data.datasets.flatMap((set, i) => {
  const points = chart.getDatasetMeta(i).data;
  const index = set.isMean ? points.findIndex(point => point.x >= event.x - 1) : -1;
  return index < 0 ? [] : {element: points[index], datasetIndex: i, index};
});

function tooltipLine({dataset, raw}) {
  const spread = ` (${numberText(raw.low)} to ${numberText(raw.high)}, ${raw.runs} runs)`;
  return `${dataset.label}: ${numberText(raw.y)}${raw.runs > 1 ? spread : ""}`;
}

// A saved picture would otherwise be transparent.
const whiteBackground = {
  id: "whiteBackground",
  beforeDraw({ctx, width, height}) {
    ctx.save();
    ctx.fillStyle = "#fff";
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

function drawChart(canvas, arms, measure) {
  const axis = document.querySelector("[name=axis]:checked").value;
  const eachRun = document.getElementById("each-run").checked;
  const longest = Math.max(...arms.flatMap(arm => arm.runs.map(run => run.latest.seconds)));
  const unit = axis === "step" ? {name: "steps", size: 1} : timeUnit(longest);
  const datasets = arms.flatMap(arm => datasetsOf(arm, axis, measure.key, eachRun, unit));
  const values = datasets.flatMap(set => set.data.flatMap(({y}) => y ?? [])).sort((a, b) => a - b);
  const isLog =
    measure.prefersLog && values[0] > 0 && values.at(-1) > LEAST_RATIO_FOR_LOG * values[0];
  const grid = {color: "#eceef3"};
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: "line",
    data: {datasets},
    plugins: [whiteBackground],
    options: {
      animation: false, parsing: false, maintainAspectRatio: false,
      elements: {point: {radius: 0}},
      interaction: {mode: "means", intersect: false},
      scales: {
        x: {type: "linear", min: 0, grid, title: {display: true, text: unit.name},
            ticks: {maxRotation: 0, callback: value => compact.format(value)}},
        y: {type: isLog ? "logarithmic" : "linear", grid,
            ticks: {maxTicksLimit: 8, callback: numberText}},
      },
      plugins: {
        legend: {display: arms.length > 1 && arms.length <= MOST_ARMS_IN_LEGEND,
                 position: "bottom", onClick: null,
                 labels: {boxWidth: 14, boxHeight: 2, filter: item => item.text}},
        tooltip: {callbacks: {
          title: ([first]) => first && `${compact.format(first.raw.x)} ${unit.name}`,
          label: tooltipLine,
        }},
      },
    },
  });
}

function chartCard(env, measure) {
  const canvas = element("canvas", {ariaLabel: `${measure.title} of ${env}`, role: "img"});
  const save = () =>
    element("a", {href: canvas.toDataURL(), download: `${measure.key}.png`}).click();
  const caption = element("figcaption", {}, measure.title,
                          element("button", {onclick: save}, "save as PNG"));
  const card = element("figure", {className: "card"}, caption,
                       element("div", {className: "plot"}, canvas));
  return {card, canvas, measure};
}

function intervalPicture(arm, arms) {
  const scores = arms.flatMap(other => other.score ?? []);
  const lowest = Math.min(...scores.map(score => score.low));
  const span = Math.max(...scores.map(score => score.high)) - lowest;
  const percent = value => span > 0 ? 100 * (value - lowest) / span : 50;
  const {iqm, low, high} = arm.score;
  return element("div", {className: "interval", style: `color: ${arm.colour}`},
    element("div", {className: "range",
                    style: `left: ${percent(low)}%; right: ${100 - percent(high)}%`}),
    element("div", {className: "centre", style: `left: ${percent(iqm)}%`}));
}

/** A range where the runs are unlike in length, as their scores then are too. */
function stepsText(runs) {
  const steps = runs.map(run => run.latest.step);
  const [least, most] = [Math.min(...steps), Math.max(...steps)];
  const range = least < most * (1 - SHARE_ENDING_TOGETHER) ? [least, most] : [most];
  return range.map(count => compact.format(count)).join(" to ");
}

function armRow(arm, arms, keys) {
  const {score} = arm;
  return [
    element("label", {style: "white-space: nowrap"}, arm.checkbox, ` ${arm.number}`),
    String(countedRuns(arm).length),
    stepsText(countedRuns(arm)),
    numberText(score?.iqm ?? null),
    score?.runs > 1 ? `${numberText(score.low)} to ${numberText(score.high)}` : "–",
    score && arms.length > 1 ? intervalPicture(arm, arms) : "",
    ...keys.map(key => valuesOf(arm.runs, key).join("; ")),
  ];
}

const runRow = (run, arm) => [
  String(arm.number), run.directory, run.settings.seed + (run.counts ? "" : " (a repeat)"),
  run.outcome,
  (run.latest.step ?? 0).toLocaleString("en"), run.games.toLocaleString("en"),
  timeText(run.latest.seconds), numberText(run.latest.score),
];

/** Adds one environment's tables and charts, and returns what draws the charts afresh. */
function addSection({env, arms}) {
  const runs = arms.flatMap(arm => arm.runs);
  const keys = differingSettings(runs);
  const naming = namingSettings(arms, keys);
  const charts = MEASURES.map(measure => chartCard(env, measure));
  const redraw = () => {
    const shown = arms.filter(arm => arm.checkbox.checked);
    for (const {canvas, measure} of charts) drawChart(canvas, shown, measure);
  };

  const rank = arm => arm.score?.iqm ?? -Number.MAX_VALUE;
  arms.sort((a, b) => rank(b) - rank(a)).forEach((arm, index) => {
    const name = naming.map(key => `${key} = ${valuesOf(arm.runs, key)}`).join(", ") || env;
    arm.number = index + 1;
    arm.label = `${arm.number}. ${name}`.slice(0, MOST_LABEL_CHARACTERS);
    arm.colour = COLOURS[index % COLOURS.length];
    arm.checkbox = element("input", {type: "checkbox", checked: index < MOST_ARMS_AT_FIRST,
                                     onchange: redraw, style: `accent-color: ${arm.colour}`});
  });
  const columns = [...naming, ...keys.filter(key => !naming.includes(key))];
  document.querySelector("main").append(element("section", {},
    element("h2", {}, env),
    element("div", {className: "card arms"},
      table(["arm", "runs", "steps taken", "score (IQM)", "95% interval", "", ...columns],
            arms.map(arm => armRow(arm, arms, columns)))),
    element("div", {className: "charts"}, ...charts.map(chart => chart.card)),
    element("details", {className: "card runs", open: runs.length <= MOST_ARMS_AT_FIRST},
      element("summary", {}, runs.length === 1 ? "1 run" : `${runs.length} runs`),
      table(["arm", "directory", "seed", "outcome", "last game's step", "games", "time", "score"],
            arms.flatMap(arm => arm.runs.map(run => runRow(run, arm)))))));
  redraw();
  return redraw;
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.color = "#5b6478";
document.getElementById("explanation").textContent =
  `An arm is the runs that differ only in their seed. Its line is their mean, dashed once some ` +
  `have ended, and its band goes from the lowest to the highest. Curves average the last ` +
  `${DATA.window} games. A run's score is the mean of its last 100 games, and an arm's is the ` +
  `interquartile mean (IQM) of those, with a confidence interval.`;
const redraws = DATA.sections.map(addSection);
document.querySelector("header").onchange = () => redraws.forEach(redraw => redraw());
