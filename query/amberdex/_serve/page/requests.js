// From the page's state to the parameters of the routes.
export const PAGE_SIZE = 20;
export const GLOBAL_SCOPE = "user:default";
export const ALL_BUT_GLOBAL = "*";

const given = (parameters) => Object.fromEntries(Object.entries(parameters).filter(([, value]) => value));

/** A comma or a # starts another tag. A space does not, since a tag may hold one. */
function tagsOf(text) {
  const names = text.split(/,|\s(?=#)/);
  const tags = [...new Set(names.map((name) => name.trim()))].filter((name) => /[^#\s]/.test(name));
  return tags.length ? tags : null;
}

export function sessionsRequest(state, offset) {
  const isOfOne = state.scope && state.scope !== ALL_BUT_GLOBAL;
  return given({
    ...(isOfOne ? { scopes: [state.scope] } : { all_scopes: true, include_global: !state.scope }),
    include_archived: Boolean(state.archive),
    since: state.since,
    until: state.until,
    limit: PAGE_SIZE,
    offset,
  });
}

export function memoriesRequest(state, offset) {
  const { since, until, ...request } = sessionsRequest(state, offset);
  return given({ ...request, outdated: Boolean(state.outdated) });
}

export function searchRequest(state, offset) {
  return given({
    ...sessionsRequest(state, offset),
    query: state.q,
    kinds: state.kind,
    tags: tagsOf(state.tags),
    path: state.path.trim(),
    min_confidence: state.weak ? "weak" : state.confidence,
    mode: state.mode,
  });
}

/** What must be visible to read the open document. */
export function documentVisibility(state) {
  const scopes = state.in ? { scopes: [state.in] } : { all_scopes: true, include_global: true };
  return { ...scopes, include_archived: Boolean(state.archived) };
}
