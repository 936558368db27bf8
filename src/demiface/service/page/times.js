// Days and times of the log. They are in the service's time zone, like the days of its attendance and downloads.
import { session } from "./session.js";
import { dayOf } from "./words.js";

/** How many milliseconds the service's zone is ahead of UTC at this time. */
function offsetAt(time) {
  const [, seconds] = session.utc_offsets.findLast(([since]) => 1000 * since <= time) ?? session.utc_offsets[0];
  return 1000 * seconds;
}

/** A date whose UTC fields are what the service's wall clock shows at this time. */
function wallClock(time) {
  const milliseconds = new Date(time).getTime();
  return new Date(milliseconds + offsetAt(milliseconds));
}

/** As a `datetime-local` field has it, such as 2027-01-04T08:02. */
export const localMinute = (time) => wallClock(time).toISOString().slice(0, 16);
export const localDay = (time) => localMinute(time).slice(0, 10);
export const today = () => localDay(Date.now());
export const daysAfter = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);
export const isInOtherZone = () => offsetAt(Date.now()) !== -60_000 * new Date().getTimezoneOffset();

/** The time of day in words, with its date unless that is `day`. */
export function whenOf(time, day = today()) {
  const clock = wallClock(time).toLocaleTimeString(undefined, { timeStyle: "short", timeZone: "UTC" });
  return localDay(time) === day ? clock : `${dayOf(localDay(time))}, ${clock}`;
}
