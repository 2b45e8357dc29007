// The rounds list. Rows come and go only when the nurse asks, or has just woken the phone: a row
// that moved under a finger would record a check for the wrong person.

import { tapQueue } from "./taps.js";

const SAYS_RECORDED_MS = 2500;
const byId = (id) => document.getElementById(id);
const [page, tally, catchUp, onlyMine, dialog] = ["rounds", "tally", "catch-up", "only-mine", "details"].map(byId);
const rows = new Map([...byId("stops").children].map((row) => [row.dataset.resident, row]));
const nameIn = (row) => row?.dataset.name ?? "";
const due = () => tally.dataset.due.split(" ").filter(Boolean);
const isMine = (row) => !onlyMine?.checked || "mine" in row.dataset;
let showing = "due";

function offerCatchUp() {
  // Someone with no row has been admitted since the page was loaded.
  const isMissing = (id) => !rows.has(id) || (rows.get(id).hidden && isMine(rows.get(id)));
  catchUp.toggleAttribute("data-needed", due().some(isMissing));
}

function list() {
  const ids = new Set(due());
  for (const [id, row] of rows) {
    row.hidden = !isMine(row) || (showing === "due" && !ids.has(id) && row.dataset.tap !== "waiting");
  }
  for (const button of page.querySelectorAll("[data-show]")) {
    button.setAttribute("aria-pressed", button.dataset.show === showing);
  }
  byId("nobody").hidden = [...rows.values()].some((row) => !row.hidden);
  offerCatchUp();
}

function startRecording() {
  const form = dialog.querySelector("form");
  const record = tapQueue({
    url: page.dataset.api,
    user: page.dataset.user,
    csrf: form.elements.csrfmiddlewaretoken.value,
    onChange(waiting, trouble) {
      for (const { resident } of waiting) rows.get(resident)?.setAttribute("data-tap", "waiting");
      for (const id of ["waiting", "signed-out"]) byId(id).hidden = trouble !== id;
    },
    onSent({ resident }) {
      const row = rows.get(resident);
      row?.setAttribute("data-tap", "sent");
      setTimeout(() => row?.dataset.tap === "sent" && row.removeAttribute("data-tap"), SAYS_RECORDED_MS);
    },
    onRefused({ resident, note = "" }, why) {
      rows.get(resident)?.removeAttribute("data-tap");
      const refusal = byId("refusal").content.firstElementChild.cloneNode(true);
      for (const [part, text] of Object.entries({ name: nameIn(rows.get(resident)), why, note })) {
        if (text) refusal.querySelector(`[data-${part}]`).textContent = text;
      }
      refusal.querySelector("button").onclick = () => refusal.remove();
      byId("unsent").append(refusal);
    },
  });

  function offerPositions() {
    for (const label of form.querySelectorAll("[data-position]")) {
      label.hidden = form.elements.task.value !== "repositioning";
      if (label.hidden) label.control.checked = false;
    }
  }

  function askForDetails(row) {
    const tasks = [...row.querySelectorAll("[data-task]")];
    form.reset();
    byId("details-name").textContent = nameIn(row);
    for (const choice of form.elements.task) {
      choice.parentElement.hidden = !tasks.some((button) => button.dataset.task === choice.value);
    }
    byId("tasks").hidden = tasks.length === 1;
    const pressing = tasks.filter((button) => button.matches(".primary")).pop() ?? tasks[0];
    form.elements.task.value = pressing.dataset.task;
    offerPositions();
    form.onsubmit = ({ submitter }) => {
      const { task, found, note } = form.elements;
      if (submitter.value) record({ resident: row.dataset.resident, task: task.value, found: found.value, note: note.value });
    };
    dialog.showModal();
  }

  form.addEventListener("change", offerPositions);
  byId("stops").addEventListener("click", ({ target }) => {
    const [button, row] = [target.closest("button"), target.closest("li")];
    if (button?.dataset.task) record({ resident: row.dataset.resident, task: button.dataset.task });
    else if (button) askForDetails(row);
  });
  byId("taps").disabled = false;
}

for (const button of page.querySelectorAll("[data-show]")) {
  button.addEventListener("click", () => {
    showing = button.dataset.show;
    list();
  });
}
onlyMine?.addEventListener("change", list);
catchUp.addEventListener("click", () => (due().every((id) => rows.has(id)) ? list() : location.reload()));
document.addEventListener("visibilitychange", list);
new MutationObserver(offerCatchUp).observe(tally, { attributes: true });
if (dialog) startRecording();
list();
