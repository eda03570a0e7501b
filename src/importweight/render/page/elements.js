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

function formatSeconds(seconds) {
  return `${Math.max(seconds, 0).toFixed(seconds < 0.995 ? 2 : 1)} s`;
}

function formatCount(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// A <data> element keeps the exact bytes beside the rounded text.
function showSize(data, size) {
  data.value = size;
  data.textContent = formatSize(size);
}
