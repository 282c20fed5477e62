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

/** The user's choice outlasts a reload, and overrules the system's. */
const applyTheme = () =>
  setTheme((localStorage.theme ?? (prefersDark.matches ? "dark" : "light")) === "dark");

applyTheme();
prefersDark.addEventListener("change", applyTheme);

export function toggleTheme() {
  localStorage.theme = root.dataset.theme === "dark" ? "light" : "dark";
  applyTheme();
}

/** @param {() => void} follow */
export const onTheme = (follow) => followers.push(follow);

/** @param {string} name A variable of theme.css, without its dashes. */
export function themed(name) {
  const value = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`);
  known.set(name, value);
  return value;
}

/** A hue, how much lighter than usual, and a chroma. None is the red of lost time. */
const TASK_COLOURS = [
  [258, -0.02, 0.11],
  [98, 0.09, 0.13],
  [308, -0.01, 0.12],
  [188, 0, 0.11],
  [355, 0.04, 0.09],
  [132, 0.02, 0.14],
  [55, 0.01, 0.12],
  [222, 0.1, 0.07],
  [80, -0.04, 0.04],
  [290, 0.09, 0.05],
];

/** @param {number} index */
export function taskColour(index) {
  const [hue, lighter, chroma] = TASK_COLOURS[index % TASK_COLOURS.length];
  return `oklch(${Number(themed("task-lightness")) + lighter} ${chroma} ${hue})`;
}
