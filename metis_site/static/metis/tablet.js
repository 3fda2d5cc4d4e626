// On a shared tablet, nothing of one person may be left on the screen or in the browser for the
// next. The server ends an idle session by itself; this clears the page that was left open.
(() => {
  const signInUrl = document.currentScript.dataset.signIn;
  const warning = document.querySelector("#idle"); // only there while someone is signed in
  const tabs = new BroadcastChannel("metis-tablet");
  const blank = () => document.body.replaceChildren();

  // The history keeps titles, posted forms, typed text and whole pages, unless told otherwise.
  document.title = "Metis";
  history.replaceState(null, "");
  for (const field of document.querySelectorAll("form, textarea, select, input:not([type=password])")) {
    field.setAttribute("autocomplete", "off");
  }
  addEventListener("pagehide", blank);
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  if (!warning) {
    localStorage.clear();
    sessionStorage.clear();
    tabs.postMessage("signed out");
    return;
  }

  const limit = warning.dataset.seconds * 1000;
  const post = (url) => fetch(url, { method: "POST", body: token, redirect: "manual" });
  const token = new URLSearchParams(new FormData(warning));
  let heardAt = Date.now(); // when the server last heard from this person
  let isActive = false;

  function leave() {
    clearInterval(timer);
    blank();
    location.replace(signInUrl);
  }

  function signOut() {
    clearInterval(timer);
    blank();
    post(warning.dataset.signOut).finally(leave);
  }

  async function stay() {
    [heardAt, isActive] = [Date.now(), false];
    tabs.postMessage("still here");
    const answer = await post(warning.action).catch(() => null); // the network may come back
    if (answer && answer.status !== 204 && answer.status < 500) leave();
  }

  // By the clock, because timers stop while a tablet sleeps.
  function watch() {
    const quiet = Date.now() - heardAt;
    if (quiet >= limit) return signOut();
    if (isActive && quiet >= limit / 8) stay();
    warning.hidden = limit - (Date.now() - heardAt) > Math.min(30_000, limit / 2);
  }

  const timer = setInterval(watch, 500);
  document.addEventListener("visibilitychange", watch);
  for (const kind of ["pointerdown", "keydown", "input", "wheel"]) {
    addEventListener(kind, () => (isActive = true), { capture: true, passive: true });
  }
  tabs.onmessage = ({ data }) => (data === "signed out" ? leave() : (heardAt = Date.now()));
  tabs.postMessage("still here");
})();
