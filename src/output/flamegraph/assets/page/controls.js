/* What the page's buttons and keys do. The graph, the table and the timeline handle those of their own. */
/* global byId, hideTooltip */
/* exported listen */
"use strict";

/** @param {Page} page */
function commandsOf(page) {
  /** @type {(key: StateKey, value: string) => void} */
  const toggle = (key, value) => page.update({ [key]: page.state[key] ? "" : value }, false);
  const { measures } = page.profile.about;
  const isInTimeline = () => document.activeElement === byId("lanes");
  const zoomTimeIn = () => page.range && page.update({ window: page.state.time });
  const zoomTimeOut = () => page.update({ window: "" });
  const flip = () => toggle("flip", "1");
  const switchTheme = () => page.update({ theme: page.isDark ? "light" : "dark" }, false);
  const goBack = () => {
    /** @type {StateKey[]} */
    const keys = isInTimeline() ? ["time", "window"] : [];
    keys.push("zoom", "focus", "search", "time", "window");
    const key = keys.find((each) => page.state[each]);
    if (key) page.update({ [key]: "" });
  };
  /** @type {Record<string, () => unknown>} */
  const buttons = {
    callees: () => page.update({ view: "", zoom: "" }),
    callers: () => page.update({ view: "callers", zoom: "" }),
    focus: () => page.update({ focus: "", zoom: "" }),
    reset: () => page.zoomTo(page.root),
    flip,
    theme: switchTheme,
    fold: () => toggle("lanes", "hidden"),
    "by-self": () => page.update({ order: "" }, false),
    "by-total": () => page.update({ order: "total" }, false),
    "range-in": zoomTimeIn,
    "range-out": zoomTimeOut,
    "range-clear": () => page.update({ time: "" }),
  };
  /** @type {Record<string, () => unknown>} */
  const keys = {
    Enter: () => (isInTimeline() ? zoomTimeIn() : page.zoomTo(page.graph.target)),
    Backspace: () => (isInTimeline() ? zoomTimeOut() : page.zoomTo(page.graph.zoomed.parent)),
    Escape: goBack,
    "/": () => /** @type {HTMLInputElement} */ (byId("search")).select(),
    c: () => page.update({ view: page.state.view ? "" : "callers", zoom: "" }),
    f: () => page.toggleFocus(page.graph.target.func.plain),
    i: flip,
    r: () => {
      page.update({ lanes: "" }, false);
      byId("lanes").focus();
    },
    t: switchTheme,
    w: () => page.update({ weight: measures[(measures.indexOf(page.measure) + 1) % measures.length].key }),
  };
  for (const arrow of ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"]) keys[arrow] = () => page.graph.move(arrow);
  return { buttons, keys };
}

/**
 * @param {Page} page
 * @param {Record<string, () => unknown>} keys
 * @param {KeyboardEvent} event
 */
function onKey(page, keys, event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const isModified = event.ctrlKey || event.metaKey;
  const key = isModified && event.key === "f" ? "/" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.defaultPrevented || event.altKey || (isModified && key !== "/")) return;
  if (target === byId("search")) {
    if (key === "Escape") page.update({ search: "" }, false);
    if (key === "Escape" || key === "Enter") byId("scroller").focus();
    return;
  }
  if (target.matches("select") || (key.startsWith("Arrow") && target.matches("#source, #findings *"))) return;
  if ((key === "Enter" && target.matches("button, summary")) || !keys[key]) return;
  event.preventDefault();
  keys[key]();
}

/** @param {Page} page */
function listen(page) {
  const { buttons, keys } = commandsOf(page);
  for (const [id, action] of Object.entries(buttons)) {
    byId(id).addEventListener("click", () => {
      action();
      /* A button that hides itself would take the keyboard's focus with it. */
      if (byId(id).hidden) byId(id.startsWith("range") ? "lanes" : "scroller").focus();
    });
  }
  /** @param {string} id */
  const valueOf = (id) => /** @type {HTMLInputElement} */ (byId(id)).value;
  byId("thread").addEventListener("change", () => page.update({ thread: valueOf("thread") }));
  byId("search").addEventListener("input", () => page.update({ search: valueOf("search") }, false));
  window.addEventListener("keydown", (event) => onKey(page, keys, event));
  window.addEventListener("scroll", () => page.graph.hasKeys || hideTooltip());
  window.addEventListener("hashchange", () => page.followAddress());
  page.prefersDark.addEventListener("change", () => page.redraw());
  const sizes = new ResizeObserver(() => page.redraw());
  for (const id of ["scroller", "lanes"]) sizes.observe(byId(id));
}
