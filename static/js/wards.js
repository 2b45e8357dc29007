// The other wards: their alerts on a board and in the bar, and all of them on the overview.

import { showList } from "./bind.js";
import { say } from "./words.js";

export const PRIORITIES = ["high", "medium", "low"];

const byId = (id) => document.getElementById(id);

export function showWards({ alerts, elsewhere = [], wards = [] }) {
  const urgency = ({ alarm }) => PRIORITIES.indexOf(alarm);
  const others = [...elsewhere].sort((one, other) => urgency(one) - urgency(other));
  if (byId("calm")) {
    byId("calm").hidden = alerts.length > 0;
    byId("calm").querySelector("span").textContent = say(others.length ? "calm-here" : "calm");
  }
  if (byId("elsewhere")) showList(byId("elsewhere"), byId("other-ward"), others);
  if (byId("elsewhere-mark")) mark(byId("elsewhere-mark"), others[0]);
  for (const link of document.querySelectorAll("#wards [data-ward]")) {
    const ward = others.find(({ id }) => id === Number(link.dataset.ward));
    mark(link.querySelector(".tag"), ward).textContent = ward?.alarm_words ?? "";
  }
  if (byId("ward-tiles")) {
    const items = wards.map((ward) => ({ ...ward, seen_share: ward.seen / (ward.residents || 1) }));
    showList(byId("ward-tiles"), byId("ward-tile"), items);
  }
}

function mark(tag, ward) {
  tag.hidden = !ward;
  tag.dataset.alarm = ward?.alarm ?? "";
  return tag;
}
