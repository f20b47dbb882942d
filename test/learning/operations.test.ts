import { expect, test } from "vitest";
import { parseOperations } from "../../src/learning/reflection/operations.ts";

const ADD = '{"op": "add", "text": "Close each } and \\"]\\"."}';

test.each([
  `{"operations": [${ADD}]}`,
  `\uFEFFSure {here} it is [1]:\r\n\`\`\`json\r\n{"operations": [${ADD}]}\r\n\`\`\`\r\nAnything "else"?`,
  `<think>Perhaps {"operations": []}</think> {"Operations": [${ADD}]}`,
  `[${ADD}]`,
  `{"operations": [${ADD}, {"op": "add", "text": "cut o`,
  `{"operations": [${ADD.replace('"op": "add"', '"TYPE": "Add"').replace("text", "content")}]}`,
])("reads %j", (reply) => {
  expect(parseOperations(reply).operations).toEqual([{ op: "add", text: 'Close each } and "]".' }]);
});

test("reads ACE's operations, and drops the bad ones one by one", () => {
  const operations = [
    { type: "UPDATE", skill_id: "a1", content: "New.", section: "testing" },
    { type: "MERGE" },
    null,
    { type: "TAG", skill_id: "[b2]", metadata: { helpful: 0, harmful: 1 } },
    { type: "ADD", content: "x".repeat(601) },
    { type: "REMOVE", bullet_id: "c3", content: null },
  ];
  expect(parseOperations(JSON.stringify({ reasoning: "…", operations }))).toEqual({
    operations: [
      { op: "update", id: "a1", text: "New." },
      { op: "tag", id: "b2", rating: "harmful" },
      { op: "remove", id: "c3" },
    ],
    faults: ['no valid "op"', 'no valid "op"', "a text over 600 characters"],
  });
});

test.each(["", "I cannot help.", '{"operations": "none"}', '{"a": []'.repeat(500)])("garble %# is no list", (reply) => {
  expect(parseOperations(reply)).toBeUndefined();
});
