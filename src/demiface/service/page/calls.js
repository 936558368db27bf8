// Requests to the service.
import { session, signOut } from "./session.js";
import { pause } from "./timing.js";
import { wordsFor } from "./troubles.js";

export class Trouble extends Error {
  /** A failed request. If a photo was the cause, `line` is the service's JSON about that photo. */
  constructor(problem, status = 0, line = null) {
    super(wordsFor(problem, status));
    this.code = problem.code;
    this.status = status;
    this.line = line;
    this.isTemporary = status >= 500 || ["unreachable", "upload_unfinished"].includes(problem.code);
  }
}

const given = (values) => Object.entries(values).filter(([, value]) => value != null);

/**
 * @typedef {object} Sent
 * @property {object} [query]
 * @property {Blob[]} [photos]
 * @property {object} [fields] The text fields that go with the photos.
 * @property {object} [json]
 * @property {number} [tries]
 * @property {number} [seconds] How long to wait for each answer.
 */

/**
 * Gives the answer's `body`, `headers` and `status`, or throws Trouble. A busy service is asked again.
 * @param {string} method
 * @param {string} path
 * @param {Sent} sent
 */
export async function request(method, path, { query = {}, photos, fields = {}, json, tries = 4, seconds = 120 } = {}) {
  const headers = { Authorization: `Bearer ${session.token}` };
  /** @type {string | FormData} */
  let body = json && JSON.stringify(json);
  if (json) headers["Content-Type"] = "application/json";
  if (photos) {
    // The service would cut the connection, and the browser would then give no reason.
    if (photos.some(({ size }) => size > session.most_bytes)) throw new Trouble({ code: "upload_too_large" });
    body = new FormData();
    for (const photo of photos) body.append("photo", photo);
    for (const [name, value] of given(fields)) body.append(name, value);
  }
  const address = [path, new URLSearchParams(given(query))].join("?").replace(/\?$/, "");
  for (let tried = 1; ; tried += 1) {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), 1000 * seconds);
    let response, answer;
    try {
      response = await fetch(address, { method, body, headers, signal: stop.signal });
      answer = await (/^(image.png|text.csv)/.test(response.headers.get("Content-Type")) ? response.blob() : response.json());
    } catch {
      const gone = await Promise.all((photos ?? []).map((photo) => photo.slice(0, 1).arrayBuffer())).then(() => false, () => true);
      throw new Trouble({ code: gone ? "unreadable" : "unreachable" });
    } finally {
      clearTimeout(timer);
    }
    if (response.ok) return { body: answer, headers: response.headers, status: response.status };
    if (response.status === 401 && session.tab) signOut("You were signed out, since the service has a new token.");
    if (!["busy", "gallery_busy"].includes(answer.error?.code) || tried >= tries) {
      throw new Trouble(answer.error ?? { code: "unreachable" }, response.status, answer.faces ? answer : null);
    }
    await pause(1000);
  }
}

/** @param {Sent} [sent] */
export const call = async (method, path, sent) => (await request(method, path, sent)).body;
export const personCalled = async (person) => (await call("GET", "people", { query: { person } }))[0];
export const peopleLike = async (search, limit) => (search ? call("GET", "people", { query: { search, limit } }) : []);

/**
 * The name is sent with the id, so that the service refuses if the page is out of date.
 * @type {(method: string, person: { id: number, person: string }, sent?: Sent) => Promise<any>}
 */
export const changePerson = (method, { id, person }, { query, ...more } = {}) => call(method, `people/${id}`, { query: { person, ...query }, ...more });

/** Takes back the enrolment that gave this `line`. `before` is the person as they were, and `sent` the details that went with it. */
export function undoEnrolment(line, before, sent = {}) {
  const changed = given(sent).filter(([key, value]) => before && value !== before[key]).map(([key, value]) => [key, [before[key], value]]);
  const json = { photo: isNewPhoto(line, before) ? line.id : null, changed: Object.fromEntries(changed), keep_person: before?.photos.length === 0 };
  return call("POST", `people/${line.person_id}/undo`, { query: { person: line.person }, json });
}

/** `line.added` will not do: it is false if the first answer was lost and the photo was sent again. */
export const isNewPhoto = (line, before) => !before?.photos.some(({ id }) => id === line.id);
