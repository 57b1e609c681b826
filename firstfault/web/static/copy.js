"use strict";

// Browsers offer navigator.clipboard only over HTTPS and on localhost. Elsewhere a selection can still be copied.
async function copy(code) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(code);
    const done = document.execCommand("copy");
    if (done) getSelection().removeAllRanges();
    return done;
  }
}

for (const button of document.querySelectorAll("button[data-copies]")) {
  let reset;
  button.hidden = false;
  button.addEventListener("click", async () => {
    button.textContent = (await copy(document.getElementById(button.dataset.copies))) ? "Copied" : "Selected";
    clearTimeout(reset);
    reset = setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}
