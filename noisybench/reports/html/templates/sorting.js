// A click on a column's head sorts each rate's rows by it, the best first; a second reverses them, and a third undoes it.

function makeSortable(table) {
  const heads = [...table.tHead.lastElementChild.cells];
  const bodies = [...table.tBodies].map((body) => [body, [...body.querySelectorAll("tr:not(.rate)")]]);
  heads.forEach((head, column) => {
    const turns = column && head.dataset.best !== "lowest" ? ["descending", "ascending"] : ["ascending", "descending"];
    const button = html("button", { type: "button" }, head.textContent);
    head.replaceChildren(button);
    button.onclick = () => {
      const order = turns[turns.indexOf(head.getAttribute("aria-sort")) + 1];
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      if (order) head.setAttribute("aria-sort", order);
      for (const [body, rows] of bodies) body.append(...(order ? sortedRows(rows, column, order) : rows));
    };
  });
}

// Rows without a number come last in either direction.
function sortedRows(rows, column, order) {
  const sign = order === "ascending" ? 1 : -1;
  const text = (row) => row.cells[column]?.textContent;
  if (!column) return [...rows].sort((a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true }));
  const number = (row) => parseFloat(text(row));
  const numbered = rows.filter((row) => !Number.isNaN(number(row)));
  return [...numbered.sort((a, b) => sign * (number(a) - number(b))), ...rows.filter((row) => Number.isNaN(number(row)))];
}
