/* The profile that html.c embeds, and the boxes of a view of it. Nothing here touches the page. */
/* exported Profile */
"use strict";

const ROOT = 0;

/* One box stands for the nodes of the call tree that it merges. Its children are found when first needed, so
 * that a view costs what is visible and not what was recorded. */
class Box {
  constructor(profile, upwards, parent, func) {
    Object.assign(this, { profile, upwards, parent, func });
    this.depth = parent ? parent.depth + 1 : 0;
    this.start = 0;
    this.weight = 0;
    this.samples = 0;
    this.parts = []; // {node, weight, samples}
    this.knownChildren = null;
  }

  add(node, weight, samples) {
    this.parts.push({ node, weight, samples });
    this.weight += weight;
    this.samples += samples;
  }

  /* Calls visit(node, weight, samples) for each node one step on. */
  step(visit) {
    const { parents, firstChildren, nextSiblings, own, total } = this.profile;
    if (this.upwards && this.func.id === ROOT) {
      own.weights.forEach((weight, node) => own.samples[node] && visit(node, weight, own.samples[node]));
      return;
    }
    for (const { node, weight, samples } of this.parts) {
      if (this.upwards) {
        if (parents[node] !== ROOT) visit(parents[node], weight, samples);
        continue;
      }
      for (let child = firstChildren[node]; child; child = nextSiblings[child]) {
        if (total.samples[child]) visit(child, total.weights[child], total.samples[child]);
      }
    }
  }

  get children() {
    if (this.knownChildren) return this.knownChildren;
    const found = new Map();
    this.step((node, weight, samples) => {
      const func = this.profile.functionOf(node);
      const key = this.upwards ? func.row : func;
      if (!found.has(key)) found.set(key, new Box(this.profile, this.upwards, this, key));
      found.get(key).add(node, weight, samples);
    });
    const order = this.upwards ? (a, b) => b.weight - a.weight : (a, b) => a.func.rank - b.func.rank;
    this.knownChildren = Array.from(found.values()).sort(order);
    let start = this.start;
    for (const child of this.knownChildren) {
      child.start = start;
      start += child.weight;
    }
    return this.knownChildren;
  }

  get ownWeight() {
    return this.parts.reduce((sum, part) => sum + this.profile.own.weights[part.node], 0);
  }

  get source() {
    const heaviest = this.parts.reduce((a, b) => (b.weight > a.weight ? b : a), this.parts[0]);
    return heaviest ? this.profile.texts[this.profile.sources[heaviest.node]] : "";
  }

  /* The functions from the view's root to this box, as descend() takes them. */
  get path() {
    const ids = [];
    for (let box = this; box.parent; box = box.parent) ids.push(box.func.id);
    return ids.reverse();
  }

  /* As far along `path` as this view goes. */
  descend(path) {
    let box = this;
    for (const id of path) {
      const child = box.children.find((each) => each.func.id === id);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

class Profile {
  constructor(data) {
    this.about = data.about;
    this.texts = data.texts;
    this.leaves = data.leaves;
    this.readFunctions(data.functions);
    this.readNodes(data.nodes);
    this.threads = data.threads.map(([id, tid]) => ({ name: this.functions[id].name, tid, weight: 0 }));
    this.weight = 0;
    for (let i = 0; i < this.leaves.length; i += 4) {
      this.threads[this.leaves[i + 1]].weight += this.leaves[i + 2];
      this.weight += this.leaves[i + 2];
    }
  }

  /* A function's `row` stands for all its forms: called, inlined and inferred. */
  readFunctions(list) {
    const { texts } = this;
    this.functions = list.map(([name, shortName, binary, kind, isInferred], id) => ({
      id,
      kind,
      isInferred,
      key: `${name} ${binary}`,
      name: texts[name],
      shortName: texts[shortName],
      binary: texts[binary],
    }));
    const rows = new Map();
    const oddness = (func) => func.isInferred * 2 + (func.kind === "inline");
    for (const func of this.functions.slice(1)) {
      if (!rows.has(func.key) || oddness(func) < oddness(rows.get(func.key))) rows.set(func.key, func);
    }
    for (const func of this.functions) func.row = func.id === ROOT ? func : rows.get(func.key);
    this.rows = Array.from(rows.values()).filter((func) => func.kind !== "thread");
    const byName = (a, b) => (a.name > b.name) - (a.name < b.name);
    this.functions.slice().sort(byName).forEach((func, rank) => { func.rank = rank; });
  }

  readNodes(list) {
    const count = list.length / 3;
    for (const name of ["parents", "functionIds", "sources", "firstChildren", "nextSiblings"]) {
      this[name] = new Uint32Array(count);
    }
    for (let node = 1; node < count; node++) {
      const parent = node - list[node * 3];
      this.parents[node] = parent;
      this.functionIds[node] = list[node * 3 + 1];
      this.sources[node] = list[node * 3 + 2];
      this.nextSiblings[node] = this.firstChildren[parent];
      this.firstChildren[parent] = node;
    }
  }

  functionOf(node) {
    return this.functions[this.functionIds[node]];
  }

  /* Counts only the threads that `isChosen`. Views made earlier are void. */
  chooseThreads(isChosen) {
    const { leaves, parents } = this;
    const chosen = this.threads.map(isChosen);
    const own = { weights: new Float64Array(parents.length), samples: new Float64Array(parents.length) };
    for (let i = 0; i < leaves.length; i += 4) {
      if (!chosen[leaves[i + 1]]) continue;
      own.weights[leaves[i]] += leaves[i + 2];
      own.samples[leaves[i]] += leaves[i + 3];
    }
    const total = { weights: own.weights.slice(), samples: own.samples.slice() };
    for (let node = parents.length - 1; node > ROOT; node--) {
      total.weights[parents[node]] += total.weights[node];
      total.samples[parents[node]] += total.samples[node];
    }
    Object.assign(this, { own, total, chosenWeight: total.weights[ROOT] });

    for (const func of this.functions) Object.assign(func, { ownWeight: 0, totalWeight: 0 });
    this.walk((node, row, isOutermost) => {
      row.ownWeight += own.weights[node];
      if (isOutermost) row.totalWeight += total.weights[node];
    });
  }

  /* Visits each node, and tells whether no node above it is of the same function: recursion counts once. */
  walk(visit) {
    const { parents, firstChildren, nextSiblings } = this;
    const rowIds = Uint32Array.from(this.functions, (func) => func.row.id);
    const open = new Uint32Array(rowIds.length);
    for (let node = firstChildren[ROOT]; node;) {
      const id = rowIds[this.functionIds[node]];
      visit(node, this.functions[id], open[id]++ === 0);
      let next = firstChildren[node];
      for (; !next && node; node = parents[node]) {
        open[rowIds[this.functionIds[node]]]--;
        next = nextSiblings[node];
      }
      node = next;
    }
  }

  /* The root box: of everything, or of all calls of the function `focus`. */
  view(upwards, focus) {
    const { weights, samples } = this.total;
    const root = new Box(this, upwards, null, focus || this.functions[ROOT]);
    if (focus) {
      this.walk((node, row, isOutermost) => {
        if (row === focus && isOutermost && samples[node]) root.add(node, weights[node], samples[node]);
      });
    } else {
      root.add(ROOT, weights[ROOT], samples[ROOT]);
    }
    return root;
  }

  /* Sets each function's `isMatch`, and returns the weight of the stacks that hold a match. Text that no name
   * holds is tried as a regular expression. */
  search(text) {
    const mark = (test) => this.functions.filter((func) => (func.isMatch = func.id !== ROOT && test(func))).length;
    const lower = text.toLowerCase();
    if (!mark((func) => func.name.toLowerCase().includes(lower))) {
      try {
        const pattern = new RegExp(text, "i");
        mark((func) => pattern.test(func.name));
      } catch (error) {
        return 0;
      }
    }
    const { parents, total } = this;
    const covered = new Uint8Array(parents.length);
    let weight = 0;
    for (let node = 1; node < parents.length; node++) {
      covered[node] = covered[parents[node]] || this.functionOf(node).isMatch;
      if (covered[node] && !covered[parents[node]]) weight += total.weights[node];
    }
    return weight;
  }
}
