/** Each distinct word, as [word, count]. */
export function countWords(words) {
  const counts = [];
  for (const word of words) {
    const entry = counts.find(([seen]) => seen === word);
    if (entry) entry[1] += 1;
    else counts.push([word, 1]);
  }
  return counts;
}
