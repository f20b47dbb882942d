import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { workbench } from "./workbench.ts";

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}

const fetchFrom = async (handler) => workbench().call("web_fetch", { url: await serve(handler) });

test("a page arrives as text, in its own charset, through a redirect on its host", async () => {
  const html = "<script>no()</script><h1>Caf\xe9</h1><table><tr><td>1<td>2<tr><td>3<td>4</table>";
  const { output } = await fetchFrom((request, response) => {
    if (request.url === "/") response.writeHead(302, { location: "/page" }).end();
    else response.writeHead(200, { "content-type": "text/html; charset=latin1" }).end(html, "latin1");
  });
  expect(output).toBe("Café\n\n1 | 2 | \n3 | 4 | ");
});

test("a redirect to another host is reported and not followed", async () => {
  const visited = vi.fn((_, response) => response.end());
  const location = await serve(visited);
  const { output } = await fetchFrom((_, response) => response.writeHead(301, { location }).end());
  expect(output).toContain(`redirects to ${location}`);
  expect(visited).not.toHaveBeenCalled();
});

test.each([
  ["HTTP 404", 404, {}],
  ["image/png, not text", 200, { "content-type": "image/png" }],
  ["redirects more than", 302, { location: "/" }],
])("a failure says: %s", async (cause, status, headers) => {
  const result = await fetchFrom((_, response) => response.writeHead(status, headers).end());
  expect(result).toMatchObject({ failed: true, output: expect.stringContaining(cause) });
});

test("an endless body is cut", async () => {
  function* endless() {
    for (;;) yield "x".repeat(65_536);
  }
  const { output } = await fetchFrom((_, response) => Readable.from(endless()).pipe(response));
  expect(output).toContain("Only the first 2 MB");
});

test("a server that never answers is given up on", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  expect((await fetchFrom(() => vi.advanceTimersByTime(30_000))).output).toContain("did not arrive within 30s");
});

test("only web addresses are taken", async () => {
  const { call, repo } = workbench({ a: "text" });
  expect((await call("web_fetch", { url: `file://${repo.dir}/a` })).output).toContain("http:// or https://");
});
