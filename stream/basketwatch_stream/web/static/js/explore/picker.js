// Chooses any number of one field's values, from a list that may be long.

import { h, show } from "../dom.js";
import * as format from "../format.js";
import { checkbox } from "../parts.js";
import * as url from "../url.js";

const MOST_LISTED = 100;
const SEARCHED_FROM = 12;
const NATURAL = new Intl.Collator("en", { numeric: true });

export class Picker {
  #summary = h("summary");
  #list = h("div.choices");
  #given = null;
  #values = [];

  constructor(field, { ordered = false } = {}) {
    Object.assign(this, { param: `where.${field}`, title: format.capital(field), ordered });
    this.search = h("input", {
      type: "search",
      placeholder: "Find",
      "aria-label": `Find ${field}`,
      oninput: () => this.#draw(),
    });
    this.details = h(
      "details.picker",
      { ontoggle: () => this.#draw(), onkeydown: (event) => this.#close(event) },
      this.#summary,
      this.search,
      this.#list,
    );
    this.element = h(
      "div.field",
      { role: "group", "aria-label": this.title },
      h("span", {}, this.title),
      this.details,
    );
  }

  show(values) {
    if (values !== this.#given)
      this.#values = this.ordered ? values : values.toSorted(NATURAL.compare);
    this.#given = values;
    this.search.hidden = values.length < SEARCHED_FROM;
    this.#draw();
  }

  #draw() {
    const chosen = url.all(this.param);
    show(
      this.#summary,
      h(
        "span",
        {},
        chosen.length
          ? chosen.map(format.label).join(", ")
          : `All ${format.count(this.#values.length)}`,
      ),
    );
    if (!this.details.open) return;
    const search = this.search.value.trim().toLowerCase();
    const found = this.#values.filter((value) => value.toLowerCase().includes(search));
    const choose = (values) => url.set({ [this.param]: values, page: null });
    const choice = (value) =>
      checkbox(h("bdi", {}, format.label(value)), chosen.includes(value), (on) =>
        choose(on ? [...chosen, value] : chosen.filter((each) => each !== value)),
      );
    const more = found.length - MOST_LISTED;
    show(
      this.#list,
      checkbox("All", !chosen.length, () => choose(null)),
      found.slice(0, MOST_LISTED).map(choice),
      more > 0 && h("p.note", {}, `${format.count(more)} more; type to find them`),
      !found.length && h("p.note", {}, "None found"),
    );
  }

  #close(event) {
    if (event.key !== "Escape") return;
    this.details.open = false;
    this.#summary.focus();
  }
}
