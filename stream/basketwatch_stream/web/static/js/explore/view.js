// Explore: a request made of controls, and its answer as they move.

import * as api from "../api.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { Loader } from "../loader.js";
import { empty, standIn, stat } from "../parts.js";
import { Table, arrangement } from "../table.js";
import * as url from "../url.js";
import { Controls } from "./controls.js";
import { Locate } from "./locate.js";
import { planOf } from "./plan.js";
import { KINDS, chosenRequest } from "./request.js";
import { sliceName } from "./slice.js";

const FIRST_ROWS = 500;
const MOST_ROWS = 200_000;

export class ExploreView {
  #controls = new Controls();
  #slice = h("h2.slice");
  #stats = h("dl.stats");
  #summary = h("section.card.summary", { "aria-label": "Summary" }, this.#slice, this.#stats);
  #plan = h("section.card.plans", { "aria-label": "What ran" });
  #title = h("h2");
  #actions = h("div.links");
  #table = new Table(25);
  #download = { busy: false, error: null };
  #asked = { key: null, dataStamp: null };

  constructor(connection, redraw) {
    Object.assign(this, { connection, redraw });
    this.loader = new Loader(askForRows, redraw);
    this.locate = new Locate(redraw);
    const header = h("header", {}, this.#title, this.#table.search, this.#actions);
    const rows = h("section.card", { "aria-label": "Answer" }, header, this.#table.element);
    this.answer = h("div.answer", {}, this.#summary, this.#plan, rows);
    this.element = h("div.explore", {}, this.#controls.element, this.answer, this.locate.element);
  }

  draw() {
    const { about } = this.connection;
    const request = chosenRequest(about);
    this.#controls.show(about, request);
    this.#ask(request);
    const answer = this.loader.loaded?.request.kind === request.kind ? this.loader.value : null;
    this.answer.setAttribute("aria-busy", String(this.loader.busy));
    this.#summary.hidden = !answer;
    this.#plan.hidden = !answer?.baskets;
    show(this.#title, KINDS.get(request.kind).title);
    this.#drawActions(request, answer);
    if (answer) this.#drawAnswer(this.loader.loaded.request, answer);
    else this.#table.showInstead(standIn(this.loader));
    this.locate.show(about, this.connection.dataStamp);
  }

  /** The first rows come at once. All are fetched only for what the server cannot do, and then kept. */
  #ask(request) {
    const { value, loaded } = this.loader;
    const key = JSON.stringify(request);
    // Rows that are being read stay still; new baskets show when a control moves, or on Refresh.
    if (key !== this.#asked.key || value?.total === 0)
      this.#asked = { key, dataStamp: this.connection.dataStamp };
    const isWhole =
      value && value.rows.length === value.total && JSON.stringify(loaded.request) === key;
    const { columns, usualSort } = KINDS.get(request.kind);
    const { column, reversed, search, page } = arrangement(columns, usualSort);
    const needsAll = search || reversed || column.local || page * this.#table.pageSize > FIRST_ROWS;
    const wish = {
      request,
      sort: column.local ? usualSort : column.name,
      top: needsAll ? MOST_ROWS : FIRST_ROWS,
    };
    this.loader.want(isWhole ? loaded : wish, this.#asked.dataStamp);
  }

  #drawAnswer(request, answer) {
    const kind = KINDS.get(request.kind);
    show(this.#slice, format.capital(sliceName(request)));
    show(this.#stats, statsOf(request, answer));
    show(this.#plan, planOf(answer));
    if (!answer.total) {
      this.#table.showInstead(empty(answer.baskets ? "Nothing found" : "No baskets", answer.hint));
      return;
    }
    const cut =
      answer.total > MOST_ROWS &&
      `The table holds the first ${format.count(MOST_ROWS)} of ${format.count(answer.total)} rows; the CSV has them all.`;
    const advice = kind.ofRules && "Choose a rule to see where and when it holds.";
    const note =
      [cut, answer.hint && `${format.capital(answer.hint)}.`].filter(Boolean).join(" ") || advice;
    const pick = kind.ofRules && ((rule) => url.go(url.queryOf(url.ruleParams(rule), url.query())));
    this.#table.show({
      rows: answer.rows,
      total: Math.min(answer.total, MOST_ROWS),
      columns: kind.columns,
      usualSort: answer.usualSort,
      pick,
      note,
    });
  }

  #drawActions(request, answer) {
    const { busy, error } = this.#download;
    const refresh = () => {
      this.#asked.key = null;
      this.redraw();
    };
    const outdated = this.#asked.dataStamp !== this.connection.dataStamp;
    const { column } = arrangement(KINDS.get(request.kind).columns, answer?.usualSort);
    const usable = answer?.total > 0 && !busy;
    const onclick = () =>
      usable && this.#save({ ...request, sort: column.local ? answer.usualSort : column.name });
    show(
      this.#actions,
      h("span.problem", { role: "alert" }, error && format.capital(error.message)),
      h("button", { onclick: refresh, hidden: !outdated }, "New data: refresh"),
      h(
        "button",
        {
          onclick,
          "aria-disabled": String(!usable),
          title: "Every row of the answer, whatever the search",
        },
        busy ? "Preparing…" : "Download CSV",
      ),
    );
  }

  async #save(request) {
    this.#download = { busy: true, error: null };
    this.redraw();
    this.#download = { busy: false, error: await api.downloadCsv(request).catch((error) => error) };
    this.redraw();
  }
}

/** Ranking by interest reads the baskets again. Where the server refuses that, count will do. */
async function askForRows({ request, sort, top }, signal) {
  const ask = async (by, usualSort) => ({
    ...(await api.ask({ ...request, sort: by, top, explain: true }, signal)),
    usualSort,
  });
  try {
    return await ask(sort, KINDS.get(request.kind).usualSort);
  } catch (error) {
    if (url.get("sort") === sort || !error.message.includes("sort by another measure")) throw error;
    return ask("count", "count");
  }
}

function statsOf(request, answer) {
  const { baseline } = answer;
  const threshold = `${format.plainPercent(request.support)} of the baskets`;
  const among = baseline
    ? "that pass on either side"
    : request.confidence !== undefined
      ? `at confidence ${format.plainPercent(request.confidence)} or more`
      : "that reach the minimum count";
  return [
    stat(
      "Baskets",
      format.count(answer.baskets),
      baseline
        ? `against ${format.count(baseline.baskets)} in the baseline`
        : answer.through && `closed up to ${format.when(answer.through)}`,
    ),
    stat(
      "Minimum count",
      format.count(answer.min_count),
      baseline ? `${threshold}; baseline ${format.count(baseline.min_count)}` : threshold,
    ),
    stat(KINDS.get(request.kind).ofRules ? "Rules" : "Itemsets", format.count(answer.total), among),
    stat("Time taken", format.duration(answer.takenMs), "on the server"),
  ];
}
