// The service's endpoints, read from its OpenAPI description.
import { fill, h } from "shared/dom.js";
import { get } from "../api.js";

export const title = "API";

export async function mount(root) {
  const { paths, components } = await get("../openapi.json");

  function inputsOf({ parameters = [], requestBody }) {
    const body = components.schemas[requestBody?.content["application/json"].schema.$ref.split("/").at(-1)];
    const fields = Object.keys(body?.properties ?? {}).map((name) => ({
      name,
      required: body.required?.includes(name),
    }));
    return [...parameters, ...fields].map(({ name, required }) => [required ? h("b", {}, name) : name, " "]);
  }
  const rows = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) =>
      h(
        "tr",
        {},
        h("td.monospace", {}, `${method.toUpperCase().padEnd(4)} ${path}`),
        h(
          "td",
          {},
          operation.description.split("`").map((text, place) => (place % 2 ? h("code", {}, text) : text)),
        ),
        h("td.monospace", {}, inputsOf(operation)),
      ),
    ),
  );
  fill(
    root,
    h(
      "div",
      {},
      h("h2", {}, "The query service"),
      h(
        "p.lead",
        {},
        "GET takes a query string, and POST a JSON object. Required inputs are bold. ",
        h("a", { href: "openapi.json" }, "openapi.json"),
        " has every type.",
      ),
    ),
    h(
      "div.sheet.endpoints",
      {},
      h(
        "table",
        {},
        h(
          "tr",
          {},
          ["endpoint", "what it does", "inputs"].map((head) => h("th", {}, head)),
        ),
        rows,
      ),
    ),
  );
}
