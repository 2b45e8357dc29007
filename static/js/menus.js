// The bar's menus. Safari has had `popover` only since version 17.

const buttons = [...document.querySelectorAll("[data-menu]")];
const menuOf = (button) => document.getElementById(button.getAttribute("aria-controls"));

function openOnly(opened) {
  for (const button of buttons) {
    button.setAttribute("aria-expanded", button === opened);
    menuOf(button).hidden = !opened || menuOf(button) !== menuOf(opened);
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

// The ward's name is never cut short. It takes the room that it needs, and the sections that no
// longer fit beside it move to the menu, and More says that they are there.
const [bar, sections] = [document.querySelector(".bar"), document.querySelector(".sections")];
const [inMenu, more] = ["more-sections", "more"].map((id) => document.getElementById(id));

function fit() {
  const links = [...sections.children];
  for (const link of links) link.hidden = false;
  more.hidden = true;
  more.hidden = sections.scrollWidth <= sections.clientWidth + 1;
  const edge = sections.getBoundingClientRect().right;
  const fits = links.map((link) => edge > 0 && link.getBoundingClientRect().right <= edge + 1);
  links.forEach((link, n) => ([link.hidden, inMenu.children[n].hidden] = [!fits[n], fits[n]]));
  inMenu.hidden = fits.every(Boolean);
  document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
}

const sizes = new ResizeObserver(fit);
for (const element of [bar, sections]) sizes.observe(element);
