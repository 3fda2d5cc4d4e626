// Fields of rows: adding and removing one in place, and keeping the server's notes on them fresh.
// Without this script, the same buttons have the server draw the page again.

for (const field of document.querySelectorAll(".rows")) {
  const form = field.closest("form");
  const add = field.querySelector(".add-row");
  const reading = field.parentElement.querySelector(".gate-reading");
  const allRows = () => [...field.querySelectorAll(".row")];
  const isEmpty = (row) => [...row.querySelectorAll("input")].every((input) => !input.value.trim());
  let latest = 0;

  function addRow() {
    const row = allRows().at(-1).cloneNode(true);
    for (const input of row.querySelectorAll("input")) input.value = "";
    for (const select of row.querySelectorAll("select")) select.selectedIndex = 0;
    row.querySelector(".suggestions")?.remove();
    showNote(row, null, allRows().length);
    add.before(row);
    return row;
  }

  // The rest of an exclusion stays one of its own, or it would weaken the one above.
  function removeRow(row) {
    if (allRows().length === 1) addRow();
    const rows = allRows();
    const below = rows.slice(rows.indexOf(row) + 1);
    if (row.querySelector(".cell-kind")?.value === "never") {
      const next = below.find((one) => one.querySelector(".cell-kind").value !== "only" || !isEmpty(one));
      const kind = next?.querySelector(".cell-kind");
      if (kind?.value === "and") kind.value = "never";
    }
    row.remove();
    (below[0]?.firstElementChild ?? add).focus();
  }

  function showNote(row, fresh, place) {
    const note = row.querySelector(".row-note");
    note.id = `${field.id}-note-${place}`;
    note.className = fresh?.className ?? "row-note";
    // An unchanged note is left alone, since one of its buttons may have the focus.
    if (note.textContent !== fresh?.textContent) note.replaceChildren(...(fresh?.childNodes ?? []));
    for (const input of row.querySelectorAll("input")) {
      input.setAttribute("aria-invalid", note.classList.contains("bad"));
      input.setAttribute("aria-describedby", note.id);
    }
  }

  // With "redraw" the server changes nothing, and only draws the page again.
  async function refresh() {
    const turn = ++latest;
    const body = new URLSearchParams(new FormData(form));
    body.delete("password");
    body.delete("code");
    body.set("redraw", "");
    reading?.classList.add("outdated");
    const asked = form.method === "post" ? fetch(location.href, { method: "POST", body }) : fetch(`?${body}`);
    const page = new DOMParser().parseFromString(await (await asked).text(), "text/html");
    const fresh = page.getElementById(field.id);
    if (!fresh || turn !== latest) return;
    const notes = fresh.querySelectorAll(".row-note");
    allRows().forEach((row, place) => showNote(row, notes[place], place));
    reading?.replaceChildren(...fresh.parentElement.querySelector(".gate-reading").childNodes);
    reading?.classList.remove("outdated");
  }

  if (add) add.hidden = false;
  field.addEventListener("change", refresh);
  field.addEventListener("click", (event) => {
    const button = event.target.closest(".add-row, .remove-row, .offer");
    if (!button) return;
    event.preventDefault();
    if (button === add) return addRow().firstElementChild.focus();
    const row = button.closest(".row");
    if (button.matches(".offer")) {
      const input = row.querySelector("[data-suggests]");
      input.value = button.dataset.value;
      input.focus();
    } else removeRow(row);
    refresh();
  });
}
