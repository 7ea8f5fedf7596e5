/* Ties the page together. All that the reader chooses is one set of strings, kept in the address after "#",
 * so that a view can be sent on, and Back undoes a step. */
/* global Painter, Profile, byId, percent, showAbout, showThreads, showTable, showTooltip */
"use strict";

const STATE_KEYS = ["thread", "view", "focus", "zoom", "search", "order", "flip", "theme"];
const ROWS_REVEALED = 20;

const profile = new Profile(JSON.parse(byId("profile").textContent));
const painter = new Painter(byId("scroller"), byId("extent"), byId("canvas"));
const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");

let state = {};
let root = null;
let zoomed = null;
let current = null; // the box under the mouse, or reached with the keys
let pointed = null; // the function under the mouse in the table

function paint() {
  painter.paint((func) => (pointed ? func.row === pointed : !state.search || func.isMatch), current);
}

function setCurrent(box, point) {
  const isNew = box !== current;
  current = box;
  byId("canvas").style.cursor = box ? "pointer" : "";
  showTooltip(profile, box, point);
  if (isNew) paint();
}

function focusedFunction() {
  return profile.rows.find((func) => String(func.id) === state.focus);
}

function isDark() {
  return state.theme ? state.theme === "dark" : prefersDark.matches;
}

function toggleFocus(func) {
  update({ focus: func === focusedFunction() ? "" : String(func.id), zoom: "" });
}

function showControls() {
  const press = (id, isPressed) => byId(id).setAttribute("aria-pressed", isPressed);
  press("callees", state.view !== "callers");
  press("callers", state.view === "callers");
  press("by-self", state.order !== "total");
  press("by-total", state.order === "total");
  const focus = focusedFunction();
  byId("focus").hidden = !focus;
  byId("focus").textContent = focus ? focus.shortName : "";
  byId("reset").hidden = zoomed === root;
  byId("thread").value = state.thread;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  document.documentElement.classList.toggle("dark", isDark());
}

function showMatches() {
  byId("matched").textContent = state.search ? percent(profile.search(state.search), profile.chosenWeight) : "";
}

function showHottest() {
  showTable(profile, {
    byTotal: state.order === "total",
    isListed: (func) => !state.search || func.isMatch,
    chosen: focusedFunction(),
    onChoose: toggleFocus,
    onPoint(func) {
      pointed = func;
      paint();
    },
  });
}

/* Redoes only what depends on the parts of the state that have changed. */
function show(next) {
  const before = state;
  const changed = (...keys) => keys.some((key) => next[key] !== before[key]);
  state = next;
  current = pointed = null;
  if (changed("thread")) {
    profile.chooseThreads(({ name, tid }) => ["", `comm:${name}`, `tid:${tid}:${name}`].includes(state.thread));
  }
  if (changed("thread", "view", "focus")) root = profile.view(state.view === "callers", focusedFunction());
  if (changed("thread", "search")) showMatches();
  if (changed("thread", "search", "order", "focus")) showHottest();
  zoomed = root.descend(state.zoom ? state.zoom.split(".").map(Number) : []);
  showControls();
  showTooltip(profile, null, null);
  painter.layOut(zoomed, Boolean(state.flip));
  if (changed("thread", "view", "focus", "zoom", "flip")) painter.reveal(zoomed.depth, ROWS_REVEALED);
  paint();
}

function showAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const next = Object.fromEntries(STATE_KEYS.map((key) => [key, parameters.get(key) || ""]));
  if (STATE_KEYS.some((key) => next[key] !== state[key])) show(next);
}

function update(changes, isStep = true) {
  show({ ...state, ...changes });
  const hash = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  if (isStep) location.hash = hash;
  else location.replace(hash);
}

function zoomTo(box) {
  if (box) update({ zoom: box.path.join(".") });
}

function setView(view) {
  update({ view, zoom: "" });
}

function flip() {
  update({ flip: state.flip ? "" : "1" }, false);
}

function switchTheme() {
  update({ theme: isDark() ? "light" : "dark" }, false);
}

function goBack() {
  const key = ["zoom", "focus", "search"].find((each) => state[each]);
  if (key) update({ [key]: "" });
}

function goTo(box) {
  if (box) painter.reveal(box.depth);
  if (box) setCurrent(box, painter.locate(box));
}

function moveInwards(from) {
  const drawn = (painter.rows[from.depth + 1] || []).filter(({ box }) => box.parent === from);
  if (drawn.length) goTo(drawn.reduce((a, b) => (b.width > a.width ? b : a)).box);
}

function moveSideways(from, step) {
  const row = painter.rows[from.depth].map(({ box }) => box);
  goTo(row[row.indexOf(from) + step]);
}

const KEY_ACTIONS = new Map(Object.entries({
  ArrowDown: (box) => (state.flip ? goTo(box.parent) : moveInwards(box)),
  ArrowUp: (box) => (state.flip ? moveInwards(box) : goTo(box.parent)),
  ArrowLeft: (box) => moveSideways(box, -1),
  ArrowRight: (box) => moveSideways(box, 1),
  Enter: zoomTo,
  Backspace: () => zoomTo(zoomed.parent),
  Escape: goBack,
  "/": () => byId("search").select(),
  c: () => setView(state.view ? "" : "callers"),
  f: (box) => box.func.kind !== "thread" && toggleFocus(box.func.row),
  i: flip,
  t: switchTheme,
}));

function onKey(event) {
  const isModified = event.ctrlKey || event.metaKey;
  const key = isModified && event.key === "f" ? "/" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.altKey || (isModified && key !== "/")) return;
  if (event.target === byId("search")) {
    if (key === "Escape") update({ search: "" }, false);
    if (key === "Escape" || key === "Enter") byId("scroller").focus();
    return;
  }
  const isForControl = event.target.matches("select") || (key === "Enter" && event.target.matches("button, tr"));
  if (isForControl || !KEY_ACTIONS.has(key)) return;
  event.preventDefault();
  if (key.startsWith("Arrow")) byId("scroller").focus();
  KEY_ACTIONS.get(key)(current || zoomed);
}

function redraw() {
  showControls();
  painter.layOut(zoomed, Boolean(state.flip));
  setCurrent(null, null);
  paint();
}

function listen() {
  const on = (id, type, action) => byId(id).addEventListener(type, action);
  const boxUnder = (event) => painter.boxAt(event.offsetX, event.offsetY);
  on("canvas", "mousemove", (event) => setCurrent(boxUnder(event), { x: event.clientX, y: event.clientY }));
  on("canvas", "mouseleave", () => setCurrent(null, null));
  on("canvas", "click", (event) => zoomTo(boxUnder(event)));
  on("scroller", "scroll", paint);
  on("callees", "click", () => setView(""));
  on("callers", "click", () => setView("callers"));
  on("thread", "change", (event) => update({ thread: event.target.value }));
  on("focus", "click", () => update({ focus: "", zoom: "" }));
  on("reset", "click", () => zoomTo(root));
  on("search", "input", (event) => update({ search: event.target.value }, false));
  on("flip", "click", flip);
  on("theme", "click", switchTheme);
  on("by-self", "click", () => update({ order: "" }, false));
  on("by-total", "click", () => update({ order: "total" }, false));
  window.addEventListener("keydown", onKey);
  window.addEventListener("hashchange", showAddress);
  prefersDark.addEventListener("change", redraw);
  new ResizeObserver(redraw).observe(byId("scroller"));
}

showAbout(profile.about);
showThreads(profile);
showAddress();
listen();
