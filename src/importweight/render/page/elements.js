// Building elements, and writing figures as the terminal does. Text never passes through HTML.

const MIB = 2 ** 20;

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatSize(size) {
  if (Math.abs(size) >= 1000 * MIB) return `${(size / 1024 / MIB).toFixed(1)} GiB`;
  if (Math.abs(size) < MIB / 20) return "0 MiB";
  return `${(size / MIB).toFixed(Math.abs(size) < 9.95 * MIB ? 1 : 0)} MiB`;
}

// Two sizes with as many digits as it takes to tell them apart.
function formatApart(...sizes) {
  const inUnit = (unit, name, digits) => (size) => {
    const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    return `${(size / unit).toLocaleString("en", options)} ${name}`;
  };
  const inGib = Math.min(...sizes) >= 1000 * MIB ? [inUnit(1024 * MIB, "GiB", 2)] : [];
  const inMib = [0, 1, 2].map((digits) => inUnit(MIB, "MiB", digits));
  const formats = [formatSize, ...inGib, ...inMib, inUnit(1, "bytes", 0)];
  return sizes.map(formats.find((format) => format(sizes[0]) !== format(sizes[1])) ?? formatSize);
}

function formatSeconds(seconds) {
  return `${Math.max(seconds, 0).toFixed(seconds < 0.995 ? 2 : 1)} s`;
}

function formatCount(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// "a, b and c", cut short after `most` items.
function formatSeries(items, most = 4) {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join("");
}

// A <data> element keeps the exact bytes beside the rounded text.
function showSize(data, size, text = formatSize(size)) {
  data.value = size;
  data.textContent = text;
  return data;
}

// A long path may wrap anywhere but in its end, since "main.py:1" above "1" reads as line 1.
function keepLineNumbersWhole(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const parts = text.data.split(/([\w.-]{1,12}:\d+)/);
    const wrap = (part, at) => (at % 2 ? element("span", { className: "whole" }, part) : part);
    if (parts.length > 1) text.replaceWith(...parts.map(wrap));
  }
}
