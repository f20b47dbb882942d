import { createRequire } from "node:module";
import type * as Preset from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";

/** Loaded on first use, which most commands never come to. */
let preset: typeof Preset | undefined;

/**
 * Where secretlint's rules see secrets. They are called without its engine, which obeys a `secretlint-disable`
 * comment in the text and keeps a profile of every call for as long as the process lives.
 */
export function findSecrets(content: string): (readonly [number, number])[] {
  preset ??= createRequire(import.meta.url)("@secretlint/secretlint-rule-preset-recommend");
  const ranges: (readonly [number, number])[] = [];
  const context: SecretLintRuleContext = {
    sharedOptions: {},
    createTranslator: () => (messageId) => ({ message: "", messageId: String(messageId), data: undefined }),
    report: ({ range }) => void ranges.push(range),
    ignore: () => {},
  };
  const nowhere = { line: 1, column: 0 };
  const source: SecretLintSourceCode = {
    content,
    contentType: "text",
    hasBOM: false,
    ext: ".txt",
    filePath: undefined,
    physicalFilePath: undefined,
    getFilePath: () => undefined,
    getPhysicalFilePath: () => undefined,
    locationToRange: () => [0, 0],
    rangeToLocation: () => ({ start: nowhere, end: nowhere }),
    positionToIndex: () => 0,
    indexToPosition: () => nowhere,
  };
  for (const rule of preset?.rules ?? [])
    if (rule.meta.type === "scanner") void rule.create(context, {}).file?.(source);
  return ranges;
}
