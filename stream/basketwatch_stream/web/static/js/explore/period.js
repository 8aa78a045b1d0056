// Chooses a period: one of the usual ones, or any two block boundaries.

import { h, show } from "../dom.js";
import * as format from "../format.js";
import { field, select } from "../parts.js";
import * as url from "../url.js";

const DAY_MS = 86_400_000;
const MOST_MONTHS = 36;

export class Period {
  #usual = h("div");

  constructor(title, prefix) {
    Object.assign(this, { title, prefix });
    const input = (name, text) =>
      h("input", {
        "aria-label": `${title} ${text}`,
        onchange: ({ target }) => this.#typed(name, target),
      });
    this.inputs = { from: input("from", "from"), to: input("to", "before") };
    const bounds = h(
      "div.pair",
      {},
      field("From", this.inputs.from),
      field("Before", this.inputs.to),
    );
    this.element = h("div.period", {}, this.#usual, bounds);
  }

  show(about) {
    const timed = /^\d+[smh]$/.test(about.blocks.interval);
    const bounds = Object.entries(this.inputs).map(([name, input]) => {
      const bound = url.get(this.prefix + name) ?? "";
      const value = timed && bound.length === 10 ? `${bound}T${about.blocks.day_starts}` : bound;
      input.type = timed ? "datetime-local" : "date";
      input.step = about.blocks.interval.endsWith("s") ? 1 : "";
      if (document.activeElement !== input) input.value = completed(value);
      return completed(bound);
    });
    this.element.classList.toggle("timed", timed);
    const usual = [
      ["/", "All time"],
      ...usualPeriods(about).map(({ from, to, name }) => [`${from}/${to}`, name]),
    ];
    const chosen = bounds.join("/");
    if (!usual.some(([value]) => value === chosen)) usual.push([chosen, "Custom"]);
    show(
      this.#usual,
      select(this.title, usual, chosen, (value) => this.#choose(...value.split("/"))),
    );
  }

  /** While a year is being typed, it passes through 0002, 0020 and 0202. */
  #typed(name, input) {
    if (!input.value.startsWith("0"))
      url.set({ [this.prefix + name]: input.value || null, page: null });
  }

  #choose(from, to) {
    url.set({ ...url.prefixed(this.prefix, { from: from || null, to: to || null }), page: null });
  }
}

/** The latest whole month or week and the one before it, as a start for comparing. */
export function periodsToCompare(about) {
  if (!about.to) return [];
  const isOpen = about.through && Date.parse(about.through) < Date.parse(about.to);
  const end = dayOf(isOpen ? about.through : about.to, about);
  const months = monthsOf(about);
  const whole = months.filter(({ from, to }) => from >= about.from.slice(0, 10) && to <= end);
  if (whole.length >= 2) return whole;
  if (!about.periods.includes("week")) return months;
  return [daysBack(end, 7, 0), daysBack(end, 14, 7)];
}

/** The bounds of a request, in words. */
export function periodName(bounds) {
  const [from, to] = [bounds.from, bounds.to].map((bound) => bound && completed(bound));
  if (!to) return from ? `from ${format.when(from)}` : "all time";
  if (!from) return `before ${format.when(to)}`;
  const isMonth = /^\d+-\d+-01$/.test(from) && to === `${addDays(from, 31).slice(0, 7)}-01`;
  return isMonth ? format.when(from.slice(0, 7)) : format.period(from, to);
}

function usualPeriods(about) {
  const recent = about.to && about.periods.includes("week") ? [7, 28] : [];
  const last = (days) => daysBack(addDays(lastDay(about), 1), days, 0);
  return [
    ...recent.map((days) => ({ ...last(days), name: `Last ${days} days` })),
    ...monthsOf(about),
  ];
}

function daysBack(end, first, last) {
  return { from: addDays(end, -first), to: addDays(end, -last) };
}

/** The latest first. */
function monthsOf(about) {
  if (!about.to || !about.periods.includes("month")) return [];
  const [year, month] = lastDay(about).split("-").map(Number);
  const start = (back) => isoDate(Date.UTC(year, month - 1 - back, 1));
  return Array.from({ length: MOST_MONTHS }, (_, back) => ({
    from: start(back),
    to: start(back - 1),
  }))
    .filter(({ to }) => to > about.from.slice(0, 10))
    .map((period) => ({ ...period, name: format.when(period.from.slice(0, 7)) }));
}

function lastDay({ to, blocks }) {
  return addDays(to, to.slice(11, 16) <= blocks.day_starts ? -1 : 0);
}

function dayOf(time, { blocks }) {
  return addDays(time, time.slice(11, 16) < blocks.day_starts ? -1 : 0);
}

const addDays = (iso, days) => isoDate(Date.parse(iso.slice(0, 10)) + days * DAY_MS);
const isoDate = (ms) => new Date(ms).toISOString().slice(0, 10);

/** A year or month in the URL means its first day. An input that cannot show a value is left blank. */
function completed(bound) {
  return /^\d{4}(-\d\d)?$/.test(bound) ? `${bound}-01-01`.slice(0, 10) : bound.slice(0, 19);
}
