import { readyToPrint } from "./charts.js";

document.querySelector("[data-print]").addEventListener("click", async () => {
  await readyToPrint();
  print();
});
