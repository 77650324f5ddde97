// What can be done to the base: a line to copy and, with `--write`, buttons that first show what would change.

import { perform, preview } from "./api.js";
import { diffOf, span } from "./changes.js";
import { byId, fill, h } from "./dom.js";
import { alertChips, counted, sentence } from "./parts.js";

const dialog = byId("action");
let writes = false;
let onWritten;
let opening = 0;

export function allowWrites(allowed, listener) {
  writes = allowed;
  onWritten = listener;
}

const closer = (text) => h("button", { click: () => dialog.close(), autofocus: "" }, text);
const remarks = (texts) => texts.map((text) => h("p", { class: "remark" }, sentence(text)));

function show(title, body, ...buttons) {
  fill(dialog, h("h2", { id: "action-title" }, title), h("div", {}, body), h("footer", {}, buttons));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("[autofocus]").focus();
}

function refuse(title, name, values, { code, message, hint }) {
  const again = (text, more) => h("button", { click: () => open(title, name, { ...values, ...more }) }, text);
  show(
    title,
    h("p", { role: "alert", class: "remark" }, sentence(hint ? `${message}: ${hint}` : message)),
    closer("Close"),
    code === "undo_conflict" ? again("Leave those alone…", { skip_conflicts: "1" }) : again("Look again"),
  );
}

async function open(title, name, values) {
  const turn = ++opening;
  const isWanted = () => turn === opening && dialog.open;
  show(title, h("p", { class: "quiet" }, "Working out what would change…"), closer("Cancel"));
  const planned = await preview(name, values).catch((error) => ({ error }));
  if (!isWanted()) return;
  if (planned.error) return refuse(title, name, values, planned.error);
  const reason = name === "reject" ? h("input", { "aria-label": "Reason", placeholder: "Why? Its writer is told." }) : null;
  async function confirm({ target }) {
    target.disabled = true;
    try {
      const { notices } = await perform(name, { ...values, reason: reason?.value, seal: planned.seal });
      if (notices.length) show(title, [h("p", {}, "Done."), remarks(notices)], closer("Close"));
      else dialog.close();
      onWritten();
    } catch (error) {
      refuse(title, name, values, error);
    }
  }
  const heading = (diff) => h("h3", {}, diff.title, h("small", {}, diff.path), h("small", {}, span(diff)));
  const count = counted(planned.items.length + planned.others.length, "node");
  const summary = reason
    ? `The base stays as it is, and these changes to ${count} no longer wait for review.`
    : `This changes ${count}. The history keeps what is there now.`;
  show(
    title,
    [
      h("p", {}, summary),
      remarks(planned.notices),
      planned.items.map((diff) => h("section", { class: "changed" }, heading(diff), alertChips(diff), diffOf(diff))),
      planned.others.map((diff) => h("section", { class: "changed" }, heading(diff))),
    ],
    reason,
    closer("Cancel"),
    h("button", { class: "primary", click: confirm }, title),
  );
}

/** Nothing, unless the server writes. */
export const button = (title, name, values) => writes && h("button", { click: () => open(title, name, values) }, `${title}…`);

/** The line that does what is offered, and a button for it. `choices` are other buttons, with their arguments. */
export function command(purpose, offer, choices = { [purpose]: {} }) {
  if (!offer) return null;
  const code = h("code", {}, offer.line);
  async function copy({ target }) {
    getSelection().selectAllChildren(code);
    target.textContent = await navigator.clipboard.writeText(offer.line).then(
      () => "Copied",
      () => "Selected",
    );
    setTimeout(() => (target.textContent = "Copy"), 1500);
  }
  const buttons = Object.entries(choices).map(([title, more]) =>
    button(title, purpose.toLowerCase(), { ...offer.arguments, ...more }),
  );
  return h(
    "div",
    { class: "command" },
    h("span", {}, purpose),
    offer.line && [code, h("button", { click: copy, "aria-live": "polite" }, "Copy")],
    writes && h("div", { class: "buttons" }, buttons),
  );
}
