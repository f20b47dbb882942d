import { expect, test } from "vitest";
import { configWarnings, loadConfig } from "../../../../src/platform/config.ts";
import { isTrusted } from "../../../../src/platform/trust.ts";
import { findWorkspace } from "../../../../src/platform/workspace.ts";
import { project } from "../../../support/fixtures.ts";

test("a repository gets what it asks for once trusted, until that changes or trust is revoked", async () => {
  const asks = {
    baseUrl: "http://localhost:1",
    permissionMode: "auto-accept",
    sandbox: { allowedDomains: ["a.test"] },
    providers: { groq: { apiKey: "secret-key" } },
  };
  const files = { ".pawl/config.json": JSON.stringify(asks), ".mcp.json": '{ "mcpServers": { "one": {} } }\n' };
  const place = project(files);
  delete place.env.PAWL_SANDBOX_MEASURED_CODE;
  const workspace = await findWorkspace(place.dir, place.env);
  expect(loadConfig(workspace)).toEqual({ providers: { groq: {} } });
  expect(configWarnings(workspace)[0]).toContain("pawl trust");

  const { stdout } = await place.pawl(["trust"]);
  expect(stdout).toMatch(/permissionMode = "auto-accept".*"one"/s);
  expect(stdout).not.toContain("secret-key");
  expect(loadConfig(workspace)).toEqual(asks);
  expect(configWarnings(workspace)).toEqual([]);

  const trustedWith = (changes) => {
    place.write({ ...files, ...changes });
    return isTrusted(workspace);
  };
  expect(trustedWith({ ".mcp.json": '{ "mcpServers": { "two": {} } }' })).toBe(false);
  expect(trustedWith({ ".pawl/config.json": JSON.stringify({ ...asks, baseUrl: "http://localhost:2" }) })).toBe(false);
  expect(trustedWith({ ".pawl/config.json": `\ufeff${JSON.stringify({ model: "other", ...asks })}\r\n` })).toBe(true);

  await place.pawl(["trust", "--revoke"]);
  expect(isTrusted(workspace)).toBe(false);
});
