// The claimed order of each paired group against the measured one.

const BOARDS_SHOWN = 8;

// Reversals come first.
const ORDERS = {
  reversed: { hue: "disputed", words: "the claimed order is reversed", counted: "reversed" },
  tied: { hue: "unsettled", words: "some claims cannot be told apart", counted: "tied" },
  holds: { hue: "target", words: "the claimed order holds", counted: "as claimed" },
  unknown: { hue: "blocked", words: "the order is not known", counted: "not known" },
};

function ordersText() {
  const members = groupBy(content.boards, (board) => board.order);
  const parts = Object.entries(ORDERS).filter(([order]) => members.has(order))
    .map(([order, { counted: words }]) => `${count(members.get(order).length)} ${words}`);
  return parts.length > 0 && `Of ${counted(content.boards.length, "paired group")}: ${parts.join(", ")}.`;
}

// A column that shows each record's measured ratio with its interval, and the ratio of its claim.
function ratioColumn(rows) {
  const measured = rows.filter((row) => row.ratio);
  if (measured.length === 0) return null;
  const leader = Math.min(...measured.map((row) => row.claimed_ns));
  const claimed = (row) => row.claimed_ns / leader;
  const values = measured.flatMap((row) => [row.low, row.high, claimed(row)]);
  const [low, high] = [Math.min(...values) / 1.003, Math.max(...values) * 1.003];
  const { at } = percentScale(low, high);
  const isOvertaken = (row) =>
    measured.some((other) => other.measured_rank < row.measured_rank && other.claimed_ns > row.claimed_ns);
  const point = (ratio, verdict, solid) => svg("svg", { x: at(ratio) }, marks(verdict, solid, [{ x: 0, y: 12 }]));

  return {
    head: axisHead("Gap", deviation(low), deviation(high)),
    kind: ".plot",
    cell: (row) => row.ratio && strip(`claimed ${deviation(claimed(row))}, measured ${deviation(row.ratio)}`,
      upright("claim", at(1), 12),
      across("whisker", at(row.low), at(row.high)),
      point(claimed(row), "inconclusive", false),
      point(row.ratio, isOvertaken(row) ? "slower" : "match", true)),
  };
}

function boardView(board, byDigest) {
  const rows = board.records.map((row) => ({ ...row, record: byDigest.get(row.run_digest) }));
  const { operation, hardware } = rows[0].record;
  const order = ORDERS[board.order];
  const isShared = (row) => rows.some((other) => other !== row && other.measured_rank === row.measured_rank);

  return html("div.board",
    html("p", html("b", `${operation} on ${hardware}`), " ",
      html("span.badge", html(`i.swatch.${order.hue}`), order.words),
      html("small", `group ${board.group.slice(7, 19)}, ${counted(board.rounds, "round")} on one device`)),
    table([
      { head: "Claimed", kind: ".number", cell: (row) => row.record.claimed_rank ?? NOTHING },
      { head: "Measured", kind: ".number",
        cell: (row) => (row.measured_rank ? `${isShared(row) ? "=" : ""}${row.measured_rank}` : NOTHING) },
      { head: "Record", kind: ".name", cell: ({ record }) => html("a", { href: record.link }, record.label) },
      { head: "Claim", kind: ".number.wide", cell: (row) => latency(row.claimed_ns) },
      { head: "Measured gap", kind: ".number.wide", cell: (row) => [deviation(row.ratio),
        row.low !== row.high && html("small", `${deviation(row.low)} to ${deviation(row.high)}`)] },
      ratioColumn(rows),
    ].filter(Boolean), rows));
}

function ranksSection() {
  if (content.boards.length === 0) return null;
  const byDigest = new Map(records.map((record) => [record.run_digest, record]));
  const place = (board) => Object.keys(ORDERS).indexOf(board.order);
  const boards = [...content.boards].sort((a, b) => place(a) - place(b));
  const views = (some) => some.map((board) => boardView(board, byDigest));
  const unfold = ({ target }) => target.replaceWith(...views(boards.slice(BOARDS_SHOWN)));

  return section("ranks", "Claimed against measured order",
    html("p.legend", verdictBadge("inconclusive", false, "claimed"), verdictBadge("match", true, "measured"),
      verdictBadge("slower", true, "measured, and overtaken by a worse claim")),
    views(boards.slice(0, BOARDS_SHOWN)),
    boards.length > BOARDS_SHOWN &&
      html("button", { onclick: unfold }, `Show all ${count(boards.length)} groups`),
    html("p.note", "Each group was rerun in rounds on one device. A gap is to the kernel of the best claim. " +
      "Two records differ if the interval of their ratio excludes 1 and the gap exceeds 0.5%; otherwise they share " +
      "a rank, as in =1. The order changes no level."));
}
