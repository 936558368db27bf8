// Suggests a person's name from a photo's path.
import { ask } from "./dialogs.js";
import { element } from "./elements.js";

// What a camera calls its files, and what people call their poses.
const NOBODYS_NAME = /^((img|dsc[fn]?|pxl|image|photo|picture|pic|scan|screenshot|camera|whatsapp|signal|win|untitled|download|front|side|left|right|profile|smil(e|ing)|neutral|mask(ed)?|(sun)?glasses|passport|selfie|portrait|headshot)(?!\p{L})|\d{8}[_ -]\d|\d{4}-\d\d-\d\d|\d{0,2}$)/iu;
const FULL_NAME = /^\p{Lu}\S*[ _]\p{Lu}\D*$|^\d{3,}$/u;

const partsOf = ({ path }) => path.replace(/\.[^./]*$/, "").split("/");

/**
 * A name for each file, from `Ada/1.jpg`, `staff/Ada/front.jpg` or `Ada.jpg`, or null after Cancel.
 * `Ada/beach.jpg` cannot be told from `staff/ada.jpg`, so in that case it asks.
 */
export async function suggestedNames(files) {
  const paths = files.map(partsOf);
  const withSubfolders = new Set(paths.filter((parts) => parts.length > 2).map(([folder]) => folder));
  const isInDoubt = (parts) => parts.length === 2 && !withSubfolders.has(parts[0]) && !NOBODYS_NAME.test(parts[1]);
  const example = paths.find((parts, at) => files[at].file?.type.startsWith("image/") && isInDoubt(parts));
  const named = example && await ask("Which is the person's name?",
    [element("p", {}, `The folder ${example[0]} holds a photo called ${example[1]}.`)],
    [`The folder's: ${example[0]}`, "", () => "folder"], [`Each photo's: ${example[1]}`, "", () => "file"]);
  if (example && !named) return null;
  return paths.map((parts) => {
    const [stem, folder = ""] = [parts.at(-1), parts.at(-2)];
    const byFolder = isInDoubt(parts) ? named === "folder" : NOBODYS_NAME.test(stem) || (parts.length > 2 && !FULL_NAME.test(stem));
    return (byFolder ? folder : stem).replaceAll("_", " ");
  });
}
