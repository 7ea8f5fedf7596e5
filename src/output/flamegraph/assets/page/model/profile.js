/* What was recorded: functions, frames, threads and the call tree. It never changes. */
/* global AFTER, Moments, Owners, Unpacker */
/* exported Profile, ROOT */
"use strict";

const ROOT = 0; // as a node, a frame and a function

class Func {
  /**
   * @param {number} id
   * @param {PageData["functions"][0]} fields
   * @param {string[]} texts
   */
  constructor(id, [name, shortName, binary, kind, isInferred], texts) {
    this.id = id;
    this.key = `${name} ${binary} ${kind === "thread"}`;
    this.name = texts[name];
    this.shortName = texts[shortName];
    this.binary = texts[binary];
    this.kind = kind;
    this.isKernel = kind === "kernel" || this.binary === "[kernel]"; // the second, if it is inlined
    this.isInferred = isInferred;
    this.rank = 0; // by name
    /** @type {Func} stands for all forms of the function: called, inlined and inferred */
    this.plain = this;
  }
}

/** @typedef {{func: Func, file: string, line: number}} Frame */
/** @typedef {{id: number, name: string, tid: number}} Thread */
/** @typedef {{words: string, self: boolean, total: boolean, isClear: boolean}} Verdict as struct flame_verdict */

/** @param {PageData} data */
function readFunctions(data) {
  const functions = data.functions.map((fields, id) => new Func(id, fields, data.texts));
  /** @type {Map<string, Func>} */
  const plainest = new Map();
  /** @param {Func} func */
  const oddness = (func) => 2 * Number(func.isInferred) + Number(func.kind === "inline");
  for (const func of functions.slice(1)) {
    const other = plainest.get(func.key);
    if (!other || oddness(func) < oddness(other)) plainest.set(func.key, func);
  }
  for (const func of functions.slice(1)) func.plain = plainest.get(func.key) || func;
  const byName = functions.slice().sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
  byName.forEach((func, rank) => { func.rank = rank; });
  return functions;
}

/* A row is what one thread did in one stack, in one series. A node is one frame, and so one source line, of the
 * stacks that agree up to it. Nodes are numbered in preorder, and rows in the order of their nodes, so that the
 * nodes and rows under a node are each one run of numbers. */
class Profile {
  /** @param {PageData} data */
  constructor(data) {
    const { texts, frames, counts } = data;
    this.about = data.about;
    this.findings = data.findings;
    this.excerpts = data.excerpts;
    /** @type {Verdict[]} */
    this.verdicts = data.verdicts.map(([words, self, total, isClear]) => (
      { words: texts[words], self, total, isClear }
    ));
    this.isComparison = data.verdicts.length > 0;
    this.functions = readFunctions(data);
    /** @type {Frame[]} */
    this.frames = Array.from({ length: frames.length / 3 }, (_, i) => (
      { func: this.functions[frames[3 * i]], file: texts[frames[3 * i + 1]], line: frames[3 * i + 2] }
    ));
    /** @type {Thread[]} */
    this.threads = data.threads.map(([name, tid], id) => ({ id, name: texts[name], tid }));
    this.plainOfFrame = Uint32Array.from(this.frames, ({ func }) => func.plain.id);

    this.nodes = {
      count: counts.nodes,
      parents: new Uint32Array(counts.nodes),
      frames: new Uint32Array(counts.nodes),
      ends: new Uint32Array(counts.nodes), // the first node that is not under it
      firstRows: new Uint32Array(counts.nodes + 1),
      isOutermost: new Uint8Array(counts.nodes), // no caller is of the same function
    };
    this.rows = {
      count: counts.rows,
      nodes: new Uint32Array(counts.rows),
      threads: new Uint32Array(counts.rows),
      series: new Uint8Array(counts.rows),
      weights: new Float64Array(counts.rows),
      samples: new Float64Array(counts.rows),
    };
    this.seriesWeights = new Float64Array(AFTER + 1);
    this.readRows(new Unpacker(data.rows));
    this.moments = new Moments(new Unpacker(data.moments), counts.moments, this.rows, this.threads.length);
    this.owners = new Owners(this);
  }

  /** @param {Unpacker} packed */
  readRows(packed) {
    const { nodes, rows, plainOfFrame } = this;
    const calls = new Uint32Array(this.functions.length); // of each function, from the root to `node`
    let node = ROOT;
    let next = ROOT + 1;
    const leave = () => {
      calls[plainOfFrame[nodes.frames[node]]]--;
      nodes.ends[node] = next;
      node = nodes.parents[node];
    };
    for (let row = 0; row < rows.count; row++) {
      for (let left = packed.unsigned(); left; left--) leave();
      for (let entered = packed.unsigned(); entered; entered--) {
        nodes.parents[next] = node;
        node = next++;
        nodes.frames[node] = packed.unsigned();
        nodes.firstRows[node] = row;
        nodes.isOutermost[node] = Number(calls[plainOfFrame[nodes.frames[node]]]++ === 0);
      }
      rows.nodes[row] = node;
      rows.threads[row] = packed.unsigned();
      rows.series[row] = packed.unsigned();
      rows.weights[row] = packed.unsigned();
      rows.samples[row] = packed.unsigned();
      this.seriesWeights[rows.series[row]] += rows.weights[row];
    }
    while (node !== ROOT) leave();
    nodes.ends[ROOT] = next;
    nodes.firstRows[next] = rows.count;
  }

  /** @param {number} node */
  frameOf(node) {
    return this.frames[this.nodes.frames[node]];
  }

  /**
   * The first row that is not under the node.
   * @param {number} node
   */
  endRow(node) {
    return this.nodes.firstRows[this.nodes.ends[node]];
  }

  /**
   * Innermost first, without the thread's name.
   * @param {number} row
   */
  stackOf(row) {
    const { parents } = this.nodes;
    const stack = [];
    for (let node = this.rows.nodes[row]; node !== ROOT; node = parents[node]) stack.push(this.frameOf(node));
    return stack.filter(({ func }) => func.kind !== "thread");
  }
}
