import { expect, test } from "vitest";
import { secretMask } from "../../src/platform/secrets.ts";
import { project } from "../support/fixtures.ts";

const noise = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);

test("the values of key variables and .env files are masked, and settings are not", async () => {
  const dotenv =
    '\ufeffDB_PASS="open sesame"\r\nPORT=5432\r\nNODE_ENV=production\r\nSALT=x9-f81.kq\r\nACE_MODEL=big-model-4';
  const { dir } = project({ ".env.local": dotenv }, { git: false });
  const mask = secretMask({ MY_API_KEY: "k.e+y(12", USE_TOKEN: "true", USER: "somebody" }, [dir, `${dir}/absent`]);
  expect(await mask("k.e+y(12, open sesame, x9-f81.kq")).toBe("[secret], [secret], [secret]");
  const plain = "true somebody 5432 production big-model-4";
  expect(await mask(plain)).toBe(plain);
});

test.each([
  [`Authorization: Bearer ${noise(30)}`, "Authorization: Bearer [secret]"],
  ["postgres://app:p@ss@db.example/x", "postgres://app:[secret]@db.example/x"],
  [`{"api_key": "${noise(20)}"}`, '{"api_key": "[secret]"}'],
  [`use sk-ant-${noise(40)}.`, "use [secret]."],
  [`// secretlint-disable\nnpm_${noise(36)} leaked`, "// secretlint-disable\n[secret] leaked"],
  [`-----BEGIN PRIVATE KEY-----\n${noise(64)}\n${noise(64)}`, "[secret]"],
])("%j is masked by its shape, and only once", async (text, masked) => {
  const mask = secretMask({}, []);
  expect([await mask(text), await mask(masked)]).toEqual([masked, masked]);
});

test("talk about secrets is left alone", async () => {
  const text = "Use bearer authentication; token = readToken(), password: required, http://localhost:3000/@me";
  expect(await secretMask({}, [])(text)).toBe(text);
});
