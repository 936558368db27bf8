// Chosen and dropped files and folders. Each is a `path` with its `file`, or with the `trouble` that kept it from being read.
import { call, Trouble } from "./calls.js";
import { inputById } from "./elements.js";
import { session } from "./session.js";
import { limitedQueue } from "./timing.js";

const CLUTTER = /^(\..*|Thumbs\.db|desktop\.ini|__MACOSX|@eaDir)$/i;
const queuePhoto = limitedQueue(2);

/** Calls `take` with the files chosen on this tab, or dropped anywhere while it is open. */
export function onPhotos(tab, take) {
  for (const input of [inputById(`${tab}-files`), inputById(`${tab}-folder`)]) {
    input.addEventListener("change", () => {
      const chosen = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
      input.value = "";
      const isClutter = ({ path }) => path.split("/").slice(1).some((part) => CLUTTER.test(part));
      const kept = chosen.filter((each) => !isClutter(each));
      if (kept.length) take(kept);
    });
  }
  document.addEventListener("drop", async ({ dataTransfer }) => {
    if (session.tab !== tab) return;
    // The browser empties the transfer at the first await.
    const items = [...dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const dropped = await Promise.all(items.map(([entry, file]) => (entry ? filesUnder(entry, entry.name) : { path: file.name, file })));
    if (dropped.length) take(dropped.flat());
  });
}

async function filesUnder(entry, path) {
  try {
    if (entry.isFile) return [{ path, file: await new Promise((done, fail) => entry.file(done, fail)) }];
    const [reader, entries] = [entry.createReader(), []];
    // Each call gives a hundred entries at most.
    for (let some; (some = await new Promise((done, fail) => reader.readEntries(done, fail))).length;) entries.push(...some);
    const kept = entries.filter(({ name }) => !CLUTTER.test(name));
    kept.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
    if (!kept.length) return [{ path, trouble: new Trouble({ code: "empty_folder" }) }];
    return (await Promise.all(kept.map((each) => filesUnder(each, `${path}/${each.name}`)))).flat();
  } catch {
    return [{ path, trouble: new Trouble({ code: "unreadable" }) }];
  }
}

/** Posts one of these files when its turn comes, unless it is no longer `wanted` by then. */
export function postInTurn({ file, trouble }, path, query, wanted) {
  if (trouble) return Promise.reject(trouble);
  return queuePhoto(() => (wanted() ? call("POST", path, { photos: [file], query }) : null));
}

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    // By default the browser would leave the page to show the photo.
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
  });
}
