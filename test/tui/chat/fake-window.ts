import { stripVTControlCharacters } from "node:util";
import { vi } from "vitest";
import { Screen } from "../../../src/tui/chat/screen.ts";

export const STATE = {
  ...{ id: "c1", cwd: "/repo", provider: "openai", model: "gpt-5", mode: "normal", status: "idle", clients: 1 },
  ...{ queued: [], contextUsed: 12_000, contextWindow: 100_000, costUsd: 0.25, proposal: null, proposedPlan: null },
};

export const QUESTION = {
  ...{ callId: "t1", tool: "bash", level: "EXECUTE", reason: "it runs a program" },
  ...{ subject: "npm test", always: "npm test" },
};

/** A screen that is never put on a terminal, with a clock that the test moves. */
export function fakeWindow(env = {}) {
  const actions = {
    submit: vi.fn(),
    answer: vi.fn(),
    cancel: vi.fn(),
    nextMode: vi.fn(),
    leave: vi.fn(),
    answerPlan: vi.fn(),
  };
  const terminal = { rows: 24, columns: 80, write() {}, hideCursor() {} };
  let time = 0;
  const screen = new Screen(terminal, { HOME: "/home/user", ...env }, actions, () => time);
  screen.take({ type: "state", state: STATE });
  return {
    screen,
    actions,
    client: { chat: async () => [] },
    send: (...events) => events.map((event) => screen.take(event)),
    press: (...keys) => keys.map((key) => screen.handleInput(key)),
    wait: (ms) => (time += ms),
    text: (width = 80) => stripVTControlCharacters(screen.render(width).join("\n")),
  };
}
