
// Requests to the service.
class Trouble extends Error {
  /** `line` is the photo's line, if a photo was the cause. */
  constructor(problem, status = 0, line = null) {
    super(wordsFor(problem, status));
    Object.assign(this, { code: problem.code, status, line });
    this.mayPass = status >= 500 || ["unreachable", "upload_unfinished"].includes(problem.code);
  }
}

const given = (values) => Object.entries(values).filter(([, value]) => value != null);

/** Gives the answer's `body` and `headers`, or throws Trouble. A busy service is asked again. */
async function request(method, path, { query = {}, photos, fields = {}, json, tries = 4, seconds = 120 } = {}) {
  const headers = { Authorization: `Bearer ${session.token}` };
  let body = json && JSON.stringify(json);
  if (json) headers["Content-Type"] = "application/json";
  if (photos) {
    // Sent anyway, it could end in a cut connection that names no cause.
    if (photos.some(({ size }) => size > session.most_bytes)) throw new Trouble({ code: "upload_too_large" });
    body = new FormData();
    for (const [name, value] of [...photos.map((photo) => ["photo", photo]), ...given(fields)]) body.append(name, value);
  }
  const address = [path, new URLSearchParams(given(query))].join("?").replace(/\?$/, "");
  for (let tried = 1; ; tried += 1) {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), 1000 * seconds);
    let response, answer;
    try {
      response = await fetch(address, { method, body, headers, signal: stop.signal });
      answer = await (response.headers.get("Content-Type") === "image/png" ? response.blob() : response.json());
    } catch {
      const gone = await Promise.all((photos ?? []).map((photo) => photo.slice(0, 1).arrayBuffer())).then(() => false, () => true);
      throw new Trouble({ code: gone ? "unreadable" : "unreachable" });
    } finally {
      clearTimeout(timer);
    }
    if (response.ok) return { body: answer, headers: response.headers };
    if (response.status === 401 && session.tab) signOut("You were signed out, since the service has a new token.");
    if (!["busy", "gallery_busy"].includes(answer.error?.code) || tried >= tries) {
      throw new Trouble(answer.error ?? { code: "unreachable" }, response.status, answer.faces ? answer : null);
    }
    await pause(1000);
  }
}

const call = async (...asked) => (await request(...asked)).body;
const personCalled = async (person) => (await call("GET", "people", { query: { person } }))[0];
const peopleLike = async (search, limit) => (search ? call("GET", "people", { query: { search, limit } }) : []);

/** The name goes along, so that the service refuses if the page is out of date. */
const change = (method, { id, person }, { query, ...more } = {}) => call(method, `people/${id}`, { query: { person, ...query }, ...more });
