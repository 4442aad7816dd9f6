// Shows a PNG, and reports each click as shares of its width and height from the lower left.
function render({ model, el }) {
  const image = el.appendChild(document.createElement("img"));
  image.className = "gp-bandit-picture";
  image.style.width = "min(800px, 100%)";
  const show = () => {
    image.src = `data:image/png;base64,${model.get("png")}`;
    image.alt = model.get("alt");
    image.style.cursor = model.get("clickable") ? "crosshair" : "default";
  };
  image.addEventListener("click", (event) => {
    if (event.detail > 1) return; // a double click is one move
    const box = image.getBoundingClientRect();
    model.send({ x: (event.clientX - box.left) / box.width, y: (box.bottom - event.clientY) / box.height });
  });
  for (const name of ["png", "alt", "clickable"]) model.on(`change:${name}`, show);
  show();
}

export default { render };
