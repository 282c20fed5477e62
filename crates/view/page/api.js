import { busyWith } from "./work.js";

/** @import {Answers} from "./types.js" */

/**
 * Puts a question to the server. The page's own address holds the token.
 * @template {keyof Answers} Question
 * @param {Question} question
 * @param {object} [details]
 * @returns {Promise<Answers[Question]>}
 */
export function ask(question, details = {}) {
  const answer = async () => {
    const body = JSON.stringify({ question, ...details });
    const response = await fetch("ask", { method: "POST", body }).catch(() => {
      throw new Error("syncline view is no longer running. Start it again, and keep this address from # on.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  return busyWith(answer());
}
