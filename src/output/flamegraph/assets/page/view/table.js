/* The table of the hottest functions. */
/* global byId, changeColumns, element, percent, splitScope */
/* exported Table */
"use strict";

const MOST_TABLE_ROWS = 200;
const TWIN_CONTEXT = 12;
const TWIN_LENGTH = 48;
const SELF_WORDS = "Samples taken in the function";
const OWN_WORDS = "Time in the function, and in the waits that it began through the kernel and the C library";

/** @typedef {{sizes: Float64Array, cell: (func: Func) => HTMLElement}} Column `sizes` give the order, by id */

/**
 * @param {Tally} tally
 * @returns {Column[]} self and total
 */
function shareColumns(tally) {
  const { self, total } = tally.byFunction(tally.weights);
  return [self, total].map((sizes) => (
    { sizes, cell: ({ id }) => element("td", "", percent(sizes[id], tally.weights.all)) }
  ));
}

/**
 * Where a function's full name parts from those of others that read the same in the table.
 * @param {Func} func
 * @param {Func[]} listed
 */
function distinction({ name, shortName, binary }, listed) {
  const twins = listed.filter((other) => other.shortName === shortName && other.binary === binary);
  const shared = twins.filter((other) => other.name !== name).map((other) => {
    let length = 0;
    while (name[length] === other.name[length]) length++;
    return length;
  });
  if (!shared.length) return "";
  const start = Math.max(0, Math.max(...shared) - TWIN_CONTEXT);
  const end = start + TWIN_LENGTH;
  return `${start ? "…" : ""}${name.slice(start, end)}${end < name.length ? "…" : ""}`;
}

/**
 * A name that is too long loses the start of its scope, and then wraps.
 * @param {Func} func
 * @param {Func[]} listed
 * @param {boolean} hasSource
 */
function nameCell(func, listed, hasSource) {
  const [scope, own] = splitScope(func.shortName);
  const name = element("span", "name", element("span", "scope", element("bdi", "", scope)), element("span", "", own));
  const twin = distinction(func, listed);
  const line = element("div", func.kind, name, element("small", "", func.binary));
  if (hasSource) line.append(element("kbd", "", "source"));
  return element("td", "", line, twin && element("small", "twin", twin));
}

class Table {
  /** @param {{choose: (func: Func) => void, point: (func: ?Func) => void}} actions */
  constructor(actions) {
    this.body = /** @type {HTMLTableSectionElement} */ (byId("hottest"));
    /** @type {Func[]} */
    this.listed = [];
    /** @param {Event} event */
    const functionAt = (event) => this.listed[this.indexOf(event.target)] || null;
    this.body.addEventListener("pointerover", (event) => (
      event.pointerType !== "touch" && actions.point(functionAt(event))
    ));
    this.body.addEventListener("pointerleave", () => actions.point(null));
    this.body.addEventListener("click", (event) => actions.choose(functionAt(event)));
    this.body.addEventListener("keydown", (event) => {
      const index = this.indexOf(event.target);
      const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: this.listed.length - 1 }[event.key];
      if (event.key === "Enter" || event.key === " ") actions.choose(functionAt(event));
      else if (next === undefined) return;
      else if (this.body.rows[next]) this.focusRow(next);
      event.preventDefault();
    });
  }

  /** @param {?EventTarget} target */
  indexOf(target) {
    return Array.from(this.body.rows).findIndex((row) => row.contains(/** @type {Node} */ (target)));
  }

  /**
   * Tab stops at one row only, and arrows lead to the others.
   * @param {number} index
   */
  makeTabStop(index) {
    Array.from(this.body.rows).forEach((row, each) => { row.tabIndex = each === index ? 0 : -1; });
  }

  /** @param {number} index */
  focusRow(index) {
    this.makeTabStop(index);
    this.body.rows[index].focus();
  }

  /**
   * @param {Tally} tally
   * @param {{byTotal: boolean, matches: ?Matches, chosen: ?Func, source: Source}} options
   */
  show(tally, { byTotal, matches, chosen, source }) {
    const focused = this.listed[this.indexOf(document.activeElement)];
    Object.assign(byId("by-self"), { textContent: tally.selfLabel, title: tally.hasWaits ? OWN_WORDS : SELF_WORDS });
    const { total } = tally.byFunction(tally.weights);
    const columns = tally.profile.isComparison ? changeColumns(tally) : shareColumns(tally);
    const [first, second] = [columns[Number(byTotal)].sizes, columns[Number(!byTotal)].sizes];
    const found = matches ? Array.from(matches.functions) : [];
    const findsOnlyThreads = found.length > 0 && found.every(({ kind }) => kind === "thread");
    this.listed = (matches && !findsOnlyThreads ? found : tally.profile.functions)
      .filter((func) => total[func.id] && func.kind !== "thread")
      .sort((a, b) => first[b.id] - first[a.id] || second[b.id] - second[a.id] || a.rank - b.rank)
      .slice(0, MOST_TABLE_ROWS);
    this.body.replaceChildren(...this.listed.map((func) => {
      const name = nameCell(func, this.listed, source.functions.has(func));
      const row = element("tr", func === chosen ? "chosen" : "", ...columns.map(({ cell }) => cell(func)), name);
      row.style.setProperty("--share", `${(100 * first[func.id]) / (first[this.listed[0].id] || 1)}%`);
      row.title = func.name;
      return row;
    }));
    if (focused && this.listed.length) this.focusRow(Math.max(0, this.listed.indexOf(focused)));
    else this.makeTabStop(0);
  }
}
