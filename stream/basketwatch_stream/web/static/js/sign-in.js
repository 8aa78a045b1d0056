// Asks for the token, on a server that has one.

import { keepToken } from "./api.js";
import { h, show } from "./dom.js";
import { field } from "./parts.js";

/** `attempt` tries the server again, and tells whether it let the page in. */
export function signInForm(attempt) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "current-password",
  });
  const outcome = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    input.value = "";
    show(outcome, (await attempt()) ? "" : "That is not this server's token.");
  };
  return h(
    "form.card.gate",
    { onsubmit },
    h("h2", {}, "Sign in"),
    h(
      "p",
      {},
      "This server asks for the token that it was started with. This browser will remember it.",
    ),
    field("Token", input),
    outcome,
    h("button.primary", {}, "Sign in"),
  );
}
