"""`status`: counts for the scopes asked for. They come from the manifest, unless several indexes share a scope."""

from amberdex._operations.context import Context
from amberdex._results import ScopeCounts, Status
from amberdex._visibility import AmbiguousScope, available_scopes


def status(context: Context) -> Status:
    manifest, request = context.snapshot.manifest, context.request
    warnings = []
    try:
        scopes, segments = context.visible
    except AmbiguousScope as error:  # how a caller finds out what to ask for
        scopes, segments = [], []
        warnings.append(f"Nothing is counted. {error}")
    counts = {scope: ScopeCounts(scope, 0, 0, 0) for scope in scopes}
    model = context.snapshot.with_model_for(segments).manifest.model
    segments = [entry for entry in map(context.as_seen, segments) if entry.documents]
    for entry in segments:
        counts[entry.scope].documents += entry.documents
        counts[entry.scope].chunks += entry.chunks
        if model:
            faults = (context.snapshot.store.fault(part.files["vectors"], thorough=False) for part in entry.stored)
            if fault := next(filter(None, faults), None):
                warnings.append(f"Vectors of {entry.scope} are not counted: {fault}. Build the index again.")
            else:
                counts[entry.scope].vectors += entry.chunks
    return Status(
        build_id=manifest.build_id,
        format_version=manifest.version,
        model=model.settings.name if model else None,
        reranker=manifest.reranker.settings.name if manifest.reranker else None,
        scopes=scopes,
        documents=sum(count.documents for count in counts.values()),
        chunks=sum(count.chunks for count in counts.values()),
        vectors=sum(count.vectors for count in counts.values()),
        by_scope=list(counts.values()),
        available_scopes=[] if request.scopes else available_scopes(manifest, request, context.grant),
        warnings=warnings,
        draft_vectors=sum(entry.drafts for entry in segments),
    )
