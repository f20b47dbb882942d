const STOP_WORDS = `a about after all also an and any are as at be because been but by can could do for from had has
have he her his how if in into is it its just like more most my no not of on one only or other our out over she so
some than that the their them then there these they this to up us was we were what when which who will with would you
your`.split(/\s+/);

export function isStopWord(word) {
  return STOP_WORDS.some((stopWord) => new RegExp(`^${stopWord}$`).test(word));
}
