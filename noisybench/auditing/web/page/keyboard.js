// Turns key presses into actions. A word that is typed outside a field must not run as shortcuts.

const SHORTCUTS = {
  enter: "save", a: "accept", 0: "deny", s: "skip", arrowright: "skip", arrowleft: "back", u: "undo", m: "mode", k: "kind",
  f: "filter", "/": "type", l: "labels", c: "write", "?": "help", arrowdown: "down", arrowup: "up",
};
const DECIDING = ["save", "accept", "undo"];
const LONGEST_PAUSE_IN_A_WORD_MS = 600;

let word = null;

// The letters that were typed in one go, up to this key, and the time of the first. One letter pressed again and again is no word.
function wordUpTo({key, timeStamp}) {
  if (key === "Shift") return null;
  const before = word && timeStamp - word.to < LONGEST_PAUSE_IN_A_WORD_MS && word.text !== key ? word : null;
  word = /^\p{L}$/u.test(key) ? before ?? {text: "", from: timeStamp} : null;
  if (!word) return key === "Enter" ? before : null;
  return Object.assign(word, {text: word.text + key, to: timeStamp});
}

// A shortcut among a word's letters is text if it would decide, or if the first letter did.
function isText({text}, action) {
  const letters = text.toLowerCase(), decides = [action, SHORTCUTS[letters[0]]].some(each => DECIDING.includes(each));
  return !action || (decides && letters.length > 1);
}

// The name of an action and its argument, or nothing if the key press is the browser's.
function meaning(event, finder) {
  const key = event.key.toLowerCase();
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
  if (finder) {
    if (finder.field.id !== "typed" || finder.typed) return;
    return isUndo ? ["undo"] : {enter: ["save", event], "/": ["type"]}[key];
  }
  if (isUndo) return ["undo"];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "enter" && event.target.matches("button:not(#chips *)")) return;
  const action = SHORTCUTS[key], typed = wordUpTo(event);
  // By the key's place too, for keyboards on which digits need Shift.
  const digit = Number(/^[1-9]$/.test(key) ? key : !action && /^Digit([1-9])$/.exec(event.code)?.[1]);
  if (digit) return ["digit", digit];
  if (action === "undo" && typed.text.toLowerCase() === "au") return ["retract", typed];
  if (typed && isText(typed, action)) return ["word", typed];
  return action && [action, event];
}

export function listenToKeys(finders, act) {
  addEventListener("keydown", event => {
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    const finder = finders.find(({field}) => field === event.target), found = meaning(event, finder);
    // A held key would go on to rows that nobody has read.
    const isHeld = event.repeat && (found ? !["down", "up"].includes(found[0]) : event.key === "Enter");
    if (isHeld || found || finder?.press(event.key)) event.preventDefault();
    if (found && !isHeld) act(...found);
  });
}
