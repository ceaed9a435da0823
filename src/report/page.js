// Draws the report from the JSON that page.cpp puts in the page. Names and paths reach the
// document only as text nodes.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const SHARE_ENDING_TOGETHER = 0.03;
const MOST_ARMS_AT_FIRST = DATA.colours;
const MOST_ARMS_IN_LEGEND = 4;
const MOST_LABEL_CHARACTERS = 60;

const precise = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});

function numberText(value) {
  if (value === null) return "–";
  return value !== 0 && Math.abs(value) < 1e-3 ? value.toExponential(1) : precise.format(value);
}

function timeText(seconds) {
  const [size, unit] =
    seconds >= 3 * 3600 ? [3600, "hours"] : seconds >= 3 * 60 ? [60, "minutes"] : [1, "seconds"];
  return `${compact.format(seconds / size)} ${unit}`;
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

const countedRuns = arm => arm.runs.filter(run => run.counts);

/** `places` has, for each field of a point, which of the page's columns holds it. */
const pointsOf = places => DATA.columns[places.x].map((_, index) => Object.fromEntries(
  Object.entries(places).map(([field, place]) => [field, DATA.columns[place][index]])));

function datasetsOf(arm, line, eachRun) {
  const points = pointsOf(line.band);
  const mean = {
    label: arm.label, data: points, isMean: true, borderWidth: 2,
    borderColor: arm.colour, backgroundColor: arm.colour, pointRadius: points.length === 1 ? 3 : 0,
    segment: {borderDash: ({p1DataIndex}) => points[p1DataIndex].someEnded ? [3, 3] : undefined},
  };
  if (arm.runs.length === 1) return [mean];
  if (eachRun) {
    return [mean, ...line.runs.map(run =>
      ({data: pointsOf(run), borderWidth: 1, borderColor: `${arm.colour}70`}))];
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

function drawChart(canvas, arms, byAxis) {
  const {lines, unit, logarithmic} = byAxis[document.querySelector("[name=axis]:checked").value];
  const eachRun = document.getElementById("each-run").checked;
  const datasets = arms.flatMap(arm => datasetsOf(arm, lines[arm.number - 1], eachRun));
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
        x: {type: "linear", min: 0, grid, title: {display: true, text: unit},
            ticks: {maxRotation: 0, callback: value => compact.format(value)}},
        y: {type: logarithmic ? "logarithmic" : "linear", grid,
            ticks: {maxTicksLimit: 8, callback: numberText}},
      },
      plugins: {
        legend: {display: arms.length > 1 && arms.length <= MOST_ARMS_IN_LEGEND,
                 position: "bottom", onClick: null,
                 labels: {boxWidth: 14, boxHeight: 2, filter: item => item.text}},
        tooltip: {callbacks: {
          title: ([first]) => first && `${compact.format(first.raw.x)} ${unit}`,
          label: tooltipLine,
        }},
      },
    },
  });
}

function chartCard(env, byAxis) {
  const {name, title} = byAxis.step;
  const canvas = element("canvas", {ariaLabel: `${title} of ${env}`, role: "img"});
  const save = () => element("a", {href: canvas.toDataURL(),
                                   download: name.replace(/-by-step$/, ".png")}).click();
  const caption = element("figcaption", {}, title,
                          element("button", {onclick: save}, "save as PNG"));
  const card = element("figure", {className: "card"}, caption,
                       element("div", {className: "plot"}, canvas));
  return {card, canvas, byAxis};
}

function intervalPicture(arm, arms) {
  const ends = arms.flatMap(other => [other.low, other.iqm, other.high]).filter(x => x !== null);
  const lowest = Math.min(...ends);
  const span = Math.max(...ends) - lowest;
  const percent = value => span > 0 ? 100 * ((value ?? arm.iqm) - lowest) / span : 50;
  const {iqm, low, high} = arm;
  return element("div", {className: "interval", style: `color: ${arm.colour}`},
    element("div", {className: "range",
                    style: `left: ${percent(low)}%; right: ${100 - percent(high)}%`}),
    element("div", {className: "centre", style: `left: ${percent(iqm)}%`}));
}

/** A range where the runs are unlike in length, as their scores then are too. */
function stepsText(runs) {
  const steps = runs.map(run => run.steps);
  const [least, most] = [Math.min(...steps), Math.max(...steps)];
  const range = least < most * (1 - SHARE_ENDING_TOGETHER) ? [least, most] : [most];
  return range.map(count => compact.format(count)).join(" to ");
}

const armRow = (arm, arms) => [
  element("label", {className: "name"}, arm.checkbox, ` ${arm.number}. ${arm.name}`),
  String(countedRuns(arm).length),
  stepsText(countedRuns(arm)),
  numberText(arm.iqm),
  arm.low === null ? "–" : `${numberText(arm.low)} to ${numberText(arm.high)}`,
  arm.iqm !== null && arms.length > 1 ? intervalPicture(arm, arms) : "",
  ..."normalised" in arm ? [numberText(arm.normalised)] : [],
  ...arm.values,
];

const runRow = (run, arm) => [
  String(arm.number), run.directory, run.settings.seed + (run.counts ? "" : " (a repeat)"),
  run.outcome, run.steps.toLocaleString("en"), run.games.toLocaleString("en"),
  timeText(run.seconds), numberText(run.score),
];

/** Adds one environment's tables and charts, and returns what draws the charts afresh. */
function addSection({env, arms, settings, charts}) {
  const runs = arms.flatMap(arm => arm.runs);
  const cards = charts.map(byAxis => chartCard(env, byAxis));
  const redraw = () => {
    const shown = arms.filter(arm => arm.checkbox.checked);
    for (const {canvas, byAxis} of cards) drawChart(canvas, shown, byAxis);
  };
  arms.forEach((arm, index) => {
    arm.number = index + 1;
    arm.label = `${arm.number}. ${arm.name}`.slice(0, MOST_LABEL_CHARACTERS);
    arm.checkbox = element("input", {type: "checkbox", checked: index < MOST_ARMS_AT_FIRST,
                                     onchange: redraw, style: `accent-color: ${arm.colour}`});
  });
  document.querySelector("main").append(element("section", {},
    element("h2", {}, env),
    element("div", {className: "card arms"},
      table(["arm", "runs", "steps taken", "score (IQM)", "95% interval", "",
             ..."normalised" in arms[0] ? ["human-normalised"] : [], ...settings],
            arms.map(arm => armRow(arm, arms)))),
    element("div", {className: "charts"}, ...cards.map(({card}) => card)),
    element("details", {className: "card runs", open: runs.length <= MOST_ARMS_AT_FIRST},
      element("summary", {}, runs.length === 1 ? "1 run" : `${runs.length} runs`),
      table(["arm", "directory", "seed", "outcome", "steps", "games", "time", "score"],
            arms.flatMap(arm => arm.runs.map(run => runRow(run, arm)))))));
  redraw();
  return redraw;
}

function addComparison({notes, figures}) {
  const card = ({title, svg}) => element("figure", {className: "card"},
    element("img", {alt: title, src: `data:image/svg+xml,${encodeURIComponent(svg)}`}));
  document.querySelector("main").append(element("section", {className: "comparison"},
    element("h2", {}, "Over environments and seeds"),
    element("p", {className: "note"}, notes.join(" ")),
    element("div", {className: "charts"}, ...figures.map(card))));
}

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.color = "#5b6478";
document.getElementById("explanation").textContent =
  `An arm is the runs that share a label, or that differ only in their seed. Its line is their ` +
  `mean, dashed once some have ended, and its band goes from the lowest to the highest. Curves ` +
  `average the last ${DATA.window} games. A run's score is ${DATA.score}, and an arm's is the ` +
  `interquartile mean (IQM) of those, with a confidence interval. The folder ${DATA.figures} has ` +
  `each figure as SVG and CSV.`;
if (DATA.comparison) addComparison(DATA.comparison);
const redraws = DATA.sections.map(addSection);
document.querySelector("header").onchange = () => redraws.forEach(redraw => redraw());
