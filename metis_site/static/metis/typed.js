// Keeps what a worker has typed and not yet sent, through a change of language, Back or a lost
// network. It stays in this tab alone, and only while they are signed in. A tablet never loads this.
(() => {
  const { writer, page, method, offline } = document.currentScript.dataset;
  const NAME = "metis-typed";
  const stored = JSON.parse(sessionStorage.getItem(NAME));
  const pages = writer && stored?.writer === writer ? stored.pages : {};
  const store = () => sessionStorage.setItem(NAME, JSON.stringify({ writer, pages }));

  // Only the server knows that a form was taken, and it says which in a cookie.
  const sent = document.cookie.match(/(?:^|; )metis_sent=([^;]+)/);
  if (sent) delete pages[decodeURIComponent(sent[1])];
  if (sent) document.cookie = "metis_sent=; path=/; max-age=0";
  store();

  const form = document.querySelector("form:has([name=typed_by]):has(textarea)");
  if (!form) return;
  // Consent is given afresh each time.
  const boxes = [...form.querySelectorAll("textarea[id], select[id], input[id]:not([type=hidden], [name=consent])")];
  const property = (box) => (box.matches("[type=checkbox], [type=radio]") ? "checked" : "value");

  function keep() {
    pages[page] = Object.fromEntries(boxes.map((box) => [box.id, box[property(box)]]));
    store();
  }

  if (method === "POST") {
    keep();
    history.replaceState(null, ""); // so that Back loads the page, and does not send it again
  }
  for (const box of boxes) {
    const typed = pages[page]?.[box.id];
    if (typed === undefined || typed === box[property(box)]) continue;
    box[property(box)] = typed;
    box.closest("details")?.setAttribute("open", "");
  }
  form.addEventListener("input", keep);

  const warning = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: offline });
  let isReachable = false;
  form.addEventListener("submit", async (event) => {
    if (navigator.onLine || isReachable) return;
    event.preventDefault();
    event.stopPropagation(); // or the next try would be taken for a double tap
    // A browser that says it is offline may still reach a server on the same machine or network.
    isReachable = await fetch(location.href, { method: "HEAD" }).then(Boolean, () => false);
    if (isReachable) return form.requestSubmit(event.submitter);
    form.append(warning);
    warning.scrollIntoView({ block: "nearest" });
  });
})();
