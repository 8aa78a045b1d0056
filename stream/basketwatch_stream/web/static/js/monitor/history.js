// One rule's confidence and support in each past window, with its alerts marked.

import * as api from "../api.js";
import { Chart } from "../chart.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { Loader } from "../loader.js";
import { card, empty, rule as ruleParts, standIn, verdict } from "../parts.js";
import * as url from "../url.js";

const MOST_NAMED_ALERTS = 4;
const seconds = (iso) => Date.parse(iso) / 1000;
const ratio = (part, whole) => (whole ? part / whole : null);

export class History {
  #links = h("div.links");
  #rule = h("div.subject");
  #state = h("div");
  #readings = [h("p.reading"), h("p.reading")];
  #alerts = h("p.marks");
  #drawn = null;
  #hovered = null;
  #to = null; // no part of the wish, or each slide would give up a slow load

  constructor(redraw) {
    this.loader = new Loader(
      (wish, signal) => api.post("history", { ...wish, to: this.#to }, signal),
      redraw,
    );
    const shared = { tick: format.plainPercent, most: 1, hover: (at) => this.#read(at) };
    this.confidence = new Chart({
      ...shared,
      name: "Confidence over time",
      tone: "accent",
      timeAxis: false,
    });
    this.support = new Chart({
      ...shared,
      name: "Support over time",
      tone: "second",
      leastTop: 0.0001,
    });
    const [first, second] = this.#readings;
    this.plots = h(
      "div.plots",
      {},
      first,
      this.confidence.element,
      second,
      this.support.element,
      this.#alerts,
    );
    this.element = card("Over time", this.#links, this.#rule, this.#state, this.plots);
    this.element.classList.add("history");
  }

  show(about, monitor, window, rule, alertIds) {
    if (rule) {
      const { antecedent, consequent } = rule;
      this.#to = window.to;
      this.loader.want({ monitor: monitor.name, group: window.group, antecedent, consequent }, [
        window.id,
        window.revision,
        alertIds,
      ]);
    }
    const { value, loaded } = this.loader;
    const past = rule && value?.windows.length ? value : null;
    const follow =
      url.chosenRule() &&
      h("a", url.link(url.queryOf(url.ruleParams(null), url.query())), "Follow alerts");
    show(
      this.#links,
      follow,
      rule &&
        h(
          "a",
          url.link(url.queryOf({ view: "explore", level: monitor.level, ...url.ruleParams(rule) })),
          "Where and when",
        ),
    );
    show(this.#rule, rule && ruleParts(past ? loaded : rule));
    const nothing = empty("No rule to show", "This window has none that meets the thresholds.");
    show(this.#state, !past && (rule && !value ? standIn(this.loader) : nothing));
    this.plots.hidden = !past;
    this.element.setAttribute("aria-busy", String(Boolean(rule) && !this.loader.fits));
    if (past && past !== this.#drawn) this.#plot(past, monitor, about.blocks.timezone);
  }

  #plot(past, monitor, zone) {
    this.#drawn = past;
    const { windows } = past;
    const times = windows.map((each) => seconds(each.to));
    const places = new Map(times.map((time, at) => [time, at]));
    const alerts = past.alerts.filter((alert) => places.has(seconds(alert.at)));
    const plot = (chart, threshold, whole) => {
      const values = windows.map((each) => ratio(each.count, each[whole]));
      const mark = ({ at, change }) => ({
        time: seconds(at),
        value: values[places.get(seconds(at))] ?? 0,
        up: change === "stronger",
      });
      chart.show({ times, values, zone, threshold, marks: alerts.map(mark) });
    };
    plot(this.confidence, monitor.confidence, "antecedent_count");
    plot(this.support, monitor.support, "baskets");
    const named = alerts
      .slice(0, MOST_NAMED_ALERTS)
      .reverse()
      .map((alert) => verdict(alert.change, format.when(alert.at)));
    show(
      this.#alerts,
      h("span.note", {}, alerts.length ? format.counted(alerts.length, "alert") : "No alerts"),
      named,
      h("span.note.key", {}, "threshold"),
    );
    this.#read(this.#hovered);
  }

  /** Tells the figures of the window under the pointer, or else of the latest. */
  #read(at) {
    this.#hovered = at;
    const window = this.#drawn.windows[at] ?? this.#drawn.windows.at(-1);
    const reading = (name, value, whole) => [
      h("span", {}, name),
      h("b", {}, value),
      h("span.note", {}, `${format.count(window.count)} of ${format.count(whole)} baskets`),
    ];
    const date = h("time.note", {}, format.when(window.to));
    show(
      this.#readings[0],
      reading(
        "Confidence",
        format.percent(ratio(window.count, window.antecedent_count)),
        window.antecedent_count,
      ),
      date,
    );
    show(
      this.#readings[1],
      reading("Support", format.support(ratio(window.count, window.baskets)), window.baskets),
    );
  }
}
