// Light and dark, and the style sheet's colours for the canvases.

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** @type {Map<string, string>} */
const known = new Map();
/** @type {(() => void)[]} */
const followers = [];

/** @param {boolean} dark */
function setTheme(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  known.clear();
  followers.forEach((follow) => follow());
}

setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));

export const toggleTheme = () => setTheme(root.dataset.theme !== "dark");

/** @param {() => void} follow */
export const onTheme = (follow) => followers.push(follow);

/** @param {string} name A variable of theme.css, without its dashes. */
export function themed(name) {
  const value = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`);
  known.set(name, value);
  return value;
}

/** A hue, and how much lighter than usual. Neighbours differ widely, and none is the red of lost time. */
const TASK_COLOURS = [
  [258, -0.02],
  [95, 0.09],
  [305, 0],
  [190, 0.01],
  [350, 0.03],
  [128, 0.05],
  [282, -0.06],
  [215, 0.07],
  [58, 0.03],
  [328, -0.05],
  [170, 0.09],
];

/**
 * Threads that were started together, and so tend to run together, get different colours.
 * @param {number} tid
 */
export function taskColour(tid) {
  const [hue, lighter] = TASK_COLOURS[Math.abs(tid) % TASK_COLOURS.length];
  return `oklch(${Number(themed("task-lightness")) + lighter} 0.11 ${hue})`;
}
