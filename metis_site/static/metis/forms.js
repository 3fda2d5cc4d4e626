// A second tap, while the first is on its way, sends nothing.
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - (sentAt.get(event.target) ?? -Infinity) < 5000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});

// A form that has waited for a signature at the provider goes on by itself.
document.querySelector("form.send-now")?.requestSubmit();

// A box with data-ticks ticks every row of the queue or, if it has a number, the rows of that group.
for (const all of document.querySelectorAll("[data-ticks]")) {
  all.hidden = false;
  all.addEventListener("change", () => {
    const group = all.dataset.ticks;
    const boxes = group ? `[data-group="${group}"]` : "[type=checkbox]";
    for (const box of all.form.querySelectorAll(boxes)) box.checked = all.checked;
  });
}
