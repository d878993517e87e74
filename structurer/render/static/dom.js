// Building elements. Strings only ever become text nodes.

export function h(selector, properties = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(properties)) {
    if (key === "vars") for (const each in value) element.style.setProperty(`--${each}`, value[each]);
    else if (key === "role" || key.includes("-")) value == null || element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

/** A button or a checkbox that had the focus passes it to its namesake, so that a keyboard user stays in place. */
export function fill(element, ...children) {
  const [pressed, nameOf] = ["button, [type=checkbox]", (own) => own.getAttribute("aria-label") ?? own.textContent];
  const focused = element.contains(document.activeElement) && document.activeElement.closest(pressed);
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  const namesake = focused && [...element.querySelectorAll(pressed)].find((own) => nameOf(own) === nameOf(focused));
  if (namesake) namesake.focus({ preventScroll: true });
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const swatch = (colour) => h(colour ? "span.swatch" : "span.swatch.hollow", { vars: { colour: colour ?? "" } });
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const button = (label, onclick, more = {}) => h("button", { type: "button", onclick, ...more }, label);
export const problem = (error) => h("p.error", { role: "alert" }, error.message);

/** For what must not happen twice: the second click of a double click would land on whatever the first one brought. */
export const singleClick = (act) => (event) => event.detail > 1 || act(event);

/** A table that is too wide, as a confusion matrix soon is, gets upright heads. */
export function fitSheet(sheet) {
  if (sheet.scrollWidth <= sheet.clientWidth) return;
  sheet.classList.add("tight");
  for (const head of sheet.querySelectorAll("th.number")) fill(head, h("span", {}, head.textContent));
}

/** `choices` are [value, label] pairs. */
export function select(choices, value, onchange) {
  const options = choices.map(([own, label]) => h("option", { value: own, selected: own === value }, label));
  return h("select", { onchange: (event) => onchange?.(event.target.value) }, options);
}
