// Turns actions into requests. The server holds every decision; this tab holds only what it shows, and unsaved changes.

import {Card} from "./card.js";
import {$, counted} from "./elements.js";
import {Finder, matching} from "./finder.js";
import {listenToKeys} from "./keyboard.js";
import {say, showStatus, showTable, watchCopy} from "./status.js";

const KINDS = [null, "missing", "spurious"];
const TASKS = {
  sample: "A random row, with no hints. Make all its labels right: these rows measure the errors.",
  suspects: "The labels most likely to be wrong. The list learns from your decisions as you go.",
  unknown: "Unknown labels, those likeliest to be present first. They are not errors.",
  decided: "The rows that are decided, the latest first. You can change any of them.",
};
const MEASURED = "The sample is checked. Press M to fix the likeliest errors, or go on here for narrower intervals.";
const ENDS = {
  sample: "No row is left to check.", suspects: "No suspect is left here.", unknown: "No unknown label is left here.",
  decided: "No decided row is left here.",
};
const UNREACHABLE = "The server does not answer, so this step may not be saved. All earlier ones are. "
  + "Run noisybench review again, and open its new address.";
const LINE_PIXELS = 24;

// The server gives each tab other rows. A reload keeps the tab's name, and a duplicated tab gets its own.
const tab = sessionStorage.tab ?? crypto.randomUUID();
sessionStorage.removeItem("tab");
const about = await (await fetch("about")).json();
const MODES = Object.keys(TASKS).filter(mode => mode !== "unknown" || about.hasUnknown);
const undoable = [];
const drafts = new Map();  // by row, the cards that were left with unsaved changes, and their views
let view, card, ahead = [], isBusy = false, isMeasured = false;
let lastStep;  // the time of the last A or U, and a promise of the function that takes back what it did

const posting = body => ({method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});

async function request(path, body) {
  try {
    const response = await fetch(path, body && posting(body)), answer = await response.json();
    say(answer.message ?? "", response.ok ? "done" : "error");
    return {...answer, code: response.status};
  } catch {
    say(UNREACHABLE, "error");
    return {};
  }
}

// The card changes only once the server has answered, and so has the decision on disk.
async function ask(wanted, question = {}) {
  isBusy = true;
  document.body.ariaBusy = "true";
  const sent = {...wanted, tab, skipped: wanted.skipped.map(row => row.merged)};
  const answer = await request("card", {view: sent, labelCount: about.labels.length, ...question});
  if (answer.uid) undoable.push({uid: answer.uid, view, decision: question.decision});
  if (answer.status) {
    if (card?.isAltered && !question.decision) drafts.set(card.row.merged, {card, view});
    if (answer.labels) about.labels = answer.labels;
    view = wanted;
    showCard(answer.card);
    showStatus(answer.status);
    isMeasured = answer.status.checkedRows >= Math.max(answer.status.sampleSize, 1);
  }
  if (view) showView();
  isBusy = false;
  document.body.ariaBusy = "false";
  return answer;
}

function showCard(row) {
  const draft = drafts.get(row?.merged)?.card, isCurrent = draft?.row.seen === row?.seen;
  drafts.delete(row?.merged);
  if (draft && !isCurrent) say("This row was decided elsewhere meanwhile, so your unsaved changes to it were dropped.", "error");
  $("typed").blur();
  $("card").hidden = !row;
  card = row && new Card(row, about.labels, isCurrent ? draft?.toggled : []);
  scrollTo(0, 0);
}

function showView() {
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = String(button.dataset.mode === view.mode);
  for (const button of document.querySelectorAll("[data-kind]")) button.ariaPressed = String(button.dataset.kind === (view.kind ?? ""));
  $("filters").hidden = view.mode === "sample";  // a filtered sample would not be random
  $("kinds").hidden = view.mode === "unknown";
  $("label").placeholder = about.labels[view.label] ?? "all";
  $("label").classList.toggle("chosen", view.label !== null);
  $("task").textContent = view.mode === "sample" && isMeasured ? MEASURED : TASKS[view.mode];
  $("empty").hidden = Boolean(card);
  $("empty").textContent = ENDS[view.mode] + (view.skipped.length ? " Go back for those that you skipped." : "");
  $("drafts").hidden = !drafts.size;
  $("drafts").textContent = `Unsaved changes on ${counted(drafts.size, "other row")}`;
  showButtons();
  // The address holds the view, so that a reload brings it back.
  const {mode, label, kind} = view;
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries({mode, label, kind}).filter(([, value]) => value !== null))}`);
}

function showButtons() {
  const usable = {
    save: card, accept: card?.suspects.size, deny: card?.isToFill, skip: card, draft: drafts.size, back: view.skipped.length,
    undo: card?.toggled.length || undoable.length,
  };
  for (const button of $("actions").querySelectorAll("button")) button.disabled = !usable[button.dataset.action];
  $("accept").parentElement.hidden = !usable.accept;
  $("deny").hidden = !usable.deny;
}

function addressedView() {
  const named = new URLSearchParams(location.hash.slice(1)), label = Number(named.get("label") ?? NaN);
  return {
    mode: MODES.includes(named.get("mode")) ? named.get("mode") : "sample",
    label: label in about.labels ? label : null,
    kind: KINDS.includes(named.get("kind")) ? named.get("kind") : null,
    skipped: [],
  };
}

function change(fields) {
  ahead = [];
  return ask({...view, ...fields, skipped: []});
}

// The list is ranked again all the time, so a row that was left is asked for by its number.
const bookmark = ({row, suspects}) => ({merged: row.merged, suspects: [...suspects.keys()]});
const after = (choices, chosen) => choices[(choices.indexOf(chosen) + 1) % choices.length];

async function forward(skipped, question) {
  const {code} = await ask({...view, skipped}, {...question, row: ahead.at(-1)});
  if (code === 200) ahead.pop();
}

async function back() {
  const left = card, {code} = await ask({...view, skipped: view.skipped.slice(0, -1)}, {row: view.skipped.at(-1)});
  if (code === 200 && left?.isAltered) ahead.push(bookmark(left));
}

// This and `undo` return a function that takes back what they did, if anything.
async function save(labels, {timeStamp, shiftKey}, denied = []) {
  const unread = card.unreadAt(timeStamp), left = {card, view}, earlier = undoable.length;
  if (unread) return say(unread, "error");
  // A decided row would come first again.
  await forward(view.mode === "decided" ? [...view.skipped, bookmark(card)] : view.skipped, {decision: card.decision(labels, shiftKey, denied)});
  if (undoable.length > earlier) return () => {
    if (left.card.isAltered) drafts.set(left.card.row.merged, left);
    return undoDecision();
  };
}

async function undo() {
  if (card?.toggled.length) {
    const name = card.takeBack();
    say(`Undid your unsaved change of ${name}.`, "done");
    return () => card.toggle(name);
  }
  if (!undoable.length) return say("This tab has nothing to undo.");
  const shown = view, row = card ? bookmark(card) : undefined, last = undoable.at(-1);
  if (await undoDecision() === 200) return async () => {
    const {code} = await ask(last.view, {decision: last.decision});
    if (code === 200) await ask(shown, {row});
  };
}

async function undoDecision() {
  const last = undoable.at(-1), {code} = await ask(last.view, {undo: last.uid});
  if ([200, 400, 409].includes(code)) undoable.pop();
  ahead = [];
  showButtons();
  return code;
}

function reversibly(event, reversal) {
  lastStep = {at: event?.timeStamp, reversal};
}

async function writeCopy() {
  say("Writing the corrected copy…");
  await request("files", {});
  watchCopy();
}

function showDraft() {
  const [draft] = drafts.values();
  ahead = [];
  ask(draft.view, {row: bookmark(draft.card)});
}

// Only a word's second letter shows that its first was no shortcut. More letters may come while that is taken back.
function retractFirstLetter(word) {
  if (lastStep?.at === word.from) return lastStep.retraction ??= lastStep.reversal.then(reverse => reverse?.());
}

async function continueTyping(word) {
  await retractFirstLetter(word);
  if (isBusy || !card) return;
  finder.start(word.text);
  if (word.text.length > 1) say("The first letters may have moved the page on, so check that this is the row you meant. Press / before you type a label.");
}

function filterChoices(typed) {
  const choice = (name, label) => ({words: "", name, take: () => { $("label").blur(); act("label", label); }});
  return [...(typed ? [] : [choice("all", null)]), ...matching(about.labels, typed).map(label => choice(about.labels[label], label))];
}

const finder = new Finder($("typed"), $("matches"), typed => card?.choices(typed) ?? []);
const filter = new Finder($("label"), $("label-matches"), filterChoices);
const ACTIONS = {
  save: event => card && (card.isToFill && !card.isAltered ? ACTIONS.skip() : save(card.present, event)),
  deny: event => card?.isToFill && save(card.present, event, card.unanswered),
  accept: event => card?.suspects.size && reversibly(event, save(card.suggested, event)),
  skip: () => card && forward([...view.skipped, bookmark(card)]),
  back: () => view.skipped.length && back(),
  undo: event => reversibly(event, undo()),
  digit: digit => card?.toggleDigit(digit),
  mode: () => change({mode: after(MODES, view.mode)}),
  kind: () => ["suspects", "decided"].includes(view.mode) && change({kind: after(KINDS, view.kind)}),
  label: label => change({label}),
  view: change,
  draft: showDraft,
  filter: () => view.mode !== "sample" && filter.start(),
  type: () => card && finder.start(),
  word: continueTyping,
  retract: retractFirstLetter,
  down: () => $("content").scrollBy(0, 3 * LINE_PIXELS),
  up: () => $("content").scrollBy(0, -3 * LINE_PIXELS),
  labels: async () => { const {table} = await request("labels"); if (table) showTable(table); },
  write: writeCopy,
  help: () => $("keys").showModal(),
};

// What comes while the next row is on its way was not meant for that row, unless it goes on with a word.
function act(action, argument) {
  if (view && (!isBusy || ["word", "retract"].includes(action))) ACTIONS[action](argument);
}

listenToKeys([finder, filter], act);
addEventListener("click", event => {
  const {action, mode, kind} = event.target.closest("button")?.dataset ?? {};
  if (event.detail) document.activeElement.closest("button")?.blur();  // or Enter would press it again
  if (action && event.detail < 2) act(action, event);
  else if (mode) act("view", {mode});
  else if (kind !== undefined) act("view", {kind: kind || null});
});
$("card").addEventListener("toggled", showButtons);
addEventListener("hashchange", () => change(addressedView()));
addEventListener("beforeunload", event => { if (card?.isAltered || drafts.size) event.preventDefault(); });
addEventListener("pagehide", () => {
  sessionStorage.tab = tab;
  fetch("leave", {...posting({tab}), keepalive: true}).catch(() => {});
});

document.title = `Review of ${about.title}`;
$("title").textContent = about.title;
document.querySelector("[data-mode=unknown]").hidden = !about.hasUnknown;
const isFirstVisit = !location.hash, {status} = await ask(addressedView());
if (isFirstVisit && status && status.checkedRows >= status.sampleSize) await change({mode: "suspects"});
