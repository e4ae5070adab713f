"use strict";

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);

/** All text reaches a page through here or through textContent, so none of it is ever read as markup. */
function append(parent, tag, className = "", text = "") {
  const child = parent.appendChild(document.createElement(tag));
  if (className) child.className = className;
  child.textContent = text;
  return child;
}

function fillTable(table, rows) {
  table.replaceChildren();
  for (const cells of rows) {
    const row = append(table, "tr");
    for (const cell of cells) append(row, "td", "", cell);
  }
}
