
// Signing in and out, and the tabs.
const tabs = [...byId("tabs").children];

function openTab(name) {
  session.tab = name;
  for (const tab of tabs) {
    const open = tab.id === `${name}-tab`;
    tab.setAttribute("aria-selected", open);
    tab.tabIndex = open ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = !open;
  }
  showTrouble("");
  byId("results").hidden = name !== "identify" || !searches.length;
  byId("camera").hidden = !["identify", "enrol"].includes(name);
  if (byId("camera").hidden) cameraOff();
  if (name === "people") loadPeople().catch((error) => showTrouble(error.message));
  if (name === "check-ins") watchArrivals();
}

/** By loading the page anew, so that no name, photo or late answer outlasts its token. */
function signOut(reason = "") {
  sessionStorage.clear();
  sessionStorage.setItem("reason", reason);
  document.body.hidden = true;
  location.reload();
}

/** What was typed may be a token or a link, in which a `%` may be the token's own or begin an escape. */
function tokensIn(text) {
  const linked = text.match(/#token=(.+)/)?.[1] ?? text;
  const unescaped = (pattern) => linked.replace(pattern, decodeURIComponent);
  const readings = [linked, unescaped(/%[2-7][0-9a-f]/gi), unescaped(/%(22|3C|3E|60)/g), text];
  return [...new Set(readings)].filter((token) => /^[!-~]+$/.test(token));
}

async function signIn(text) {
  let refusal = new Error("A token has no spaces or accents. Copy it again.");
  for (session.token of tokensIn(text)) {
    try {
      Object.assign(session, await call("GET", "session"));
    } catch (error) {
      if (error.status !== 401) throw error;
      refusal = error;
      continue;
    }
    sessionStorage.setItem("token", session.token);
    return session.kiosk ? void runKiosk() : openDesk();
  }
  throw refusal;
}

async function openDesk() {
  const nobody = await call("GET", "people", { query: { limit: 1 } }).then((people) => !people.length, () => false);
  byId("token").value = "";
  byId("kiosk-link").href = `${location.pathname}#token=${encodeURIComponent(session.kiosk_token)}`;
  byId("sign-in").hidden = true;
  byId("tabs").hidden = byId("sign-out").hidden = document.querySelector("main").hidden = false;
  openTab(nobody ? "enrol" : "identify");
}

async function start() {
  const text = location.hash.startsWith("#token=") ? location.hash : sessionStorage.getItem("token");
  let reason = sessionStorage.getItem("reason");
  // A link that fails must not leave the last person signed in.
  sessionStorage.clear();
  // Out of the address bar, where an onlooker could read it.
  history.replaceState(null, "", location.pathname);
  while (text) {
    try {
      return await signIn(text);
    } catch (error) {
      reason = error.message;
      if (!error.mayPass) break;
      showTrouble(reason);
      await pause(2000);
    }
  }
  byId("sign-in").hidden = false;
  byId("token").focus();
  return showTrouble(reason ?? "");
}

tabs.forEach((tab, place) => {
  tab.addEventListener("click", () => openTab(tab.getAttribute("aria-controls")));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    tabs.at(next).focus();
    tabs.at(next).click();
  });
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  act(byId("token"), async () => {
    await signIn(byId("token").value.trim());
    byId(`${session.tab}-tab`)?.focus();
  });
});
byId("sign-out").addEventListener("click", () => signOut());
addEventListener("hashchange", () => location.hash.startsWith("#token=") && signOut());
// Back may bring the page out of the browser's memory, with all that it showed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
start();
