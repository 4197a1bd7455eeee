/**
 * By the second click of a double click, the first may have been answered. The second would then
 * send the action again, or land on whatever link or button has come to lie under the pointer.
 */
export function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("a, button")) return;
  event.preventDefault();
  event.stopPropagation();
}
