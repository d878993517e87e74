// Calling the service.

// Not a cookie: a browser would send that to every port of the host.
export const saveToken = (token) => localStorage.setItem("token", token);
export const queryString = (values) => String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));

async function call(path, options = {}) {
  const token = localStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The service does not answer. Is `structurer serve` still running?");
  });
  if (response.ok) return response;
  const { error } = await response
    .json()
    .catch(() => ({ error: `The service answered with status ${response.status}.` }));
  throw Object.assign(new Error(error), { status: response.status });
}

const fetched = (path, parameters = {}) => call(`${path}?${queryString(parameters)}`);
export const get = async (path, parameters) => (await fetched(path, parameters)).json();

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await call(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// The one way for markup into the page: pictures and tables that the service built as trees.
const policy = window.trustedTypes?.createPolicy("service", { createHTML: (text) => text });

export async function getElement(path, parameters) {
  const text = await (await fetched(path, parameters)).text();
  const parsed = new DOMParser().parseFromString(policy?.createHTML(text) ?? text, "application/xml");
  return document.importNode(parsed.documentElement, true);
}

export async function download(path, parameters) {
  const href = URL.createObjectURL(await (await fetched(path, parameters)).blob());
  Object.assign(document.createElement("a"), { href, download: path }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
