// Who is signed in.

/**
 * The token, the desk's open tab, a kiosk's door and direction, and what GET /session says of the service.
 * @type {Record<string, any>}
 */
export const session = { token: null, tab: null, door: null, direction: null };

/** Reloads the page, so that no name, photo or late answer stays on it after signing out. */
export function signOut(reason = "") {
  session.token = null;
  sessionStorage.clear();
  sessionStorage.setItem("reason", reason);
  document.body.hidden = true;
  location.reload();
}
