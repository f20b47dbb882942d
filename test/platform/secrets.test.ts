import { expect, test } from "vitest";
import { Secrets } from "../../src/platform/secrets.ts";
import { project } from "../support/fixtures.ts";

const noise = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);

test("the values of key variables and .env files are masked, and settings are not", async () => {
  const dotenv =
    '\ufeffDB_PASS="open sesame"\r\nPORT=5432\r\nNODE_ENV=production\r\nSALT=x9-f81.kq\r\nACE_MODEL=big-model-4';
  const { dir } = project({ ".env.local": dotenv }, { git: false });
  const mask = new Secrets({ MY_API_KEY: "k.e+y(12", USE_TOKEN: "true", USER: "somebody" }, [dir, `${dir}/absent`])
    .mask;
  expect(mask("k.e+y(12, open sesame, x9-f81.kq")).toBe("[secret], [secret], [secret]");
  const plain = "true somebody 5432 production big-model-4";
  expect(mask(plain)).toBe(plain);
});

test.each([
  [`Authorization: Bearer ${noise(30)}`, "Authorization: Bearer [secret]"],
  ["postgres://app:p@ss@db.example/x", "postgres://app:[secret]@db.example/x"],
  [`{"api_key": "${noise(20)}"}`, '{"api_key": "[secret]"}'],
  [`use sk-ant-${noise(40)}.`, "use [secret]."],
  [`// secretlint-disable\nnpm_${noise(36)} leaked`, "// secretlint-disable\n[secret] leaked"],
  [`-----BEGIN PRIVATE KEY-----\n${noise(64)}\n${noise(64)}`, "[secret]"],
])("%j is masked by its shape, and only once", async (text, masked) => {
  const mask = new Secrets({}, []).mask;
  expect([mask(text), mask(masked)]).toEqual([masked, masked]);
});

test("talk about secrets is left alone", async () => {
  const text = "Use bearer authentication; token = readToken(), password: required, http://localhost:3000/@me";
  expect(new Secrets({}, []).mask(text)).toBe(text);
});

test("a secret is known in any .env below, in colour, line by line, and where someone else has cut it", () => {
  const [token, line] = ["Zq81xxMadeUpValue77kLm", noise(64)];
  const files = {
    "apps/api/.env": `API_TOKEN=${token}`,
    "prod.env": `SIGNING_KEY="head\n${line}"`,
    "node_modules/a/.env": "A_KEY=library",
  };
  const { mask } = new Secrets({ DATABASE_URL: "postgres://app:s3same-street@db/x" }, [
    project(files, { git: false }).dir,
  ]);
  const texts = [
    `\x1b[31m${token.slice(0, 4)}\x1b[0m${token.slice(4)}`,
    line,
    "s3same-street",
    `a ${token.slice(0, 15)}… [cut]`,
    `…]\n${token.slice(5)} b`,
  ];
  expect(texts.map(mask)).toEqual(["[secret]", "[secret]", "[secret]", "a [secret]… [cut]", "…]\n[secret] b"]);
  expect(mask("\x1b[31ma library\r\n")).toBe("\x1b[31ma library\r\n");
});

test("a value that is also a status or a metric's name changes neither", () => {
  const verdict = { status: "rejected", reason: "rejected", scores: { rejected: 1 }, probe: { command: "rejected" } };
  expect(new Secrets({ A_TOKEN: "rejected" }, []).maskFields(verdict, "reason")).toEqual({
    ...verdict,
    reason: "[secret]",
  });
});
