// The bar's menus. Safari has had `popover` only since version 17.

const buttons = [...document.querySelectorAll("[data-menu]")];

function openOnly(opened) {
  for (const button of buttons) {
    button.setAttribute("aria-expanded", button === opened);
    document.getElementById(button.getAttribute("aria-controls")).hidden = button !== opened;
  }
  document.dispatchEvent(new Event("menu"));
}

const open = () => buttons.find((button) => button.getAttribute("aria-expanded") === "true");

for (const button of buttons) {
  button.addEventListener("click", () => openOnly(button === open() ? null : button));
}
addEventListener("pointerup", ({ target }) => {
  if (open() && !target.closest(".menu, [data-menu], .dock")) openOnly(null);
});
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !open()) return;
  open().focus();
  openOnly(null);
});
