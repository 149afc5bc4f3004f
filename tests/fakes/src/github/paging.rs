//! `page`, `per_page` and the `Link` header.

use super::state::State;
use crate::wire::{Answer, Request};

/// Answers with the requested page of `items`, as `render` presents it.
pub(super) fn page<T>(
    state: &State,
    request: &Request,
    items: &[T],
    render: impl FnOnce(&[T]) -> serde_json::Value,
) -> Answer {
    let number = |name| request.param(name)?.parse::<usize>().ok().filter(|number| *number > 0);
    let size = number("per_page").unwrap_or(30).min(state.page_cap.clamp(1, 100));
    let (current, last) = (number("page").unwrap_or(1), items.len().div_ceil(size));
    let answer = Answer::json(200, render(items.chunks(size).nth(current - 1).unwrap_or_default()));

    let mut links = Vec::new();
    if current > 1 {
        links.extend([link(request, current - 1, "prev"), link(request, 1, "first")]);
    }
    if current < last {
        links.extend([link(request, current + 1, "next"), link(request, last, "last")]);
    }
    if links.is_empty() { answer } else { answer.header("link", links.join(", ")) }
}

fn link(request: &Request, page: usize, relation: &str) -> String {
    let mut params = request.params();
    params.retain(|(name, _)| name != "page");
    params.push(("page".into(), page.to_string()));
    let query = serde_urlencoded::to_string(params).expect("pairs of strings encode");
    format!("<{}{}?{query}>; rel=\"{relation}\"", request.origin, request.path)
}
