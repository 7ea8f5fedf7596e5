/* Whose wait it is. All waits end in the same frames of the scheduler, so self time would tell nothing of them. */
/* global BLOCKED, ROOT */
/* exported Owners */
"use strict";

const RUNTIME_BINARY = /^(\[vdso|(lib(c|pthread|rt|stdc\+\+|c\+\+|uClibc)|ld-musl)[-.])/;
const RUNTIME_SOURCE = /\/usr\/include\/|\/c\+\+\/|^\/rustc\//; // inlined or instantiated in the program

class Owners {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.isUsers = profile.frames.map(({ func }) => func.kind !== "state" && !func.isKernel);
    this.isRuntimes = profile.frames.map(({ func, file }) => (
      RUNTIME_BINARY.test(func.binary) || RUNTIME_SOURCE.test(file)
    ));
    this.known = new Uint32Array(profile.rows.count);
  }

  /**
   * The node of the function that was preempted, or that blocked through the kernel and the C library.
   * @param {number} row of a wait
   */
  of(row) {
    this.known[row] = this.known[row] || this.find(row);
    return this.known[row];
  }

  /**
   * In a stack that shows no such function, it is the innermost frame outside the kernel.
   * @param {number} row
   */
  find(row) {
    const { rows, nodes: { frames, parents } } = this.profile;
    let innermost = ROOT;
    for (let node = rows.nodes[row]; this.profile.frameOf(node).func.kind !== "thread"; node = parents[node]) {
      if (!this.isUsers[frames[node]]) continue;
      if (innermost !== ROOT && this.profile.frameOf(node).func.kind === "marker") break;
      if (rows.series[row] !== BLOCKED || !this.isRuntimes[frames[node]]) return node;
      innermost = innermost || node;
    }
    return innermost || rows.nodes[row];
  }
}
