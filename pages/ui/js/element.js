// Puts one of our custom elements on the page. Streamlit calls this again whenever its data changes.
export default async function ({ parentElement, data }) {
  await customElements.whenDefined(data.tag);
  const existing = parentElement.querySelector(data.tag);
  (existing ?? parentElement.appendChild(document.createElement(data.tag))).update(data);
}
