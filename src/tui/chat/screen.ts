import { type Component, Editor, matchesKey, setCapabilities, type Terminal, TUI } from "@earendil-works/pi-tui";
import type { PermissionAnswer } from "../../core/permission.ts";
import { joinLines } from "../../core/text.ts";
import type { ChatEvent, ChatState, PlanAnswer } from "../../daemon/protocol.ts";
import type { Env } from "../../platform/paths.ts";
import { type Style, styleFor } from "../style.ts";
import { ConversationView } from "./conversation-view.ts";
import { type Block, crop, label, plain } from "./layout.ts";
import { hideTabs, restoreTabs } from "./tabs.ts";
import { activity, FRAME_MS } from "./widgets/activity.ts";
import { type Dialog, Menu } from "./widgets/menu.ts";
import { notice, type Tone } from "./widgets/messages.ts";
import { PermissionPrompt } from "./widgets/permission-prompt.ts";
import { PlanPrompt } from "./widgets/plan-prompt.ts";
import { statusLine } from "./widgets/status-line.ts";

/** A question takes no key until the keyboard has been still for this long, since keys in flight were not meant for it. */
const QUIET_MS = 500;
/** pi-tui cannot wrap a wide character into a narrower space. Below this width lines are cut instead. */
const MIN_WIDTH = 16;
const PASTE_START = "\x1b[200~";

/** What the user asks for. */
export interface ScreenActions {
  submit(text: string): void;
  answer(callId: string, answer: PermissionAnswer): void;
  answerPlan(answer: PlanAnswer): void;
  cancel(): void;
  nextMode(): void;
  leave(): void;
}

/** Lays out the widgets, and gives each key to the one that it is meant for. It knows nothing of the daemon. */
export class Screen implements Component {
  readonly view = new ConversationView();
  readonly editor: Editor;
  /** Undefined while no chat is attached. */
  state?: ChatState;
  private readonly style: Style;
  private readonly tui: TUI;
  private phase: "new" | "open" | "closed" = "new";
  private ticker?: NodeJS.Timeout;
  private menu?: Menu;
  private prompt?: PermissionPrompt;
  private planPrompt?: PlanPrompt;
  /** The editor holds the proposed plan, and Enter approves it. */
  private editingPlan = false;
  private promptActiveAt = 0;
  /** The user pressed Tab to leave a half-written message for the question. */
  private promptHasFocus = false;
  private workingSince?: number;
  private leaving = false;

  constructor(
    terminal: Terminal,
    private readonly env: Env,
    private readonly actions: ScreenActions,
    private readonly now = () => performance.now(),
  ) {
    // As a terminal hyperlink, a model's link would hide where it leads.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    this.style = styleFor(env);
    const { accent, faint } = this.style;
    const selectList = {
      selectedPrefix: accent,
      selectedText: accent,
      description: faint,
      scrollInfo: faint,
      noMatch: faint,
    };
    this.tui = new TUI(terminal, false);
    this.editor = new Editor(this.tui, { borderColor: faint, selectList }, { paddingX: 1 });
    this.editor.onSubmit = (text) => this.submit(restoreTabs(text));
    this.editor.focused = true;
    this.tui.addChild(this);
    this.tui.setFocus(this);
  }

  open(): void {
    if (this.phase !== "new") return;
    this.phase = "open";
    this.tui.start();
    this.ticker = setInterval(() => (this.isBusy || this.prompt) && this.refresh(), FRAME_MS);
  }

  close(): void {
    clearInterval(this.ticker);
    if (this.phase === "open") this.tui.stop();
    this.phase = "closed";
  }

  get isBusy(): boolean {
    return this.state?.status === "working" || this.state?.status === "asking";
  }

  take(event: ChatEvent): void {
    if (event.type === "state") this.state = event.state;
    else this.view.take(event);
    this.refresh();
  }

  show(block: Block, gap = true): void {
    if (gap) this.view.transcript.add(block);
    else this.view.transcript.extend(block);
    this.refresh();
  }

  say(text: string, tone?: Tone): void {
    this.show(notice(text, tone));
  }

  /** Puts text that was not sent back into the editor, ahead of what is there. */
  restoreDraft(texts: string[]): void {
    if (texts.length === 0) return;
    this.editor.setText(plain(hideTabs(joinLines([...texts, this.editor.getExpandedText()]))));
    this.refresh();
  }

  /** Undefined if the user declines. */
  choose<T>(title: string, options: { text: string; key?: string; value: T }[]): Promise<T | undefined> {
    return new Promise((resolve) => {
      const finish = (value?: T) => {
        this.menu = undefined;
        resolve(value);
      };
      const choices = options.map(({ value, ...choice }) => ({ ...choice, pick: () => finish(value) }));
      this.menu = new Menu(title, choices, finish);
      this.refresh();
    });
  }

  refresh(): void {
    this.workingSince = this.isBusy ? (this.workingSince ?? this.now()) : undefined;
    const [question] = this.view.questions;
    if (question !== this.prompt?.question) {
      const { answer, cancel } = this.actions;
      this.prompt =
        question && new PermissionPrompt(question, (given) => answer(question.callId, given), cancel, this.env);
      this.promptActiveAt = this.now() + QUIET_MS;
      this.promptHasFocus = false;
    }
    this.updatePlanPrompt();
    if (this.phase === "open") this.tui.requestRender();
  }

  invalidate(): void {}

  render(columns: number): string[] {
    const { style, state } = this;
    const width = Math.max(MIN_WIDTH, columns);
    const dialog: Dialog | undefined =
      this.menu ?? this.prompt ?? (this.editingPlan && this.hasDraft ? undefined : this.planPrompt);
    const blocks = this.view.progress();
    if (dialog) blocks.push(() => dialog.render(width, style, !this.menu && this.promptIsPassive));
    else if (this.workingSince !== undefined) blocks.push(activity(this.now() - this.workingSince));

    const hint = this.hint();
    const foot = [
      ...blocks.flatMap((block) => ["", ...block(width, style)]),
      ...(state?.queued ?? []).slice(0, 3).map((text) => style.faint(`  queued: ${label(text)}`)),
      ...(blocks.length === 0 ? [""] : []),
      ...this.editor.render(width),
      ...(hint ? [style.caution(` ${hint}`)] : state ? statusLine(state)(width, style) : [""]),
    ];
    const lines = this.view.render(width, style).concat(foot.map((line) => crop(line, width)));
    return columns < width ? lines.map((line) => crop(line, columns)) : lines;
  }

  handleInput(key: string): void {
    const leaving = this.leaving;
    this.leaving = false;
    if (!this.hasDraft) this.editingPlan = false;
    if (this.menu?.press(key)) return;
    if (!this.menu && this.sendToPrompt(key)) return;

    if (!this.menu && !this.hasDraft && this.planPrompt?.press(key)) return;
    if (matchesKey(key, "ctrl+d") && !this.hasDraft) this.actions.leave();
    else if (this.menu) return;
    else if (matchesKey(key, "shift+tab")) this.actions.nextMode();
    else if (matchesKey(key, "escape") && this.isBusy && !this.editor.isShowingAutocomplete()) this.actions.cancel();
    else if (matchesKey(key, "ctrl+o")) this.view.toggleExpanded();
    else if (!matchesKey(key, "ctrl+c")) this.editor.handleInput(key.startsWith(PASTE_START) ? hideTabs(key) : key);
    else if (this.hasDraft) this.editor.setText("");
    else if (leaving) this.actions.leave();
    else {
      if (this.isBusy) this.actions.cancel();
      this.leaving = true;
    }
  }

  private submit(text: string): void {
    if (this.editingPlan && text) this.actions.answerPlan({ approve: true, text });
    else this.actions.submit(text);
    this.editingPlan = false;
  }

  private updatePlanPrompt(): void {
    const plan = (!this.isBusy && this.state?.proposedPlan) || undefined;
    if (plan === this.planPrompt?.plan) return;
    this.editingPlan = false;
    this.planPrompt = undefined;
    if (plan) {
      const edit = () => {
        this.restoreDraft([plan]);
        this.editingPlan = true;
      };
      this.planPrompt = new PlanPrompt(plan, this.actions.answerPlan, edit);
    }
  }

  private get hasDraft(): boolean {
    return this.editor.getText() !== "";
  }

  /** Someone who pauses in the middle of a message must not answer with its next letter, or with its Enter. */
  private get promptIsPassive(): boolean {
    return !this.promptHasFocus && (this.now() < this.promptActiveAt || this.hasDraft);
  }

  private sendToPrompt(key: string): boolean {
    if (!this.prompt) return false;
    if (!this.promptIsPassive && this.prompt.press(key)) return true;
    this.promptHasFocus = matchesKey(key, "tab") && !this.editor.isShowingAutocomplete();
    this.promptActiveAt = this.now() + QUIET_MS;
    return this.promptHasFocus;
  }

  private hint(): string | undefined {
    if (this.leaving) return "Press Ctrl+C again to leave.";
    if (this.editingPlan && this.hasDraft) return "Enter carries out the edited plan. Ctrl+C discards your edit.";
    if (!this.menu && this.planPrompt?.hasKeys === false && !this.hasDraft)
      return "Press Tab to answer, or just type your next message.";
    const isWriting = this.prompt && this.promptIsPassive && this.hasDraft;
    return isWriting ? "Press Tab to answer the question. Your message stays." : undefined;
  }
}
