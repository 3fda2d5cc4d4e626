// Suggestions under a text box, found by the server as the person types.
// Down and Up move through them, Enter takes one, and Escape closes the list.

for (const field of document.querySelectorAll("[data-suggestions]")) {
  const list = Object.assign(document.createElement("ul"), { id: `${field.id}-suggestions`, className: "suggestions" });
  list.setAttribute("role", "listbox");
  let box, timer;
  let latest = 0;

  function close() {
    latest += 1;
    clearTimeout(timer);
    list.remove();
    box?.setAttribute("aria-expanded", false);
    box?.removeAttribute("aria-activedescendant");
  }

  async function search() {
    const turn = ++latest;
    const row = box.closest(".row");
    const named = row.querySelector(".cell-field")?.value ?? "";
    const url = new URL(field.dataset.suggestions, location.href);
    url.searchParams.set("kind", box.dataset.suggests);
    url.searchParams.set("field", named === "reading" ? row.querySelector(".cell-reading").value : named);
    url.searchParams.set("q", box.value);
    if (box.form.elements.workspace) url.searchParams.set("workspace", box.form.elements.workspace.value);
    const { found } = await (await fetch(url)).json();
    if (turn !== latest) return;
    close();
    if (!found.length) return;
    list.replaceChildren(...found.map(asOption));
    list.setAttribute("aria-label", box.getAttribute("aria-label"));
    row.append(list);
    list.style.top = `${box.offsetTop + box.offsetHeight}px`;
    list.style.left = `${box.offsetLeft}px`;
    list.style.width = `${box.offsetWidth}px`;
    box.setAttribute("aria-expanded", true);
  }

  function asOption({ value, about }, place) {
    const option = Object.assign(document.createElement("li"), { id: `${list.id}-${place}` });
    option.setAttribute("role", "option");
    option.dataset.value = value;
    option.append(value, Object.assign(document.createElement("small"), { textContent: about }));
    return option;
  }

  function take(option) {
    box.value = option.dataset.value;
    close();
    box.dispatchEvent(new Event("change", { bubbles: true }));
  }

  function move(step) {
    const options = [...list.children];
    const now = options.findIndex((option) => option.ariaSelected === "true");
    const next = options.at(now < 0 && step < 0 ? -1 : (now + step) % options.length);
    for (const option of options) option.ariaSelected = option === next;
    box.setAttribute("aria-activedescendant", next.id);
    next.scrollIntoView({ block: "nearest" });
  }

  for (const input of field.querySelectorAll("[data-suggests]")) {
    const ready = { role: "combobox", autocomplete: "off", "aria-autocomplete": "list", "aria-expanded": false, "aria-controls": list.id };
    for (const [name, value] of Object.entries(ready)) input.setAttribute(name, value);
  }
  field.addEventListener("focusout", close);
  field.addEventListener("input", ({ target }) => {
    if (!target.dataset.suggests) return;
    close();
    box = target;
    timer = setTimeout(search, 150);
  });
  field.addEventListener("keydown", (event) => {
    if (!event.target.dataset.suggests) return;
    box = event.target;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = list.querySelector("[aria-selected=true]");
    if (step && list.isConnected) move(step);
    else if (step) search();
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && list.isConnected) chosen ? take(chosen) : close();
    else return;
    event.preventDefault();
  });
  // Before the box loses the focus, which would close the list.
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    const option = event.target.closest("li");
    if (option) take(option);
  });
}
