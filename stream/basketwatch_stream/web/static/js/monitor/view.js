// Monitor: one monitor's current window, its alerts, a rule's past and the strongest rules.

import * as api from "../api.js";
import { ITEMSETS, RULES } from "../columns.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { Loader } from "../loader.js";
import { checkbox, empty, keyOf, select, standIn, switcher } from "../parts.js";
import { RESET, Table } from "../table.js";
import * as url from "../url.js";
import { Graph } from "./graph.js";
import { History } from "./history.js";
import { News } from "./news.js";
import { windowStats } from "./stats.js";

const LISTS = [
  ["rules", "Rules"],
  ["maximal", "Maximal itemsets"],
  ["entered", "Entered"],
  ["left", "Left"],
];
const listsAllGroups = () => url.get("groups") === "all";

export class MonitorView {
  #toolbar = h("div.toolbar");
  #state = h("div.card");
  #stats = h("dl.stats");
  #lists = h("div");
  #table = new Table(10);
  #pausedAt = null;
  #entered = { rows: null, keys: null };

  constructor(connection, redraw) {
    Object.assign(this, { connection, redraw });
    this.loader = new Loader(
      (wish, signal) => api.get(`monitor${url.queryOf(wish)}`, signal),
      redraw,
    );
    const pick = (rule, group = {}) => this.#pick(rule, group);
    [this.history, this.graph, this.news] = [
      new History(redraw),
      new Graph(redraw, pick),
      new News(pick),
    ];
    const header = h("header", {}, this.#lists, this.#table.search);
    const table = h(
      "section.card.lists",
      { "aria-label": "Current window" },
      header,
      this.#table.element,
    );
    this.panels = h(
      "div.panels",
      {},
      this.history.element,
      this.graph.element,
      this.news.element,
      table,
    );
    this.element = h("div.monitor", {}, this.#toolbar, this.#state, this.#stats, this.panels);
  }

  draw() {
    const { about } = this.connection;
    const monitor =
      about.monitors.find((each) => each.name === url.get("monitor")) ?? about.monitors[0];
    if (!monitor) {
      show(this.#toolbar);
      this.#showInstead(
        empty(
          "No monitor is set up",
          "Add a [[monitor]] section to basketwatch.toml to watch a sliding window. Explore works without one.",
        ),
      );
      return;
    }
    this.loader.want(this.#wish(monitor), this.#pausedAt ?? this.#stamps());
    const latest = this.loader.loaded?.name === monitor.name ? this.loader.value : null;
    this.#drawToolbar(monitor, latest);
    if (!latest) this.#showInstead(standIn(this.loader));
    else if (!latest.window)
      this.#showInstead(
        empty(
          "No window yet",
          "The first one comes when a block with sales has closed. It will appear here by itself.",
        ),
      );
    else this.#drawWindow(monitor, latest);
  }

  /** A click on an alert names its group. If that is the one on show, a pause must outlast it. */
  #wish({ name, by }) {
    const group = Object.fromEntries(by.map((field) => [field, url.get(`group.${field}`)]));
    const { loaded, value } = this.loader;
    const isShown = (field) => group[field] === value?.window?.group[field];
    const holds = this.#pausedAt && loaded?.name === name && by.every(isShown);
    return holds ? loaded : { name, ...url.prefixed("group.", group) };
  }

  #stamps() {
    const { windows, alerts, digests } = this.connection.status.stamps;
    return [windows, alerts, digests];
  }

  #showInstead(state) {
    this.#state.hidden = !state;
    this.#stats.hidden = this.panels.hidden = Boolean(state);
    show(this.#state, state);
  }

  #drawWindow(monitor, latest) {
    const { window, alerts } = latest;
    const rule = url.chosenRule() ?? alerts[0] ?? window.rules[0];
    this.#showInstead(null);
    show(this.#stats, windowStats(monitor, window));
    const marks = alerts.map(({ id }) => id).join();
    this.history.show(this.connection.about, monitor, window, rule, marks);
    this.graph.show(monitor, window, rule);
    this.news.show(window, (listsAllGroups() && latest.all_groups) || latest, rule);
    this.#drawList(window, rule);
  }

  #drawToolbar(monitor, latest) {
    const names = this.connection.about.monitors.map(({ name }) => [name, name]);
    const groups =
      latest?.groups.map((group) => [JSON.stringify(group), format.group(group)]) ?? [];
    const chooseGroup = (chosen) =>
      url.set({ ...url.prefixed("group.", JSON.parse(chosen)), page: null });
    const group = groups.find(([, text]) => text === format.group(latest.window?.group ?? {}));
    const settings = [
      `A window of ${format.length(monitor.window)}`,
      ...(monitor.level ? [`by ${monitor.level}`] : []),
      `support ${format.plainPercent(monitor.support)}`,
      `confidence ${format.plainPercent(monitor.confidence)}`,
      ...Object.entries(monitor.where).map(
        ([field, values]) => `${field} ${[values].flat().join(", ")}`,
      ),
    ];
    const togglePause = () => {
      this.#pausedAt = this.#pausedAt ? null : this.#stamps();
      this.redraw();
    };
    show(
      this.#toolbar,
      select("Monitor", names, monitor.name, (name) =>
        url.go(url.queryOf({ view: "monitor", monitor: name })),
      ),
      monitor.by.length > 0 &&
        groups.length > 0 && [
          select("Group", groups, group?.[0], chooseGroup),
          checkbox("Changes in all groups", listsAllGroups(), (on) =>
            url.set({ groups: on ? "all" : null }),
          ),
        ],
      h("p.note", {}, settings.join(" · ")),
      h(
        this.#pausedAt ? "button.primary" : "button",
        { onclick: togglePause },
        this.#pausedAt ? "Resume" : "Pause",
      ),
    );
  }

  #drawList(window, picked) {
    const [list, title] = LISTS.find(([name]) => name === url.get("list")) ?? LISTS[0];
    const [rows, total] = [window[list], window[`${list}_total`]];
    show(
      this.#lists,
      switcher(LISTS, list, (name) => url.set({ ...RESET, list: name })),
    );
    if (!rows.length) {
      const why = total === null ? window.error : `${title}: none in this window.`;
      this.#table.showInstead(empty(total === null ? "Too many to list" : "Nothing to list", why));
      return;
    }
    const note =
      total > rows.length &&
      `The ${format.count(rows.length)} commonest of ${format.count(total)}, as the monitor's top says.`;
    const badge = (row) =>
      list === "rules" && this.#hasEntered(window, row) && h("span.badge", {}, "entered");
    const ofKind =
      list === "maximal"
        ? { columns: ITEMSETS, usualSort: "count" }
        : { columns: RULES, usualSort: "lift", pick: (row) => this.#pick(row), picked, badge };
    this.#table.show({ rows, total: rows.length, note, ...ofKind });
  }

  #hasEntered({ entered }, row) {
    if (this.#entered.rows !== entered)
      this.#entered = { rows: entered, keys: new Set(entered.map(keyOf)) };
    return this.#entered.keys.has(keyOf(row));
  }

  #pick(rule, group = {}) {
    url.set({ ...url.ruleParams(rule), ...url.prefixed("group.", group) });
    if (this.history.element.getBoundingClientRect().bottom < 200)
      this.history.element.scrollIntoView();
  }
}
