/* The list from which threads are chosen. A choice is "comm:NAME", "tid:NUMBER:NAME", or empty for all. */
/* global byId, count, percent, threadLabel */
/* exported choiceOf, describeChoice, isOfChoice, showThreadList */
"use strict";

const MOST_THREAD_NAMES = 200;
const MOST_THREADS_OF_A_NAME = 64;
const MOST_OPTIONS = 500;

/** @param {Thread} thread */
function choiceOf({ name, tid }) {
  return `tid:${tid}:${name}`;
}

/** @type {(thread: Thread, choice: string) => boolean} */
const isOfChoice = (thread, choice) => !choice || choice === `comm:${thread.name}` || choice === choiceOf(thread);

/** @param {string} choice */
function describeChoice(choice) {
  return choice.replace(/^tid:(\d+):(.*)|^comm:(.*)/, (_, tid, name, comm) => (
    tid ? `thread ${name} ${tid}` : `threads named ${comm}`
  ));
}

/**
 * The shares are of all threads, in the tally's range and measure.
 * @param {Tally} tally
 * @param {string} choice
 */
function showThreadList(tally, choice) {
  const { threads } = tally.profile;
  const weights = tally.byThread();
  /** @param {Thread[]} group */
  const weigh = (group) => group.reduce((sum, { id }) => sum + weights[id], 0);
  const whole = weigh(threads);
  /** @type {(text: string, value: string, group: Thread[]) => [string, string]} */
  const option = (text, value, group) => [`${text} – ${percent(weigh(group), whole)}`, value];

  /** @type {Map<string, Thread[]>} */
  const byName = new Map(threads.map(({ name }) => [name, []]));
  for (const thread of threads) (byName.get(thread.name) || []).push(thread);
  const groups = Array.from(byName, ([name, group]) => ({ name, group, weight: weigh(group) }));
  const options = [[`All threads (${new Set(threads.map(({ tid }) => tid)).size.toLocaleString("en")})`, ""]];
  for (const { name, group } of groups.sort((a, b) => b.weight - a.weight).slice(0, MOST_THREAD_NAMES)) {
    if (groups.length > 1 && group.length > 1) {
      options.push(option(`${name}, ${count(group.length, "thread")}`, `comm:${name}`, group));
    }
    const most = options.length < MOST_OPTIONS ? MOST_THREADS_OF_A_NAME : Number(group.length === 1);
    for (const thread of group.sort((a, b) => weights[b.id] - weights[a.id]).slice(0, most)) {
      options.push(option(threadLabel(thread), choiceOf(thread), [thread]));
    }
  }
  if (!options.some(([, value]) => value === choice)) {
    options.push(option(describeChoice(choice), choice, threads.filter((thread) => isOfChoice(thread, choice))));
  }
  byId("thread").replaceChildren(...options.map(([text, value]) => new Option(text, value, false, value === choice)));
}
