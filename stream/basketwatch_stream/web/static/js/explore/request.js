// Reads the request out of the URL. A value that is not valid goes to the server, which names it.

import { COMPARED, ITEMSETS, TESTED_RULES } from "../columns.js";
import * as url from "../url.js";

const ITEMSET_KIND = { columns: ITEMSETS, usualSort: "count", ofRules: false };

export const KINDS = new Map([
  ["rules", { title: "Rules", columns: TESTED_RULES, usualSort: "interest", ofRules: true }],
  [
    "compare",
    { title: "Compare two periods", columns: COMPARED, usualSort: "q_value", ofRules: true },
  ],
  ["itemsets", { title: "Itemsets", ...ITEMSET_KIND }],
  ["closed", { title: "Closed itemsets", ...ITEMSET_KIND }],
  ["maximal", { title: "Maximal itemsets", ...ITEMSET_KIND }],
]);
export const ANY_LENGTH = "any";

export const chosenKind = () => (KINDS.has(url.get("kind")) ? url.get("kind") : "rules");
export const chosenLength = () =>
  url.get("max_length") ?? (KINDS.get(chosenKind()).ofRules ? "3" : ANY_LENGTH);
export const chosenLevel = () => url.get("level") ?? undefined;

export function chosenSlice(about) {
  const fields = [...about.contexts.map(({ field }) => field), "weekday"];
  const chosen = fields.map((field) => [field, url.all(`where.${field}`)]);
  return { where: Object.fromEntries(chosen.filter(([, values]) => values.length)), ...period("") };
}

export function chosenRequest(about) {
  const [kind, slice] = [chosenKind(), chosenSlice(about)];
  const ofRules = {
    confidence: number(url.get("confidence") ?? 0.3),
    prune: url.get("prune") === "1",
  };
  return {
    kind,
    ...slice,
    level: chosenLevel(),
    support: number(url.get("support") ?? about.blocks.support),
    max_length: chosenLength() === ANY_LENGTH ? undefined : number(chosenLength()),
    strategy: url.get("strategy") ?? undefined,
    ...(KINDS.get(kind).ofRules && ofRules),
    ...(kind === "compare" && { baseline: { where: slice.where, ...period("baseline.") } }),
  };
}

function period(prefix) {
  return { from: url.get(`${prefix}from`) ?? undefined, to: url.get(`${prefix}to`) ?? undefined };
}

function number(text) {
  return Number.isFinite(Number(text)) ? Number(text) : text;
}
