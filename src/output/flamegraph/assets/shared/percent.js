/* exported percent */
"use strict";

/**
 * Rounding never turns some into none or all.
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.005) return "<0.01%";
  return `${(part < whole ? Math.min(share, 99.9) : share).toFixed(share < 10 ? 2 : 1)}%`;
}
