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
