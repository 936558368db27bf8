// Signing in, which opens the desk or a kiosk.
import { call } from "./calls.js";
import { openDesk } from "./desk.js";
import { act, byId, inputById, showTrouble } from "./elements.js";
import { runKiosk } from "./kiosk.js";
import { session, signOut } from "./session.js";
import { pause } from "./timing.js";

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
    return session.kiosk ? openKiosk() : openDesk();
  }
  throw refusal;
}

/** A kiosk outlasts its tab: its address, less the token, opens it again from a bookmark. The desk's token is never kept so. */
function openKiosk() {
  const query = new URLSearchParams(location.search);
  Object.assign(session, { door: query.get("door") || null, direction: query.get("direction") || null });
  query.set("kiosk", "");
  history.replaceState(null, "", `?${query}`.replace("kiosk=", "kiosk"));
  localStorage.setItem("kiosk-token", session.token);
  runKiosk();
}

/** Takes the token out of the address bar, where an onlooker could read it. A door that follows it stays. */
function takeTokenFromAddress() {
  const [, linked, place] = location.hash.match(/^(#token=.*?)((?:&(?:door|direction)=[^&]*)*)$/) ?? [];
  // Kept before it is tried, so that a reload meanwhile loses nothing, and a wrong link signs the last person out.
  if (linked) sessionStorage.setItem("token", linked);
  history.replaceState(null, "", location.pathname + (place ? `?${place.slice(1)}` : location.search));
}

async function start() {
  takeTokenFromAddress();
  const wasKiosk = new URLSearchParams(location.search).has("kiosk");
  const text = sessionStorage.getItem("token") ?? (wasKiosk && localStorage.getItem("kiosk-token"));
  let reason = sessionStorage.getItem("reason");
  sessionStorage.removeItem("reason");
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
  sessionStorage.removeItem("token");
  byId("sign-in").hidden = false;
  byId("token").focus();
  return showTrouble(reason ?? "");
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  act(byId("token"), async () => {
    await signIn(inputById("token").value.trim());
    byId(`${session.tab}-tab`)?.focus();
  });
});
addEventListener("hashchange", () => location.hash.startsWith("#token=") && signOut());
// Back may bring the page out of the browser's memory, with all that it showed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
start();
