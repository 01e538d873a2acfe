// Puts the page together, and shows what the address names: #record=DIGEST or #show=FILTER.

const list = records.length > 0 && new RecordList();
const overview = html("div", { id: "overview" }, answerSection(), list && [
  doubtsSection(),
  ranksSection(),
  scatterSection(),
  html("div.pair", levelsSection(), timeSection()),
  partsSection(),
  blockedSection(),
  devicesSection(),
  list.node,
]);
const detail = html("div", { id: "detail", hidden: true });
let leftAt = { top: 0, focus: null };

function showRecord(prefix) {
  const found = records.filter((record) => record.hex.startsWith(prefix.replace("sha256:", "")));
  if (!overview.hidden) leftAt = { top: scrollY, focus: document.activeElement };
  fill(detail, html("p.back", html("a", { href: "#overview" }, "← The whole campaign")),
    found.length === 1 ? recordView(found[0]) : html("section.answer",
      html("h2", { tabindex: -1 }, `The link names ${counted(found.length, "record")} of this campaign`)));
  [overview.hidden, detail.hidden] = [true, false];
  scrollTo(0, 0);
  detail.querySelector("h2").focus({ preventScroll: true });
}

function showOverview(filter) {
  const returning = overview.hidden;
  [overview.hidden, detail.hidden] = [false, true];
  if (returning) {
    scrollTo(0, leftAt.top);
    leftAt.focus?.focus({ preventScroll: true });
  }
  if (!list || !isPresent(filter)) return;
  list.showOnly(filter);
  // Or the same link would do nothing the second time.
  history.replaceState(null, "", "#overview");
}

function route() {
  const address = new URLSearchParams(location.hash.slice(1));
  if (address.has("record")) showRecord(address.get("record"));
  else showOverview(address.get("show"));
}

function onKey(event) {
  if (event.key === "Escape" && overview.hidden) {
    location.hash = "overview";
  } else if (event.key === "/" && list && !overview.hidden && event.target !== list.search) {
    event.preventDefault();
    list.search.focus();
  }
}

document.body.append(
  html("header",
    html("h1", html("small", "Reprise campaign"), campaign.name),
    html("p.note", `${campaign.state.replaceAll("_", " ")} · enqueued ${instant(campaign.created_at)}` +
      ` · as of ${instant(campaign.as_of)}`)),
  html("main", overview, detail),
  html("footer.note",
    "A record is a published timing, and its latency is the claim. It is verified when more devices " +
    "confirm the claim than refute it, fewer than two refute it, and no rerun is a veto; and " +
    "replicated when two independent workers confirm it. Reruns count from whichever campaign."));
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
route();
