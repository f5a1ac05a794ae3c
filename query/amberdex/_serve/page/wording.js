// The server's messages name its parameters. The page says the same in the words of its own controls.
const REWORDED = [
  [/^The archive is not granted\..*/s, "The archive is not open to you."],
  [/^Unknown scope (.*?)\. The scopes are: (.*)/s, "The scope $1 does not exist, or is not open to you. You can read: $2"],
  [/^No document has the id or place .*? Search to find its id\./s, "It may have been deleted or renamed, or may not be open to you."],
  [/^since is after until\..*/s, "The date in Since is later than the one in Until."],
  [/^since is (.*?)\. Give an ISO.*/s, "Since cannot be $1. Give a date such as 2026-03-01, an age such as 7d, or words such as last week."],
  [/^until is (.*?)\. Give an ISO.*/s, "Until cannot be $1. Give a date such as 2026-03-01, an age such as 7d, or words such as last week."],
  [/^Unknown (?:kinds|mode|min_confidence) (.*?)\. Use one of.*/s, "No filter has the choice $1."],
  [/^tags has too many items\./, "There are too many tags."],
  [/^query has (?=\d)/, "The search has "],
  [/^(?:tags|path|since|until|scopes) has (?=\d)/, "A filter has "],
  [/^id has (?=\d).*/s, "The link is too long to name a document."],
  [/^Fell back to lexical search\./, "Searched by words alone."],
  [/^Only the query's first \d+ tokens count for its meaning\./, "Only the start of this long search counts for its meaning."],
  [/^[\d,]+ of [\d,]+ vectors are still drafts.*/s, "Search by meaning is still rough. Running amberdex build finishes it."],
  [/^The response would be too large\..*/s, "This is too large for the server to send."],
];

export const inPageWords = (message) => REWORDED.reduce((text, [pattern, words]) => text.replace(pattern, words), message);
