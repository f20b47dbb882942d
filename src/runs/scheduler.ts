import { EventEmitter, once } from "node:events";

/** Shares one machine between many agents and one evaluation at a time, which may need the machine to itself. */
export class Scheduler {
  private readonly changes = new EventEmitter().setMaxListeners(0);
  /** Settles when the evaluations that are under way or waiting have had their turn. */
  private queue: Promise<void> = Promise.resolve();
  private endTurn = () => {};
  private agents = 0;
  private evaluations = 0;
  private reserved = false;

  get busy(): boolean {
    return this.agents > 0;
  }

  /** Runs the work of an agent, when that disturbs no measurement. */
  async working<T>(task: () => Promise<T>): Promise<T> {
    while (this.reserved) await once(this.changes, "change");
    this.agents++;
    return task().finally(() => {
      this.agents--;
      this.changes.emit("change");
    });
  }

  /** Runs the evaluation and recording of one attempt, after those that came before it. */
  evaluating<T>(task: () => Promise<T>): Promise<T> {
    this.evaluations++;
    return this.takeTurn()
      .then(task)
      .finally(() => {
        this.endTurn();
        // The reservation lasts for the whole queue, or each candidate in it would wait for another round of turns.
        if (--this.evaluations > 0) return;
        this.reserved = false;
        this.changes.emit("change");
      });
  }

  /** For an evaluation: lets the next ones go on while `task` runs, and then waits for its turn again. */
  async aside<T>(task: () => Promise<T>): Promise<T> {
    if (this.evaluations === 0) return task();
    this.endTurn();
    return task().finally(() => this.takeTurn());
  }

  private takeTurn(): Promise<void> {
    const before = this.queue;
    return new Promise((begin) => {
      this.queue = before.then(
        () =>
          new Promise((end) => {
            this.endTurn = end;
            begin();
          }),
      );
    });
  }

  /** Lets the agents at work finish, and starts no other until all waiting attempts are evaluated. */
  async quiet(): Promise<void> {
    if (this.evaluations > 0) this.reserved = true;
    while (this.busy) await once(this.changes, "change");
  }
}
