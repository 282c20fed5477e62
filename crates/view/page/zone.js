// Time zones, by the names that both browsers and the server know: `Asia/Tokyo`, `+09:00` or `UTC`.

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} timeZone */
function formatIn(timeZone) {
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  return format;
}

/**
 * @param {string | null} zone
 * @returns {zone is string}
 */
export function isZone(zone) {
  try {
    return zone !== null && !!formatIn(zone);
  } catch {
    return false;
  }
}

/**
 * What clocks in `zone` show at an instant. Both count nanoseconds from 1970.
 * @param {bigint} wall
 * @param {string} zone
 */
export function inZone(wall, zone) {
  const text = formatIn(zone).format(Number(wall / 1_000_000n));
  const [, sign, hours = 0, minutes = 0] = text.match(/GMT([+-])(\d+):(\d+)/) ?? [];
  return wall + BigInt((sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes))) * 1_000_000_000n;
}

/** @param {string} zone */
export const zoneName = (zone) => (/^[+-]/.test(zone) ? `UTC${zone}` : zone);
