// What ran to find an answer: TOARM's three phases, or a scan.

import { h } from "../dom.js";
import * as format from "../format.js";

export function planOf(answer) {
  const sides = answer.baseline?.plan
    ? [
        ["Period", answer.plan],
        ["Baseline", answer.baseline.plan],
      ]
    : [[null, answer.plan]];
  return sides
    .filter(([, plan]) => plan)
    .map(([side, plan]) => {
      const name = [side, plan.strategy === "toarm" ? "TOARM" : "Scan"].filter(Boolean).join(": ");
      return h(
        "div.plan",
        {},
        h("h2", {}, name),
        plan.strategy === "toarm" ? phases(plan) : scan(plan),
      );
    });
}

function scan(plan) {
  return h(
    "p",
    {},
    `The baskets of ${format.counted(plan.tuples, "tuple")} were searched, and TOARM's phases did not run: ${plan.reason}.`,
  );
}

function phases(plan) {
  const mined = plan.mined_baskets
    ? `, with ${format.counted(plan.mined_baskets, "basket")} mined now`
    : "";
  const phase = (name, share, figures, detail) =>
    h(
      "li",
      {},
      h("span.note", {}, name),
      h("span", {}, h("b", {}, figures), " ", detail),
      h("span.meter", { "--share": plan.candidates ? share / plan.candidates : 0 }),
    );
  return h(
    "ol",
    {},
    phase(
      "1 · Generate",
      plan.candidates,
      format.counted(plan.candidates, "candidate"),
      `from ${format.counted(plan.tuples, "tuple")}${mined}`,
    ),
    phase(
      "2 · Reduce",
      plan.pruned + plan.accepted,
      `${format.count(plan.pruned)} pruned, ${format.count(plan.accepted)} accepted`,
      "by their bounds",
    ),
    phase(
      "3 · Rescan",
      plan.rescanned,
      `${format.count(plan.rescanned)} counted`,
      `in ${format.counted(plan.rescanned_tuples, "tuple")}`,
    ),
  );
}
