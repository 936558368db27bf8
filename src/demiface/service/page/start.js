
// The token, and the tabs.
const tabs = [...byId("tabs").children];
const main = document.querySelector("main");

function openTab(name) {
  session.tab = name;
  for (const tab of tabs) {
    const open = tab.id === `${name}-tab`;
    Object.assign(tab, { ariaSelected: String(open), tabIndex: open ? 0 : -1 });
    byId(tab.getAttribute("aria-controls")).hidden = !open;
  }
  byId("trouble").textContent = "";
  byId("explanations").hidden = name !== "identify";
  byId("camera").hidden = name === "people";
  if (name === "people") {
    cameraOff();
    act(byId("find"), loadPeople);
  }
}

function askForToken() {
  sessionStorage.removeItem("token");
  cameraOff();
  main.hidden = byId("tabs").hidden = true;
  byId("sign-in").hidden = false;
  byId("token").focus();
}

async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) {
    askForToken();
    throw new Error("A token has no spaces or accents. Copy it again.");
  }
  sessionStorage.setItem("token", token);
  session.kiosk = await loadPeople().then(() => false, (error) => {
    if (error.code !== "kiosk") throw error;
    return true;
  });
  byId("token").value = "";
  byId("sign-in").hidden = true;
  byId("tabs").hidden = session.kiosk;
  main.hidden = false;
  openTab(session.kiosk || people.length ? "identify" : "enrol");
}

function start() {
  const linked = location.hash.match(/^#token=(.+)/)?.[1];
  // Out of the address bar, where an onlooker could read it.
  history.replaceState(null, "", location.pathname);
  const token = linked ?? sessionStorage.getItem("token");
  if (token) act(byId("token"), () => signIn(linked ? decodeURIComponent(linked) : token));
  else askForToken();
}

tabs.forEach((tab, place) => {
  tab.addEventListener("click", () => openTab(tab.getAttribute("aria-controls")));
  tab.addEventListener("keydown", ({ key }) => {
    const next = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[key];
    if (next === undefined) return;
    tabs.at(next).focus();
    tabs.at(next).click();
  });
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  act(byId("token"), async () => {
    await signIn(byId("token").value.trim());
    byId(session.kiosk ? "burst" : `${session.tab}-tab`).focus();
  });
});
addEventListener("hashchange", start);
start();
