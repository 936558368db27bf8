// The desk's tabs.
import { call } from "./calls.js";
import { cameraOff } from "./camera.js";
import { watchCheckIns } from "./check-ins.js";
import { confirmed } from "./dialogs.js";
import { announce, byId, inputById, showTrouble } from "./elements.js";
import { waitingPhotos } from "./enrol.js";
import { searches, withdrawVerdict } from "./identify.js";
import { showKioskLink } from "./kiosk-links.js";
import { watchMisses } from "./misses.js";
import { loadPeople } from "./people.js";
import { hasUnsavedEdits } from "./person.js";
import { session, signOut } from "./session.js";
import { counted } from "./words.js";

const tabs = [...byId("tabs").querySelectorAll("button")];

function openTab(name) {
  session.tab = name;
  for (const tab of tabs) {
    const open = tab.id === `${name}-tab`;
    tab.ariaSelected = String(open);
    tab.tabIndex = open ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = !open;
  }
  showTrouble("");
  announce("");
  scrollTo(0, 0);
  withdrawVerdict();
  byId("results").hidden = name !== "identify" || !searches.length;
  byId("camera").hidden = !["identify", "enrol"].includes(name);
  if (byId("camera").hidden) cameraOff();
  if (name === "people") loadPeople().catch((error) => showTrouble(error.message));
  if (name === "check-ins") watchCheckIns();
}

export async function openDesk() {
  const nobody = await call("GET", "people", { query: { limit: 1 } }).then((people) => !people.length, () => false);
  inputById("token").value = "";
  showKioskLink();
  byId("sign-in").hidden = true;
  byId("tabs").hidden = byId("sign-out").hidden = document.querySelector("main").hidden = false;
  openTab(nobody ? "enrol" : "identify");
  watchMisses();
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
byId("sign-out").addEventListener("click", async () => {
  const waiting = waitingPhotos();
  if (!waiting || (await confirmed("Sign out?", `That drops ${counted(waiting, "photo")} waiting on the Enrol tab.`, "Sign out"))) signOut();
});
addEventListener("beforeunload", (event) => session.token && (waitingPhotos() || hasUnsavedEdits()) && event.preventDefault());
