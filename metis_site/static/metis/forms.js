// Adds a row to a field of rows. Without it, each field still has one spare row.
for (const button of document.querySelectorAll(".rows .add-row")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const row = button.previousElementSibling.cloneNode(true);
    for (const input of row.querySelectorAll("input")) input.value = "";
    for (const select of row.querySelectorAll("select")) select.selectedIndex = 0;
    button.before(row);
    row.firstElementChild.focus();
  });
}

// A second tap, while the first is on its way, sends nothing.
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - (sentAt.get(event.target) ?? -Infinity) < 5000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});

// A form that has waited for a signature at the provider goes on by itself.
document.querySelector("form.send-now")?.requestSubmit();

// Keeps "As the gate will read them" in step with the rows above it. Only the rows are sent, so
// the form is incomplete and the server does nothing but draw the page again.
for (const reading of document.querySelectorAll(".gate-reading")) {
  const rows = reading.previousElementSibling;
  let latest = 0;
  rows.addEventListener("change", async () => {
    const turn = ++latest;
    const cells = rows.querySelectorAll("[name]");
    const token = reading.closest("form").elements.csrfmiddlewaretoken;
    const body = new URLSearchParams([token, ...cells].map((cell) => [cell.name, cell.value]));
    reading.classList.add("outdated");
    const page = await (await fetch(location.href, { method: "POST", body })).text();
    const fresh = new DOMParser().parseFromString(page, "text/html").querySelector(".gate-reading");
    if (!fresh || turn !== latest) return;
    reading.replaceChildren(...fresh.childNodes);
    reading.classList.remove("outdated");
  });
}
