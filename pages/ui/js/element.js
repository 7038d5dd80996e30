// Puts one of our custom elements on the page. Streamlit calls this again whenever its data changes.
export default async function ({ parentElement, data }) {
  await customElements.whenDefined(data.tag);
  const found = parentElement.querySelector(data.tag);
  (found ?? parentElement.appendChild(document.createElement(data.tag))).update(data);
}
