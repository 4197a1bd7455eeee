import { html } from "../lib/ui.js";
import { signIn } from "../lib/api.js";
import { Brand } from "../parts/basics.js";

function submit(event) {
  event.preventDefault();
  signIn(event.target.elements.secret.value.trim());
}

export const SignIn = ({ refusal }) => html`
  <main class="sign-in">
    <form class="panel padded stack" onSubmit=${submit}>
      <h1><${Brand} /></h1>
      <p>Paste a key with the admin scope, or run <code>slowwave console</code> for a link.</p>
      <label>
        API key
        <input name="secret" type="password" autocomplete="off" required autofocus />
      </label>
      ${refusal && html`<p class="notice bad" role="alert">${refusal}</p>`}
      <button class="primary">Sign in</button>
    </form>
  </main>
`;
