// The feed of alerts, and of the items whose share of baskets has moved.

import { h, show } from "../dom.js";
import * as format from "../format.js";
import { empty, items, keyOf, rule, switcher, verdict } from "../parts.js";
import * as url from "../url.js";

const KINDS = [
  ["alerts", "Alerts"],
  ["volume", "Volume"],
];
const MOST_MOVES = 200;

export class News {
  #kinds = h("div");
  #list = h("div.scroller", { tabindex: 0, role: "group", "aria-label": "The newest first" });
  #shown = [];
  element = h(
    "section.card.news",
    { "aria-label": "Alerts" },
    h("header", {}, h("h2", {}, "What changed"), this.#kinds),
    this.#list,
  );

  constructor(pick) {
    this.pick = pick;
  }

  show(window, { alerts, withdrawn, digests }, picked) {
    const kind = url.get("news") === "volume" ? "volume" : "alerts";
    const shown = [alerts, kind, picked && keyOf(picked)];
    if (shown.every((each, at) => each === this.#shown[at])) return;
    this.#shown = shown;
    const isPicked = (alert) =>
      keyOf(alert) === shown[2] && format.group(alert.group) === format.group(window.group);
    const entries =
      kind === "alerts"
        ? [...alerts, ...withdrawn]
            .sort((one, other) => Date.parse(other.at) - Date.parse(one.at))
            .map((alert) => this.#alert(alert, isPicked(alert)))
        : digests
            .flatMap((digest) => digest.moves.map((move) => [digest, move]))
            .slice(0, MOST_MOVES)
            .map(moveEntry);
    const nothing = empty(
      kind === "alerts" ? "No alerts yet" : "No change of volume yet",
      "A change is listed once it has passed a statistical test against the period before.",
    );
    show(
      this.#kinds,
      switcher(KINDS, kind, (news) => url.set({ news })),
    );
    show(this.#list, entries.length ? h("ol", {}, entries) : nothing);
  }

  #alert(alert, isPicked) {
    const test = alert.watch
      ? `watched: ${alert.watch}`
      : `q ${format.chance(alert.q_value).replace(/^\d/, "= $&")}`;
    const detail = alert.withdrawn
      ? `was ${alert.change}`
      : `${test}${alert.revision ? ", revised" : ""}`;
    const sides = [alert.baseline, alert.current].map((side) => [
      side.confidence,
      format.outOf(side),
    ]);
    const attributes = {
      "data-key": alert.id,
      "data-withdrawn": alert.withdrawn,
      "aria-current": isPicked && "true",
      title: alert.summary,
    };
    const onclick = () => this.pick(alert, alert.group);
    return h(
      "li",
      {},
      h(
        "button.entry",
        { ...attributes, onclick },
        heading(alert, alert.withdrawn ? "withdrawn" : alert.change, detail),
        rule(alert),
        !alert.withdrawn && beforeAndAfter(alert.change, sides, 1),
      ),
    );
  }
}

function moveEntry([digest, move]) {
  const sides = [move.baseline, move.current].map(({ count, baskets }) => [
    count / baskets,
    `${format.count(count)} baskets`,
  ]);
  const followers = move.followers > 0 && `with ${format.counted(move.followers, "itemset")}`;
  const full = Math.max(...sides.map(([share]) => share));
  return h(
    "li",
    {},
    h(
      "div.entry",
      {},
      heading(digest, move.change, followers),
      h("span.items", {}, items(move.items)),
      beforeAndAfter(move.change, sides, full),
    ),
  );
}

function heading({ at, group }, change, detail) {
  const [place, time] = [format.group(group), h("time.note", { datetime: at }, format.when(at))];
  return [
    h("span.heading", {}, verdict(change), h("span.note", {}, detail), time),
    place !== "" && h("span.note", {}, format.capital(place)),
  ];
}

/** `full` is the share that fills a bar. */
function beforeAndAfter(change, sides, full) {
  const line = ([share, counts], at) => [
    h("span.note", {}, at ? "After" : "Before"),
    h("span.meter", { "--share": (share ?? 0) / full, "data-verdict": at ? change : "usual" }),
    h("b", {}, format.percent(share)),
    h("span.note", {}, counts),
  ];
  return h("span.sides", {}, sides.map(line));
}
