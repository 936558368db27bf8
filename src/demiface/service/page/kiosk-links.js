// The link that opens a kiosk for one door.
import { act, byId, inputById, showRows } from "./elements.js";
import { session } from "./session.js";

const link = /** @type {HTMLAnchorElement} */ (byId("kiosk-link"));

export function showKioskLink() {
  const place = ["door", "direction"].map((id) => [id, inputById(id).value.trim()]).filter(([, value]) => value);
  link.href = location.pathname;
  link.search = String(new URLSearchParams(place));
  link.hash = `token=${encodeURIComponent(session.kiosk_token)}`;
  byId("copied").textContent = "";
}

/** Suggests the doors of these entries, so that a door is not given a second spelling. */
export function suggestDoors(entries) {
  const doors = new Set(entries.map(({ door }) => door).filter(Boolean));
  showRows(byId("doors"), [...doors].sort(), (door) => new Option(door));
}

byId("kiosks").addEventListener("input", showKioskLink);
byId("copy-kiosk").addEventListener("click", ({ target }) => act(target, async () => {
  const copied = await navigator.clipboard?.writeText(link.href).then(() => true, () => false);
  byId("copied").textContent = copied ? "✓ Copied. Open it on the kiosk's own device." : `Copy this: ${link.href}`;
}));
