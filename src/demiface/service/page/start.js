// Signing in, which opens the desk or a kiosk.
import { call } from "./calls.js";
import { openDesk } from "./desk.js";
import { act, byId, inputById, showTrouble } from "./elements.js";
import { runKiosk } from "./kiosk.js";
import { session, signOut } from "./session.js";
import { pause } from "./timing.js";

/** The tokens that this text could mean. It may be a token or a link, and a `%` may be part of the token or a URL escape. */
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

/** The kiosk's token is kept in localStorage, so that a bookmark opens the kiosk again. The desk's token never is. */
function openKiosk() {
  const query = new URLSearchParams(location.search);
  Object.assign(session, { door: query.get("door") || null, direction: query.get("direction") || null });
  query.set("kiosk", "");
  history.replaceState(null, "", `?${query}`.replace("kiosk=", "kiosk"));
  localStorage.setItem("kiosk-token", session.token);
  runKiosk();
}

/** Takes the token out of the address bar, where an onlooker could read it. A door or direction after it is kept. */
function takeTokenFromAddress() {
  const [, linked, place] = location.hash.match(/^(#token=.*?)((?:&(?:door|direction)=[^&]*)*)$/) ?? [];
  // It is stored before it is tried. So a reload does not lose it, and a wrong link signs the previous user out.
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
      if (!error.isTemporary) break;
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
// The Back button may restore the page from the browser's cache, with all the names that it showed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
start();
