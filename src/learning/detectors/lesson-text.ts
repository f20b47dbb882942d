import type { Failure, Insight, Signal } from "../../core/insight.ts";
import type { NewLesson } from "../../core/lesson.ts";
import { oneLine } from "../../core/text.ts";
import { filesIn, patternOf } from "./actions.ts";
import { errorTag } from "./failures.ts";

type LessonContent = Pick<NewLesson, "text" | "category" | "tags" | "quote">;
/** Takes out secrets and the paths of checkouts. */
type Clean = (text: string) => string;

const MOST_TAGS = 12;
const OBSTACLES: Record<Signal, string> = {
  "dependency-missing": "Something that it needs is not installed.",
  "capability-mismatch": "What is installed does not support it.",
  "permission-denied": "It lacks a permission.",
  timeout: "It takes longer than a command is given.",
  broken: "Something that it relies on is broken or out of reach.",
};

const code = (command: string) => `\`${command}\``;

export function lessonFor(insight: Insight, clean: Clean): LessonContent {
  const tagsOf = (commands: string[]) => [...commands.map(patternOf), ...commands.flatMap(filesIn)].slice(0, MOST_TAGS);
  const about = (failure: Failure, others: string[]) => {
    const [command = "", ...rest] = [failure.command, ...others].map(clean);
    // Cleaned before it is cut, since half a secret could not be masked.
    const message = oneLine(clean(failure.message), 160).replace(/["“”]/g, "'");
    return {
      fails: `${code(command)} fails here${message && ` with "${message}"`}`,
      cure: rest.map(code).join(", then "),
      marks: { quote: message !== "", tags: [errorTag(failure), ...tagsOf([command, ...rest])] },
    };
  };
  switch (insight.type) {
    case "error": {
      const { fails, cure, marks } = about(insight.failure, insight.fix ? [insight.fix] : []);
      return insight.fix
        ? { category: "ERROR_RECOVERY", text: `${fails}; ${cure} works.`, ...marks }
        : { category: "ANTI_PATTERN", text: `${fails}, and no turn has found a way around it.`, ...marks };
    }
    case "recovery": {
      const { fails, cure, marks } = about(insight.failure, insight.steps);
      return { category: "RECOVERY_RECIPE", text: `When ${fails}, it works after ${cure}.`, ...marks };
    }
    case "failure": {
      const { fails, marks } = about(insight.failure, []);
      return { category: "FAILURE_SIGNAL", text: `${fails}. ${OBSTACLES[insight.signal]}`, ...marks };
    }
    case "success": {
      const commands = insight.commands.map(clean);
      const text = `These commands work here, in this order: ${commands.map(code).join(", ")}.`;
      return { category: "SUCCESSFUL_STRATEGY", text, tags: tagsOf(commands) };
    }
  }
}
