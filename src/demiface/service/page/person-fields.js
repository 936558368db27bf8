// The fields that describe a person. If there is a staff number, it is stored as `person`, and the name as `label`.
import { element } from "./elements.js";

const STAFF_NUMBER = /^\S*\d\S*$/;

export class PersonFields {
  constructor(person = { person: "" }) {
    const text = () => element("input", { autocomplete: "off", dir: "auto", maxLength: 200 });
    const day = () => element("input", { type: "date", min: "1970-01-01", max: "2999-12-31" });
    const pair = (...fields) => element("div", { className: "pair" }, ...fields.map(([words, input]) => element("label", {}, words, input)));
    this.name = text();
    this.number = text();
    this.consent = day();
    this.expires = day();
    this.inputs = [this.name, this.number, this.consent, this.expires];
    this.names = pair(["Name", this.name], ["Staff number, if any", this.number]);
    this.dates = pair(["Consent given on", this.consent], ["Last valid day", this.expires]);
    for (const input of [this.name, this.number]) input.addEventListener("input", () => this.demandName());
    this.fill(person);
  }

  /** A date that is left out stays as it is. */
  fill({ person, label = null, consent = this.consent.value, expires = this.expires.value }) {
    const names = label || STAFF_NUMBER.test(person) ? [label, person] : [person, ""];
    [...names, consent, expires].forEach((value, at) => (this.inputs[at].value = this.inputs[at].defaultValue = value ?? ""));
    this.demandName();
  }

  get isNamed() {
    return Boolean(this.name.value.trim() || this.number.value.trim());
  }

  get isEdited() {
    return this.inputs.some(({ value, defaultValue }) => value !== defaultValue);
  }

  /** Copies the edits from another PersonFields. A name or a number that was only cleared there is kept here. */
  adopt(typed) {
    typed.inputs.forEach(({ type, value, defaultValue }, at) => {
      if (value !== defaultValue && (value || type === "date")) this.inputs[at].value = value;
    });
  }

  /** The fields as the service expects them. */
  read() {
    const [shown, number] = [this.name.value.trim(), this.number.value.trim()];
    const label = (number && shown !== number && shown) || null;
    return { person: number || shown, label, consent: this.consent.value || null, expires: this.expires.value || null };
  }

  demandName() {
    this.name.setCustomValidity(this.isNamed ? "" : "Type the person's name first.");
  }
}
