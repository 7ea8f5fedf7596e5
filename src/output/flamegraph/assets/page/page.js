/* Shows a state: works out what follows from it, and hands that to the parts of the page. */
/* global Graph, Matches, Source, Table, Tally, Timeline, addressOf, byId, describeBox, describeChoice, element,
   formatSpan, isOfChoice, parseSpan, percent, rootBox, seconds, showComparedScope, showScope, showSource,
   showThreadList, stateOf */
/* exported Page */
"use strict";

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.source = new Source(profile);
    this.prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
    this.state = stateOf(location.hash);
    this.address = addressOf(this.state); // lags behind the state while a range is being moved
    this.chosen = this.chooseThreads();
    this.tally = this.count();
    this.matches = this.search();
    this.root = this.plant();
    /** @type {?Func} the function under the mouse in the table */
    this.pointed = null;

    this.graph = new Graph(this.root, {
      zoom: (box) => this.zoomTo(box),
      describe: (box) => describeBox(box, this.limits),
      isLit: (box) => (this.pointed ? box.func.plain === this.pointed : !this.matches || this.matches.holds(box)),
    });
    this.table = new Table({
      choose: (func) => this.toggleFocus(func),
      point: (func) => {
        this.pointed = func === this.focus ? null : func; // the graph is all about that one
        this.graph.paint();
      },
    });
    this.timeline = !this.hasTimes ? null : new Timeline(profile, this.timelineView, {
      preview: (range) => this.show({ ...this.state, time: formatSpan(range) }),
      settle: () => this.update({}),
      choose: (thread) => this.update({ thread }),
    });
    document.body.classList.toggle("comparison", profile.isComparison);
    byId("timeline").hidden = !this.timeline;
    byId("measures").hidden = profile.about.measures.length < 2;
    byId("measures").append(...profile.about.measures.map((measure) => {
      const button = Object.assign(element("button", "", measure.label), { id: measure.key, title: "W" });
      button.addEventListener("click", () => this.update({ weight: measure.key }));
      return button;
    }));
    this.draw(() => true);
  }

  get hasTimes() {
    const { from, to } = this.profile.moments.span;
    return from < to;
  }

  get measure() {
    const { measures, firstMeasure } = this.profile.about;
    return measures.find(({ key }) => key === this.state.weight) || measures[firstMeasure];
  }

  get range() {
    return this.hasTimes ? parseSpan(this.state.time) : null;
  }

  get focus() {
    const func = this.profile.functions[Number(this.state.focus)];
    return func && func.kind !== "thread" ? func.plain : null;
  }

  get isDark() {
    return this.state.theme ? this.state.theme === "dark" : this.prefersDark.matches;
  }

  /* What narrows the samples that count, in words. */
  get limits() {
    const { range, state: { thread } } = this;
    const limits = thread ? [`in ${describeChoice(thread)}`] : [];
    return range ? [...limits, `from ${seconds(range.from)} s to ${seconds(range.to)} s`] : limits;
  }

  /** @returns {TimelineView} */
  get timelineView() {
    const { chosen, matches, measure, profile, state } = this;
    const label = state.thread ? "Chosen threads" : "All threads";
    return { span: parseSpan(state.window) || profile.moments.span, matches, chosen, label, measure };
  }

  chooseThreads() {
    return this.profile.threads.filter((thread) => isOfChoice(thread, this.state.thread));
  }

  count() {
    const isChosen = this.profile.threads.map(() => false);
    for (const { id } of this.chosen) isChosen[id] = true;
    return new Tally(this.profile, this.measure, isChosen, this.range);
  }

  search() {
    return this.state.search ? new Matches(this.profile, this.state.search) : null;
  }

  plant() {
    return rootBox(this.tally, this.state.view === "callers", this.focus);
  }

  /**
   * Redoes only what depends on the parts of the state that have changed.
   * @param {State} next
   */
  show(next) {
    const before = this.state;
    if (addressOf(next) === addressOf(before)) return;
    /** @param {StateKey[]} keys */
    const changed = (...keys) => keys.some((key) => next[key] !== before[key]);
    this.state = next;
    this.pointed = null;
    if (changed("thread")) this.chosen = this.chooseThreads();
    if (changed("weight", "thread", "time")) this.tally = this.count();
    if (changed("weight", "thread", "time", "view", "focus")) this.root = this.plant();
    if (changed("search")) this.matches = this.search();
    this.draw(changed);
  }

  /** @param {(...keys: StateKey[]) => boolean} changed */
  draw(changed) {
    const { state, source, tally, matches, timeline, profile: { isComparison } } = this;
    const zoomed = this.root.descend(state.zoom ? state.zoom.split(".").map(Number) : []);
    this.showControls(zoomed);
    if (changed("weight", "thread", "time")) {
      if (isComparison) showComparedScope(tally);
      else showScope(tally, this.limits);
      showThreadList(tally, state.thread);
    }
    if (changed("weight", "thread", "time", "search")) {
      const wholes = isComparison ? tally.sides : [tally.weights];
      byId("matched").textContent = matches && wholes.map((sums) => percent(matches.total(sums), sums.all)).join(" → ");
      byId("search-note").textContent = matches && matches.note;
    }
    if (changed("weight", "thread", "time", "search", "order", "focus")) {
      this.table.show(tally, { byTotal: state.order === "total", matches, chosen: this.focus, source });
    }
    if (changed("weight", "thread", "time", "focus")) showSource(source, this.focus, tally);
    if (timeline && changed("weight", "thread", "window", "search", "lanes", "theme")) timeline.show(this.timelineView);
    if (timeline) timeline.showRange(this.range);
    this.graph.show(zoomed, Boolean(state.flip), changed("weight", "thread", "view", "focus", "zoom", "flip"));
  }

  /* After a change of size or colours. */
  redraw() {
    this.draw((...keys) => keys.includes("theme"));
  }

  /** @param {Box} zoomed */
  showControls(zoomed) {
    const { focus, measure, state } = this;
    /** @type {(id: string, isPressed: boolean) => void} */
    const press = (id, isPressed) => byId(id).setAttribute("aria-pressed", String(isPressed));
    press("callees", state.view !== "callers");
    press("callers", state.view === "callers");
    press("by-self", state.order !== "total");
    press("by-total", state.order === "total");
    for (const each of this.profile.about.measures) press(each.key, each === measure);
    byId("fold").setAttribute("aria-expanded", String(!state.lanes));
    byId("lanes-frame").hidden = Boolean(state.lanes);
    byId("focus").hidden = !focus;
    byId("focus").textContent = focus && focus.shortName;
    byId("reset").hidden = zoomed === this.root;
    byId("empty").hidden = this.root.weight > 0;
    byId("range-in").hidden = !this.range || state.window === state.time;
    byId("range-out").hidden = !state.window;
    byId("range-clear").hidden = !this.range;
    const field = /** @type {HTMLInputElement} */ (byId("search"));
    if (field.value !== state.search) field.value = state.search;
    document.documentElement.classList.toggle("dark", this.isDark);
  }

  /**
   * @param {Partial<State>} changes
   * @param {boolean} isStep whether Back undoes it
   */
  update(changes, isStep = true) {
    this.show({ ...this.state, ...changes });
    const address = addressOf(this.state);
    if (address === this.address) return;
    this.address = address;
    if (isStep) location.hash = address;
    else location.replace(address);
  }

  /* After Back, or an edit of the address. */
  followAddress() {
    const state = stateOf(location.hash);
    if (addressOf(state) === this.address) return;
    this.address = addressOf(state);
    this.show(state);
  }

  /** @param {?Box} box */
  zoomTo(box) {
    if (box) this.update({ zoom: box.path.join(".") });
  }

  /** @param {Func} func */
  toggleFocus(func) {
    if (func.kind !== "thread") this.update({ focus: func === this.focus ? "" : String(func.id), zoom: "" });
  }
}
