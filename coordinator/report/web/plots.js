// Marks, bars and the one-line plots that stand in table cells. Their x is a percentage, so that
// they follow the width of the page.

const SHAPES = {
  circle: (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`,
  up: (r) => `m0 ${-1.2 * r}l${1.2 * r} ${2.1 * r}h${-2.4 * r}z`,
  down: (r) => `m0 ${1.2 * r}l${-1.2 * r} ${-2.1 * r}h${2.4 * r}z`,
  diamond: (r) => `m0 ${-1.2 * r}l${1.2 * r} ${1.2 * r} ${-1.2 * r} ${1.2 * r} ${-1.2 * r} ${-1.2 * r}z`,
  square: (r) => `m${-0.9 * r} ${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}z`,
  cross: (r) => `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
};

// One path for any number of points, which is what keeps thousands of them quick.
function marks(verdict, solid, points, radius = 4.5) {
  const shape = SHAPES[VERDICTS[verdict].shape](radius);
  const d = points.map(({ x, y }) => `M${x.toFixed(1)} ${y.toFixed(1)}${shape}`).join("");
  return svg(`path.mark.${verdict}${solid ? "" : ".hollow"}`, { d });
}

function verdictBadge(verdict, solid = Boolean(content.weights[verdict]), text = verdict) {
  const icon = svg("svg", { width: 14, height: 14, "aria-hidden": true },
    marks(verdict, solid, [{ x: 7, y: 7 }]));
  return html("span.badge", icon, text);
}

function rerunBadge(rerun) {
  return [verdictBadge(rerun.verdict, rerun.counted),
    rerun.lapse && html("small", "does not count")];
}

const groupBadge = (group) => html("span.badge", html(`i.swatch.${group.key}`), group.label);

// Parts are [kind, amount]. The numbers always stand beside the bar, so it is only a picture.
function bar(parts, total) {
  return html("div.bar", { "aria-hidden": true }, parts.map(([kind, amount]) =>
    amount > 0 && html(`i.${kind}`, { style: { width: `${(100 * amount) / total}%` } })));
}

function logScale(low, high, from, to) {
  const share = (value) => Math.log(value / low) / Math.log(high / low);
  return (value) => from + (to - from) * Math.min(Math.max(share(value), 0), 1);
}

function percentScale(low, high) {
  const scale = logScale(low, high, 3, 97);
  const at = (value) => `${scale(value)}%`;
  return { at, between: (a, b) => ({ x: at(a), width: `${scale(b) - scale(a)}%` }) };
}

const strip = (label, ...children) =>
  svg("svg.strip", { height: 24, role: "img", "aria-label": label }, children);
const upright = (kind, x, reach) => svg(`line.${kind}`, { x1: x, x2: x, y1: 12 - reach, y2: 12 + reach });
const across = (kind, x1, x2) => svg(`line.${kind}`, { x1, x2, y1: 12, y2: 12 });

// The ends of a one-line plot's axis, under its column's title.
function axisHead(title, ...labels) {
  return [title, html("div.axis", labels.map((label) => html("span", label)))];
}

// A column that shows each rerun's interval against the band around the claim.
function intervalColumn(record) {
  const timed = record.reruns.filter((rerun) => rerun.ratio);
  const claim = record.claimed_ns;
  const edges = (rerun) => [claim / (1 + rerun.band), claim * (1 + rerun.band)];
  const values = timed.flatMap((rerun) => [rerun.low_ns, rerun.high_ns, ...edges(rerun)]);
  const [low, high] = [Math.min(...values) / 1.03, Math.max(...values) * 1.03];
  const { at, between } = percentScale(low, high);

  return {
    head: timed.length > 0 && axisHead("Against the band", latency(low), latency(high)),
    kind: timed.length > 0 ? ".plot" : "",
    cell: (rerun) => rerun.ratio && strip(`${deviation(rerun.ratio)} against the claim`,
      svg("rect.band", { ...between(...edges(rerun)), height: 24 }),
      upright("claim", at(claim), 12),
      across("whisker", at(rerun.low_ns), at(rerun.high_ns)),
      svg("svg", { x: at(rerun.measured_ns) }, marks(rerun.verdict, rerun.counted, [{ x: 0, y: 12 }]))),
  };
}

// A column that shows each case's samples around its own value, on one scale for all cases.
function samplesColumn(cases) {
  const shown = cases.flatMap((entry) => [entry.p5, entry.p95, ...entry.trials]);
  const reach = shown.reduce((most, ratio) => Math.max(most, ratio, 1 / ratio), 1.001);
  const { at, between } = percentScale(1 / reach, reach);
  const places = reach < 1.01 ? 2 : 1;

  return {
    head: axisHead("Samples", deviation(1 / reach, places), "0", deviation(reach, places)),
    kind: ".plot",
    cell: (entry) => strip(
      `90% of the samples from ${latency(entry.p5 * entry.ns)} to ${latency(entry.p95 * entry.ns)}`,
      upright("grid", "50%", 12),
      across("whisker", at(entry.p5), at(entry.p95)),
      svg("rect.box", { ...between(entry.p25, entry.p75), y: 5, height: 14 }),
      upright("whisker", at(entry.p50), 8),
      entry.trials.map((ratio) => svg("circle.trial", { cx: at(ratio), cy: 12, r: 2.5 }))),
  };
}
