import { busyWith } from "./work.js";

/** @import {Answer, Request} from "./types.js" */

/** @typedef {Partial<Pick<Request, "placing" | "filter">>} Scope */

/**
 * Puts a question to the server. The page's own address holds the token.
 * @template {Request["question"]} Name
 * @param {Name} question
 * @param {Scope & Omit<Extract<Request, {question: Name}>, "question" | keyof Scope>} details
 * @returns {Promise<Extract<Answer, Record<Name, unknown>>[Name]>}
 */
export function ask(question, details) {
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
