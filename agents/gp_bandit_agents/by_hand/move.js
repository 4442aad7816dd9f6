// A box that reports its text on Enter alone. ipywidgets' own also reports it on losing the focus.
function render({ model, el }) {
  const label = el.appendChild(document.createElement("label"));
  label.textContent = "Move ";
  const input = label.appendChild(document.createElement("input"));
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Enter" && input.value.trim()) {
      model.send({ text: input.value });
      input.value = "";
    }
  });
  const show = () => (input.disabled = model.get("disabled"));
  model.on("change:disabled", show);
  show();
}

export default { render };
