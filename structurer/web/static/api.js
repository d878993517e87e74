// Calling the service.

// Not a cookie: a browser would send that to every port of the host.
export const saveToken = (token) => localStorage.setItem("token", token);

/** A list repeats its name, and empty values are left out. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, own]) => [own].flat().map((value) => [name, value]));
  return String(new URLSearchParams(pairs.filter(([, value]) => value)));
}

/** Resolves to what `read` makes of the response. An error that the service sent has its `status`. */
async function call(path, read, options = {}) {
  const token = localStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const lost = () => {
    throw new Error("The service does not answer. Is `structurer serve` still running?");
  };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(lost);
  if (response.ok) return read(response).catch(lost);
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The service answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Integers that a Number would round become BigInts. */
async function json(response) {
  const text = await response.text();
  const whole = (_, value, { source = "" } = {}) => (/^-?\d{16,}$/.test(source) ? BigInt(source) : value);
  return JSON.parse(text, /[:,[]-?\d{16}/.test(text) ? whole : undefined);
}

const fetched = (path, read, parameters = {}) => call(`${path}?${queryString(parameters)}`, read);
export const get = (path, parameters) => fetched(path, json, parameters);

export function post(path, body = {}, signal = null) {
  const headers = { "Content-Type": "application/json" };
  return call(path, json, { method: "POST", headers, body: JSON.stringify(body), signal });
}

// The one way for markup into the page: pictures and tables that the service built as trees.
const policy = window.trustedTypes?.createPolicy("service", { createHTML: (text) => text });

export async function getElement(path, parameters) {
  const text = await fetched(path, (response) => response.text(), parameters);
  const parsed = new DOMParser().parseFromString(policy?.createHTML(text) ?? text, "application/xml");
  return document.importNode(parsed.documentElement, true);
}

export async function download(path, parameters, name = path) {
  const href = URL.createObjectURL(await fetched(path, (response) => response.blob(), parameters));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
