/* The boxes of a view of the call tree. */
/* global ROOT */
/* exported rootBox */
"use strict";

/* A box merges the nodes of one function that have the same callers or, upwards, the same callees. Its children
 * are found when first needed, so that a view costs what is visible and not what was recorded. */
class Box {
  /**
   * @param {Tally} tally
   * @param {boolean} upwards
   * @param {?Box} parent
   * @param {Func} func
   */
  constructor(tally, upwards, parent, func) {
    this.tally = tally;
    this.upwards = upwards;
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.weight = 0;
    /** @type {number[]} three numbers for each: a node, and the first and the end of a run of rows under it */
    this.parts = [];
    /** @type {?Box[]} */
    this.knownChildren = null;
    /** @type {?number[]} */
    this.knownSides = null;
  }

  /** @typedef {(node: number, first: number, end: number) => void} PartVisitor */

  /** @type {PartVisitor} */
  add(node, first, end) {
    const { parts } = this;
    const last = parts.length - 3;
    if (last >= 0 && parts[last] === node && parts[last + 2] === first) parts[last + 2] = end;
    else parts.push(node, first, end);
    this.weight += this.tally.weights.between(first, end);
  }

  /** @param {PartVisitor} visit */
  forEachPart(visit) {
    const { parts } = this;
    for (let i = 0; i < parts.length; i += 3) visit(parts[i], parts[i + 1], parts[i + 2]);
  }

  /** @param {PartVisitor} visit is given the parts one step further from the view's root */
  step(visit) {
    const { rows, nodes: { parents, ends, firstRows } } = this.tally.profile;
    if (!this.upwards) {
      this.forEachPart((node) => {
        for (let child = node + 1; child < ends[node]; child = ends[child]) {
          visit(child, firstRows[child], firstRows[ends[child]]);
        }
      });
    } else if (this.func.id === ROOT) {
      for (let row = 0; row < rows.count; row++) visit(rows.nodes[row], row, row + 1);
    } else {
      this.forEachPart((node, first, end) => parents[node] !== ROOT && visit(parents[node], first, end));
    }
  }

  /** @returns {Box[]} */
  get children() {
    if (this.knownChildren) return this.knownChildren;
    const { tally, upwards } = this;
    /** @type {Map<Func, Box>} */
    const found = new Map();
    /** @type {Box | undefined} */
    let box;
    this.step((node, first, end) => {
      if (!tally.weights.between(first, end)) return;
      const { func } = tally.profile.frameOf(node);
      const key = upwards ? func.plain : func;
      if (!box || box.func !== key) box = found.get(key);
      if (!box) found.set(key, box = new Box(tally, upwards, this, key));
      box.add(node, first, end);
    });
    const children = Array.from(found.values());
    children.sort((a, b) => (upwards && b.weight - a.weight) || a.func.rank - b.func.rank);
    let start = this.start;
    for (const child of children) {
      child.start = start;
      start += child.weight;
    }
    this.knownChildren = children;
    return children;
  }

  /** @param {Sums} sums */
  total(sums) {
    let sum = 0;
    this.forEachPart((node, first, end) => { sum += sums.between(first, end); });
    return sum;
  }

  /* Its totals before and after, in a comparison. */
  get sides() {
    this.knownSides = this.knownSides || this.tally.sides.map((sums) => this.total(sums));
    return this.knownSides;
  }

  /**
   * The part of the total that is the function's own. Upwards, only the view's root has one.
   * @param {Sums} sums
   */
  self(sums) {
    let sum = 0;
    this.forEachPart((node) => { sum += this.tally.self(node, sums); });
    return sum;
  }

  /**
   * Where the function was, or made its call. The heaviest comes first.
   * @returns {{file: string, line: number, weight: number}[]}
   */
  get lines() {
    const { profile, weights } = this.tally;
    /** @type {Map<Frame, number>} */
    const byFrame = new Map();
    this.forEachPart((node, first, end) => {
      const frame = profile.frameOf(node);
      byFrame.set(frame, (byFrame.get(frame) || 0) + weights.between(first, end));
    });
    /** @type {Map<string, {file: string, line: number, weight: number}>} the forms of a function share lines */
    const lines = new Map();
    for (const [{ file, line }, weight] of byFrame) {
      const entry = lines.get(`${line} ${file}`) || { file, line, weight: 0 };
      entry.weight += weight;
      if (file && weight) lines.set(`${line} ${file}`, entry);
    }
    return Array.from(lines.values()).sort((a, b) => b.weight - a.weight || a.line - b.line);
  }

  /**
   * The functions from the view's root to this box, as descend() takes them.
   * @returns {number[]}
   */
  get path() {
    const ids = [];
    for (let box = /** @type {Box} */ (this); box.parent; box = box.parent) ids.push(box.func.id);
    return ids.reverse();
  }

  /**
   * As far along `path` as this view goes.
   * @param {number[]} path
   */
  descend(path) {
    /** @type {Box} */
    let box = this;
    for (const id of path) {
      const child = box.children.find((each) => each.func.id === id);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/**
 * The box of everything, or of all calls of the function `focus`.
 * @param {Tally} tally
 * @param {boolean} upwards
 * @param {?Func} focus
 */
function rootBox(tally, upwards, focus) {
  const { profile } = tally;
  const { count, frames, ends, firstRows } = profile.nodes;
  const root = new Box(tally, upwards, null, focus || profile.functions[ROOT]);
  for (let node = ROOT; node < count;) {
    const isOfRoot = profile.plainOfFrame[frames[node]] === root.func.id;
    if (isOfRoot) root.add(node, firstRows[node], profile.endRow(node));
    node = isOfRoot ? ends[node] : node + 1;
  }
  return root;
}
