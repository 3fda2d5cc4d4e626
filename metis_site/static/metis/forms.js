// A second tap, while the first is on its way, sends nothing.
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - (sentAt.get(event.target) ?? -Infinity) < 5000) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});

// The server keeps no log, so this form is sent without leaving the page, and keeps its files.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-keeps-files]") || event.defaultPrevented) return;
  event.preventDefault();
  const body = new FormData(form, event.submitter);
  const content = document.getElementById("content");
  content.inert = true;
  const sent = fetch(location.href, { method: "POST", body }).then((reply) => reply.text());
  const page = new DOMParser().parseFromString(await sent.catch(() => ""), "text/html");
  content.inert = false;
  if (!page.getElementById(form.id)) return form.submit(); // the browser then shows what went wrong
  for (const input of form.querySelectorAll("[type=file]")) page.getElementById(input.id).replaceWith(input);
  content.replaceWith(page.getElementById("content"));
  document.querySelector("[autofocus]")?.focus();
});

// A field's error is never folded away.
for (const folded of document.querySelectorAll("details:has(.errorlist)")) folded.open = true;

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
