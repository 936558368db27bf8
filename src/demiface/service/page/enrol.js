
// The Enrol tab.
function typedName() {
  const field = byId("name");
  if (field.value.trim()) return field.value;
  field.focus();
  throw new Error("Type the person's name first.");
}

async function enrol(name, photos) {
  for (const photo of photos) {
    const line = await call("POST", "people", { name, photos: [photo] }).catch((error) => {
      if (error.code !== "upload_too_large") throw error;
      return { path: photo.name, error };
    });
    byId("enrolled").prepend(line.error ? refusedItem(line) : enrolledItem(line));
  }
  await loadPeople();
}

function refusedItem({ path, error }) {
  const words = [element("b", {}, `! ${path} was not enrolled`), element("p", { className: "doubt" }, error.message)];
  return element("li", {}, element("div", {}, ...words));
}

function enrolledItem({ person, person_id: personId, id, path, added, faces, warnings }) {
  const cautions = [coverAdvice(faces[0].occlusion.parts, "covered", "add a photo"), ...warnings.map((one) => one.message)];
  const words = element("div", {},
    element("b", {}, added ? `✓ Enrolled ${person}` : `${person} already has this photo`),
    element("p", {}, path),
    ...cautions.filter(Boolean).map((text) => element("p", { className: "doubt" }, text)));
  const item = element("li", {}, words);
  item.dataset.photo = id;
  if (added) {
    const undo = element("button", { ariaLabel: `Undo ${path}` }, "Undo");
    undo.addEventListener("click", () => act(undo, async () => {
      await call("DELETE", `people/${personId}?photo=${id}`);
      byId("name").focus();
      await loadPeople();
    }));
    item.append(undo);
  }
  return item;
}

byId("enrol-form").addEventListener("submit", (event) => {
  event.preventDefault();
  act(byId("snap"), async () => {
    const name = typedName();
    // Nobody should be enrolled from a view that the operator has not seen.
    if (!video.srcObject) return cameraOn();
    return enrol(name, [await frame()]);
  });
});
onPhotos(byId("enrol-files"), (files) => enrol(typedName(), files));
