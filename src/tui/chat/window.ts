import { ProcessTerminal } from "@earendil-works/pi-tui";
import { messageOf } from "../../core/errors.ts";
import type { AssistantSettings } from "../../daemon/protocol.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import { findWorkspace } from "../../platform/workspace.ts";
import { restoreOnExit } from "../terminal.ts";
import { ChatClient } from "./chat-client.ts";
import { allCommands, isCommand, runCommand } from "./commands/all.ts";
import { nextMode } from "./commands/mode.ts";
import { askToAttach, askToContinue } from "./commands/resume.ts";
import { completion, fileLister } from "./completion.ts";
import { DetachedRun } from "./detached-run.ts";
import { openHistory } from "./history.ts";
import { Screen } from "./screen.ts";
import { hideTabs } from "./tabs.ts";
import { banner } from "./widgets/banner.ts";

/** Runs the chat in this terminal, and resolves when the user leaves. A turn that is under way goes on. */
export async function openChatWindow(settings: AssistantSettings): Promise<void> {
  const { cwd, env } = settings;
  const workspace = await findWorkspace(cwd, env);
  const history = openHistory(workspace);
  const terminal = new ProcessTerminal();
  let leave = () => {};
  const left = new Promise<void>((resolve) => {
    leave = resolve;
  });

  const report = (error: unknown) => screen.say(messageOf(error), "bad");
  // One at a time, so that a message typed right after /clear goes to the new conversation.
  const inTurn = serialQueue();
  const act = (action: () => Promise<unknown>) => void inTurn(action).catch(report);

  const screen: Screen = new Screen(terminal, env, {
    submit(text) {
      screen.editor.addToHistory(hideTabs(text));
      if (text) history.add(hideTabs(text));
      act(() => submit(text));
    },
    answer(callId, answer) {
      screen.take({ type: "question-closed", callId });
      client.chat("permission.respond", { callId, answer }).catch(report);
    },
    answerPlan: (answer) => act(() => client.chat("plan.respond", answer)),
    cancel: () => void client.chat("chat.cancel", {}).then(({ dropped }) => screen.restoreDraft(dropped), report),
    nextMode: () => act(() => nextMode(client)),
    leave,
  });
  screen.editor.setAutocompleteProvider(completion(() => allCommands(client), fileLister(cwd, env)));
  for (const entry of history.entries) screen.editor.addToHistory(entry);

  const show = screen.show.bind(screen);
  const runs = {
    loop: new DetachedRun("loop", workspace, show),
    optimize: new DetachedRun("optimize", workspace, show),
  };
  const client = new ChatClient(settings, {
    begin(state) {
      screen.view.clear();
      screen.view.transcript.extend(banner(state.cwd, env));
      for (const run of Object.values(runs)) run.follow(state.id);
    },
    event: (event) => screen.take(event),
    lost(message) {
      screen.state = undefined;
      screen.view.settle();
      screen.say(`${message} Press Enter to reconnect.`, "caution");
    },
  });

  async function submit(text: string): Promise<void> {
    if (isCommand(text)) return runCommand(text, { client, screen, runs, leave });
    if (!text) return client.isAttached ? undefined : askToContinue(client, screen);
    const command = /^!\s*(\S.*)/s.exec(text)?.[1];
    const sent = command ? client.chat("chat.shell", { command }) : client.chat("chat.prompt", { text, steer: true });
    await sent.catch((error) => {
      screen.restoreDraft([text]);
      throw error;
    });
  }

  async function start(): Promise<void> {
    await client.open(settings.resume ?? (await askToAttach(client, screen)));
    screen.open();
  }

  const release = restoreOnExit(terminal, () => screen.close());
  try {
    const started = start();
    act(() => started.then(() => askToContinue(client, screen)));
    await Promise.race([left, started.then(() => left)]);
  } finally {
    for (const run of Object.values(runs)) run.unfollow();
    screen.close();
    release();
    await client.close();
  }
  if (screen.isBusy) process.stderr.write("The turn goes on without this window. To see it, run pawl here again.\n");
}
