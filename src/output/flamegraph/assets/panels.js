/* The parts of the page that are text: its head, the thread list, the table and the tooltip. Names from the
 * recording enter the page only through element(), and so only as text. */
/* exported byId, percent, showAbout, showThreads, showTable, showTooltip */
"use strict";

const MOST_TABLE_ROWS = 200;
const MOST_THREAD_NAMES = 200;
const MOST_THREADS_OF_A_NAME = 64;
const GOOD_SHARE = 0.95;
const TOOLTIP_GAP = 16;
const MARKER_NOTES = new Map([
  ["[truncated]", "These stacks were deeper than their snapshots, so their outer frames are missing."],
  ["[incomplete]", "These stacks could not be followed to their root. 'unspool doctor' says why."],
  ["[gap]", "Callers are missing here, and cannot be known."],
]);

function byId(id) {
  return document.getElementById(id);
}

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return `${share.toFixed(share < 10 ? 2 : 1)}%`;
}

function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function duration(nanoseconds) {
  return nanoseconds >= 1e9 ? `${(nanoseconds / 1e9).toFixed(2)} s` : `${(nanoseconds / 1e6).toFixed(2)} ms`;
}

function showAbout(about) {
  document.title = `${about.title} – flame graph`;
  byId("title").textContent = about.title;
  byId("command").textContent = byId("command").title = about.command;
  const facts = [
    [about.totals + (about.lost ? "" : "; none lost"), about.lost ? "poor" : ""],
    [about.quality, about.complete >= about.samples * GOOD_SHARE ? "good" : "poor"],
    [about.otherEvents],
    [about.machine],
  ];
  byId("facts").append(...facts.filter(([text]) => text).map(([text, grade]) => element("li", text, grade)));
}

/* An option's value is "comm:NAME", "tid:NUMBER:NAME", or empty for all. */
function showThreads(profile) {
  const option = (text, value, weight) =>
    Object.assign(element("option", `${text} – ${percent(weight, profile.weight)}`), { value });
  const heaviest = (list, most) => list.sort((a, b) => b.weight - a.weight).slice(0, most);
  const groups = new Map();
  for (const thread of profile.threads) {
    if (!groups.has(thread.name)) groups.set(thread.name, { name: thread.name, weight: 0, threads: [] });
    groups.get(thread.name).weight += thread.weight;
    groups.get(thread.name).threads.push(thread);
  }
  const select = byId("thread");
  const tids = new Set(profile.threads.map((thread) => thread.tid));
  select.append(Object.assign(element("option", `All threads (${tids.size})`), { value: "" }));
  for (const { name, weight, threads } of heaviest(Array.from(groups.values()), MOST_THREAD_NAMES)) {
    if (groups.size > 1 && threads.length > 1) {
      select.append(option(`${name}, ${count(threads.length, "thread")}`, `comm:${name}`, weight));
    }
    for (const thread of heaviest(threads, MOST_THREADS_OF_A_NAME)) {
      select.append(option(`${name} ${thread.tid}`, `tid:${thread.tid}:${name}`, thread.weight));
    }
  }
}

function showTable(profile, { byTotal, isListed, chosen, onPoint, onChoose }) {
  const [first, second] = byTotal ? ["totalWeight", "ownWeight"] : ["ownWeight", "totalWeight"];
  const rows = profile.rows
    .filter((func) => func.totalWeight && isListed(func))
    .sort((a, b) => b[first] - a[first] || b[second] - a[second] || a.rank - b.rank)
    .slice(0, MOST_TABLE_ROWS);
  byId("hottest").replaceChildren(...rows.map((func) => {
    const row = element("tr", "", func === chosen ? "chosen" : "");
    const name = element("td", func.shortName, func.kind);
    name.append(element("small", func.binary));
    const share = (weight) => element("td", percent(weight, profile.chosenWeight));
    row.append(share(func.ownWeight), share(func.totalWeight), name);
    row.style.setProperty("--share", percent(func[first], rows[0][first]));
    row.title = func.name;
    row.tabIndex = 0;
    row.addEventListener("mouseenter", () => onPoint(func));
    row.addEventListener("mouseleave", () => onPoint(null));
    row.addEventListener("click", () => onChoose(func));
    row.addEventListener("keydown", (event) => event.key === "Enter" && onChoose(func));
    return row;
  }));
}

function describeBox(profile, box) {
  const { func } = box;
  const amounts = {
    nanoseconds: [duration(box.weight)],
    events: [count(box.weight, "event")],
    samples: [],
  }[profile.about.unit];
  const figures = [percent(box.weight, profile.chosenWeight), ...amounts, count(box.samples, "sample")];
  if (!box.upwards && box.ownWeight) figures.push(`${percent(box.ownWeight, profile.chosenWeight)} self`);
  return [
    ["name", func.name],
    ["figures", figures.join(" · ")],
    [`place ${func.kind}`, func.binary && func.kind === "inline" ? `${func.binary}, inlined` : func.binary],
    ["note", box.source],
    ["note", func.kind === "marker" && MARKER_NOTES.get(func.name)],
    ["note", func.isInferred && "Inferred from other samples of this thread."],
  ].filter(([, text]) => text).map(([className, text]) => element("div", text, className));
}

/* Beside `point`; without a box or a point, it is hidden. */
function showTooltip(profile, box, point) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !box || !point;
  if (tooltip.hidden) return;
  tooltip.replaceChildren(...describeBox(profile, box));
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = point.y + TOOLTIP_GAP + offsetHeight < window.innerHeight;
  const left = Math.min(point.x + TOOLTIP_GAP, window.innerWidth - offsetWidth - TOOLTIP_GAP);
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${Math.max(0, fitsBelow ? point.y + TOOLTIP_GAP : point.y - TOOLTIP_GAP - offsetHeight)}px`;
}
