// A sortable, searchable table. Only one page of rows is ever in the document.

import { textOf } from "./columns.js";
import { h, show } from "./dom.js";
import * as format from "./format.js";
import { empty, keyOf } from "./parts.js";
import * as url from "./url.js";

export const RESET = { sort: null, reversed: null, page: null };

/** How the URL wants a table with these columns arranged. */
export function arrangement(columns, usualSort) {
  const named = (name) => columns.find((column) => column.name === name);
  return {
    column: named(url.get("sort")) ?? named(usualSort),
    reversed: url.get("reversed") === "1",
    search: (url.get("search") ?? "").trim().toLowerCase(),
    page: Math.max(1, Number.parseInt(url.get("page")) || 1),
  };
}

export class Table {
  search = h("input", {
    type: "search",
    placeholder: "Search items",
    "aria-label": "Search items",
    oninput: () => url.set({ search: this.search.value || null, page: null }),
  });
  element = h("div.table", { onkeydown: stepThroughRows });
  #sorted = {};
  #found = {};

  constructor(pageSize) {
    this.pageSize = pageSize;
  }

  showInstead(state) {
    this.#sorted = this.#found = {};
    show(this.element, state);
  }

  /** `rows` are the first of `total`. `pick(row)` is what a click on a row does, if anything. */
  show({ rows, total, columns, usualSort, pick, picked, badge, note }) {
    if (document.activeElement !== this.search) this.search.value = url.get("search") ?? "";
    const wanted = arrangement(columns, usualSort);
    const found = this.#matching(this.#inOrder(rows, wanted), wanted.search);
    const size = wanted.search ? found.length : total;
    const page = Math.min(wanted.page, Math.ceil(size / this.pageSize));
    const first = (page - 1) * this.pageSize;
    const line = (row) => rowOf(row, columns, pick, picked && keyOf(picked) === keyOf(row), badge);
    const head = h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((column) => headingOf(column, wanted)),
      ),
    );
    const body = h("tbody", {}, found.slice(first, first + this.pageSize).map(line));
    const footer = h("footer", {}, h("p.note", {}, note), size > 0 && this.#pager(page, size));
    const nothing = empty(
      "Nothing matches the search",
      "Every word must be part of an item's name.",
    );
    show(this.element, size ? h("table", {}, head, body) : nothing, footer);
  }

  #pager(page, size) {
    const last = Math.min(size, page * this.pageSize);
    const step = (name, mark, to, possible) => {
      const onclick = () => possible && url.set({ page: to > 1 ? to : null });
      return h("button", { "aria-label": name, "aria-disabled": String(!possible), onclick }, mark);
    };
    const range = `${format.count((page - 1) * this.pageSize + 1)}–${format.count(last)}`;
    return h(
      "div.pager",
      {},
      h("span", {}, `${range} of ${format.count(size)}`),
      step("Previous page", "‹", page - 1, page > 1),
      step("Next page", "›", page + 1, last < size),
    );
  }

  #inOrder(rows, { column, reversed }) {
    const last = this.#sorted;
    if (last.rows !== rows || last.column !== column || last.reversed !== reversed) {
      this.#sorted = { rows, column, reversed, result: sorted(rows, column, reversed) };
    }
    return this.#sorted.result;
  }

  #matching(rows, search) {
    if (this.#found.rows !== rows || this.#found.search !== search) {
      const words = search.split(/\s+/);
      const holdsAll = (text) => words.every((word) => text.includes(word));
      const result = search ? rows.filter((row) => holdsAll(textOf(row).toLowerCase())) : rows;
      this.#found = { rows, search, result };
    }
    return this.#found.result;
  }
}

const ascends = (column, reversed) => Boolean(column.lowestFirst) !== reversed;

/** Rows with no value come last either way. */
function sorted(rows, column, reversed) {
  const [values, sign] = [rows.map(column.value), ascends(column, reversed) ? 1 : -1];
  const compare = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
  return [...rows.keys()].sort((a, b) => compare(values[a], values[b])).map((at) => rows[at]);
}

function headingOf(column, wanted) {
  const active = column === wanted.column;
  const order = active && (ascends(column, wanted.reversed) ? "ascending" : "descending");
  const onclick = () =>
    url.set({ ...RESET, sort: column.name, reversed: active && !wanted.reversed ? 1 : null });
  const button = h("button", { onclick, title: column.help }, column.title);
  return h(column.minor ? "th.minor" : "th", { scope: "col", "aria-sort": order }, button);
}

function rowOf(row, [named, ...measures], pick, isPicked, badge) {
  const name = pick ? h("button", { "data-key": keyOf(row) }, named.cell(row)) : named.cell(row);
  const cells = measures.map((column) => h(column.minor ? "td.minor" : "td", {}, column.cell(row)));
  const attributes = { onclick: pick && (() => pick(row)), "aria-current": isPicked && "true" };
  return h(pick ? "tr.pickable" : "tr", attributes, h("td", {}, name, badge?.(row)), cells);
}

function stepThroughRows(event) {
  const row = event.target.closest("tbody tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[
    event.key
  ];
  if (next) {
    event.preventDefault();
    next.querySelector("button").focus();
  }
}
