// The page's state is the query string of its URL, so that any view can be shared.

const WRITE_MS = 350; // browsers refuse a page that rewrites its URL at every move of a slider

let params = new URLSearchParams(location.search);
let timer = null;
let listener = () => {};

export const get = (name) => params.get(name);
export const all = (name) => params.getAll(name);
export const query = () => `?${params}`;

export function onChange(changed) {
  listener = changed;
  addEventListener("popstate", () => {
    params = new URLSearchParams(location.search);
    changed();
  });
}

/** A query string from names and values. A list repeats its name, and null leaves it out. */
export function queryOf(values, base = "") {
  const changed = new URLSearchParams(base);
  for (const [name, value] of Object.entries(values)) {
    changed.delete(name);
    for (const each of [value ?? []].flat()) changed.append(name, each);
  }
  return `?${changed}`;
}

export function set(values) {
  params = new URLSearchParams(queryOf(values, params));
  timer ??= setTimeout(write, WRITE_MS);
  listener();
}

/** A step that the Back button undoes. */
export function go(target) {
  write();
  params = new URLSearchParams(target);
  history.pushState(null, "", query());
  listener();
}

/** The attributes of a link within the page. */
export function link(target) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(target);
  };
  return { href: target, onclick };
}

export function chosenRule() {
  const rule = { antecedent: all("if"), consequent: all("then") };
  return rule.antecedent.length && rule.consequent.length ? rule : null;
}

export const ruleParams = (rule) => ({ if: rule?.antecedent, then: rule?.consequent });

export function prefixed(prefix, values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [prefix + name, value]));
}

function write() {
  clearTimeout(timer);
  timer = null;
  history.replaceState(null, "", query());
}
