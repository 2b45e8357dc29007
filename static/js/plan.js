// Show what the plan would have done, each time that it is edited.

const form = document.getElementById("plan");
let latest = 0;

form.addEventListener("input", async () => {
  const mine = ++latest;
  const response = await fetch(location.pathname, { method: "POST", body: new FormData(form) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const effect = page.getElementById("effect");
  if (effect && mine === latest) document.getElementById("effect").replaceChildren(...effect.children);
});
