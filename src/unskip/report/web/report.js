"use strict";
// A project's text only ever goes into text nodes.
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const VERDICTS = ["stale", "too-wide", "needed", "flaky", "unproven", "held", "inactive"];
const AGES = [[30, "under a month"], [182, "1 to 6 months"], [365, "6 to 12 months"], [730, "1 to 2 years"],
  [1826, "2 to 5 years"], [Infinity, "over 5 years"]];
const UNDATED = "not committed";
const PAGE = 100;
const FOLDERS_SHOWN = 7;
const jobs = data.jobs.map((job) => job.name);
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// Folders are told apart at the first level where they differ.
const paths = data.skips.map((skip) => skip.file.split("/").slice(0, -1));
let depth = 0;
while (paths.some((path) => path.length > depth) && new Set(paths.map((path) => path.slice(0, depth).join("/"))).size < 4) {
  depth += 1;
}
const skips = data.skips.map((skip, index) => {
  const days = (Date.parse(data.today) - Date.parse(skip.date)) / 864e5;
  const words = [`${skip.file}:${skip.line}`, skip.target, skip.name, skip.said, skip.why, skip.failure];
  return {
    ...skip,
    age: skip.date ? AGES.find(([most]) => days < most)[1] : UNDATED,
    folder: paths[index].slice(0, depth).join("/") || ".",
    text: words.join(" ").toLowerCase(),
  };
});
skips.sort((one, other) => VERDICTS.indexOf(one.verdict) - VERDICTS.indexOf(other.verdict));
const cellOf = (skip, job) => (skip.grid && Object.hasOwn(skip.grid, job) ? skip.grid[job] : skip.verdict === "held" ? "held" : "untried");

function chart(key, shown, order) {
  const groups = new Map();
  for (const skip of shown) {
    if (!groups.has(skip[key])) groups.set(skip[key], { total: 0 });
    const group = groups.get(skip[key]);
    group.total += 1;
    group[skip.verdict] = (group[skip.verdict] || 0) + 1;
  }
  const largest = [...groups.keys()].sort((one, other) => groups.get(other).total - groups.get(one).total);
  const bars = (order ? order.filter((name) => groups.has(name)) : largest.slice(0, FOLDERS_SHOWN)).map((name) => {
    const group = groups.get(name);
    const parts = VERDICTS.filter((verdict) => group[verdict]).map((verdict) => {
      const part = make("span", verdict);
      part.style.width = `${(100 * group[verdict]) / groups.get(largest[0]).total}%`;
      part.title = `${number(group[verdict])} ${verdict}`;
      return part;
    });
    const label = key === "folder" ? name.split("/").slice(-2).join("/") : name;
    const bar = make("button", "bar", make("span", "", label), make("span", "track", ...parts), make("span", "", number(group.total)));
    bar.title = name;
    bar.onclick = () => {
      $(key).value = $(key).value === name ? "" : name;
      update();
    };
    return bar;
  });
  $(`by-${key}`).replaceChildren(...bars);
}

function details(skip) {
  const parts = [make("p", "", [skip.why, data.spreads[skip.spread] && `It is ${data.spreads[skip.spread]}.`].filter(Boolean).join(" "))];
  if (skip.passes) {
    const fewest = Math.min(...Object.values(skip.passes));
    parts.push(make("p", "said", `Passing ${count(fewest, "time")} still allows a failure rate of up to ${data.rates[fewest]}.`));
  }
  if (skip.advice && !(skip.diff && data.applied)) parts.push(make("p", "said", skip.advice));
  parts.push(make("h3", "", "Source"), make("pre", "", skip.source || ""));
  if (skip.diff) {
    const lines = skip.diff.split("\n").map((line) => make("span", { "+": "added", "-": "removed" }[line[0]] || "", `${line}\n`));
    parts.push(make("h3", "", "Diff"), make("pre", "", ...lines));
  }
  if (skip.failure) parts.push(make("h3", "", "Failure"), make("pre", "", skip.failure));
  const cell = make("td", "", ...parts);
  cell.colSpan = jobs.length + 4;
  return make("tr", "details", cell);
}

function row(skip) {
  const cells = jobs.map((job) => {
    const [sign, meaning] = data.signs[cellOf(skip, job)];
    const cell = make("td", `cell ${cellOf(skip, job)}`, sign);
    cell.title = `${job}: ${meaning}`;
    return cell;
  });
  const line = make("tr", "skip",
    make("td", "place", make("div", "site", `${skip.file}:${skip.line}`), skip.target || "(module)"),
    make("td", `verdict ${skip.verdict}`, skip.verdict), ...cells,
    make("td", "said", (skip.said || skip.name || "").slice(0, 200)), make("td", "date", skip.date || ""));
  line.tabIndex = 0;
  line.ariaExpanded = "false";
  line.onclick = () => {
    const opens = line.ariaExpanded === "false";
    line.ariaExpanded = String(opens);
    if (opens) line.after(details(skip));
    else line.nextSibling.remove();
  };
  line.onkeydown = (event) => event.key === "Enter" && line.click();
  return line;
}

// Only a page of rows is ever built at once, so the report stays quick however many skips it holds.
let matching = [];
let built = 0;
function showMore() {
  $("rows").append(...matching.slice(built, built + PAGE).map(row));
  built = Math.min(matching.length, built + PAGE);
  $("more").hidden = built === matching.length;
  $("count").textContent = `${number(matching.length)} of ${count(skips.length, "skip")}`;
}

const results = [
  ...["gap", "rot"].filter(() => jobs.length > 1).map((spread) => [data.spreads[spread], (skip) => skip.spread === spread]),
  ...jobs.flatMap((job) => [
    [`passes on ${job}`, (skip) => cellOf(skip, job) === "passes"],
    [`fails on ${job}`, (skip) => ["fails", "mixed", "flaky"].includes(cellOf(skip, job))],
  ]),
];

function update() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = ["verdict", "age", "folder"].map((key) => [key, $(key).value]).filter(([, value]) => value);
  const [, fits] = results[$("result").selectedIndex - 1] || [null, () => true];
  matching = skips.filter((skip) =>
    chosen.every(([key, value]) => skip[key] === value) && fits(skip) && words.every((word) => skip.text.includes(word)));
  chart("verdict", matching, VERDICTS);
  chart("age", matching, [...AGES.map(([, name]) => name), UNDATED]);
  chart("folder", matching);
  built = 0;
  $("rows").replaceChildren();
  showMore();
}

const proven = skips.filter((skip) => ["stale", "too-wide"].includes(skip.verdict));
const tests = count(proven.reduce((sum, skip) => sum + (skip.tests || 0), 0), "test");
document.title = document.querySelector("h1").textContent = `Skips in ${data.title}`;
$("lead").textContent = !proven.length ? `None of ${count(skips.length, "skip")} is proven stale.`
  : `${data.applied ? "The patch turned" : "The patch turns"} ${tests} back on, from ${count(proven.length, "skip")}.`;
$("jobs").append(...data.jobs.map((job) =>
  make("li", "", make("b", "", job.name), ` ${job.where}. `, make("span", job.error ? "needed" : "", job.error || job.confirmed))));
$("head").append(make("th", "", "Skip"), make("th", "", "Verdict"), ...jobs.map((job) => make("th", "cell", job)),
  make("th", "", "Says"), make("th", "", "Written"));
$("legend").append(...Object.entries(data.signs).filter(() => jobs.length).map(([cell, [sign, meaning]]) =>
  make("span", "", make("b", cell, sign), ` ${meaning}`)));
const present = (key) => new Set(skips.map((skip) => skip[key]));
const choices = {
  verdict: VERDICTS,
  age: [...AGES.map(([, name]) => name), UNDATED],
  folder: [...present("folder")].sort(),
};
for (const [key, names] of Object.entries(choices)) {
  const there = present(key);
  for (const name of names.filter((each) => there.has(each))) $(key).append(new Option(name, name));
}
$("result").append(...results.map(([name]) => new Option(name, name)));
$("filters").oninput = update;
$("filters").onsubmit = (event) => event.preventDefault();
$("filters").onreset = () => setTimeout(update);
$("more").onclick = showMore;
update();
