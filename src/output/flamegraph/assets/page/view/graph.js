/* The flame graph under mouse, finger and keys. */
/* global GraphPainter, hideTooltip, showTooltip */
/* exported Graph */
"use strict";

const ROWS_REVEALED = 20;

class Graph {
  /**
   * @param {Box} zoomed
   * @param {{zoom: (box: Box) => void, describe: (box: Box) => HTMLElement[], isLit: (box: Box) => boolean}} actions
   */
  constructor(zoomed, actions) {
    this.actions = actions;
    this.painter = new GraphPainter();
    this.zoomed = zoomed;
    /** @type {?Box} the box under the mouse, or tapped, or reached with the keys */
    this.current = null;
    this.listen();
  }

  listen() {
    const { canvas, scroller } = this.painter;
    let isTouch = false;
    canvas.addEventListener("pointerdown", (event) => { isTouch = event.pointerType === "touch"; });
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.setCurrent(this.painter.boxAt(event), event);
    });
    canvas.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && this.setCurrent(null, null));
    /* A finger cannot hover, so its first tap on a box asks about it. */
    canvas.addEventListener("click", (event) => {
      const box = this.painter.boxAt(event);
      if (isTouch && box !== this.current) this.setCurrent(box, event);
      else if (box) this.actions.zoom(box);
    });
    document.addEventListener("pointerdown", ({ target }) => target !== canvas && this.setCurrent(null, null), true);
    scroller.addEventListener("scroll", () => (isTouch && !this.hasKeys ? this.setCurrent(null, null) : 0));
    for (const type of ["scroll", "focus", "blur"]) scroller.addEventListener(type, () => this.paint());
  }

  get hasKeys() {
    return this.painter.scroller.matches(":focus-visible");
  }

  /* The box that a key acts on. */
  get target() {
    return this.current || this.zoomed;
  }

  /**
   * @param {Box} zoomed
   * @param {boolean} isFlipped
   * @param {boolean} reveals whether to scroll to it
   */
  show(zoomed, isFlipped, reveals) {
    if (this.current) hideTooltip();
    this.zoomed = zoomed;
    this.current = null;
    this.painter.layOut(zoomed, isFlipped);
    if (reveals) this.painter.reveal(zoomed.depth, ROWS_REVEALED);
    this.paint();
  }

  paint() {
    this.painter.paint(this.actions.isLit, this.hasKeys ? this.target : this.current);
  }

  /**
   * @param {?Box} box
   * @param {?Point} point
   */
  setCurrent(box, point) {
    const isNew = box !== this.current;
    this.current = box;
    this.painter.canvas.style.cursor = box ? "pointer" : "";
    if (box && point) showTooltip(point, isNew ? this.actions.describe(box) : null);
    else hideTooltip();
    if (isNew) this.paint();
  }

  /** @param {string} arrow the name of a key */
  move(arrow) {
    const { painter, target } = this;
    /** @param {number} depth */
    const boxesAt = (depth) => (painter.rows[depth] || []).map(({ box }) => box);
    const row = boxesAt(target.depth);
    const [heaviest] = boxesAt(target.depth + 1).filter((box) => box.parent === target)
      .sort((a, b) => b.weight - a.weight);
    const next = {
      ArrowUp: painter.isFlipped ? heaviest : target.parent,
      ArrowDown: painter.isFlipped ? target.parent : heaviest,
      ArrowLeft: row[row.indexOf(target) - 1],
      ArrowRight: row[row.indexOf(target) + 1],
    }[arrow] || target;
    painter.scroller.focus();
    painter.reveal(next.depth);
    this.setCurrent(next, painter.locate(next));
  }
}
