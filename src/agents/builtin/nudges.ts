export const EMPTY_REPLY = "Your reply was empty. Go on with the work, or give your answer.";

export const CUT_REPLY = "Your reply reached the output limit. Go on from where it stopped.";

export const CUT_CALL = "\n\n[Your reply reached the output limit, which cut this call short. Do it in smaller parts.]";

export const REPETITION_WARNING =
  "\n\n[You have made this call before, with this result, and nothing has changed since. Try something else.]";
