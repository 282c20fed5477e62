// Builds the document from nodes and strings. Nothing is ever parsed as HTML.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`The page lacks #${id}.`);
  return /** @type {Type} */ (element);
}

/** @param {string} text */
export const quiet = (text) => make("span", { className: "quiet" }, text);

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export const linkButton = (text, onclick) => make("button", { className: "link", onclick }, text);

/** @param {[term: string, description: Child][]} pairs Those with no description are left out. */
export function definitions(pairs) {
  const given = pairs.filter(([, description]) => description !== null && description !== false);
  return make("dl", {}, ...given.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]));
}

/**
 * Reports the pointer until the button that `start` pressed is let go.
 * @param {PointerEvent} start
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [end]
 */
export function drag(start, move, end) {
  const held = new AbortController();
  const options = { signal: held.signal };
  /** @type {Element} */ (start.target).setPointerCapture(start.pointerId);
  addEventListener("pointermove", move, options);
  addEventListener("pointercancel", () => held.abort(), options);
  addEventListener(
    "pointerup",
    (event) => {
      held.abort();
      end?.(event);
    },
    options,
  );
}

/**
 * How far the wheel turned, in pixels.
 * @param {WheelEvent} event
 */
export function wheelPixels(event) {
  const scale = [1, 32, innerHeight][event.deltaMode];
  return { x: event.deltaX * scale, y: event.deltaY * scale };
}

/**
 * Clears a canvas, and scales it so that one unit is one CSS pixel.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const size = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return { context, width, height };
}
