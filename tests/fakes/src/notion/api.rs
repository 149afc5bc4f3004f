//! The routes under `/v1/`, and what they refuse.

use serde_json::{Value, json};

use super::{Kind, Object, TOKEN, Workspace, link, new_id};
use crate::wire::{Answer, Request};

const VERSIONS: [&str; 2] = ["2025-09-03", "2026-03-11"];
const MAX_PAGE_ITEMS: u64 = 100;

type Outcome = Result<Answer, Answer>;

pub(super) fn answer(workspace: &Workspace, request: &Request) -> Outcome {
    let unauthorized = || error(401, "unauthorized", "API token is invalid.");
    match request.credential("Bearer") {
        None => return Err(unauthorized().violation("no bearer token")),
        Some(TOKEN) if !workspace.is_token_revoked => {}
        Some(_) => return Err(unauthorized()),
    }
    if !VERSIONS.contains(&request.header("notion-version")) {
        let why = "Notion-Version header failed validation.";
        return Err(error(400, "missing_version", why).violation(why));
    }
    let shared = || workspace.entries.iter().filter(|entry| entry.is_shared);
    let find = |id: &str| {
        let id = plain(id)?;
        shared().find(|entry| entry.id == id).ok_or_else(|| not_found(&id))
    };
    let ok = |body| Ok(Answer::json(200, body));
    let path = Vec::from_iter(request.path.split('/').skip(1));
    match (request.method.as_str(), &path[..]) {
        ("GET", ["v1", "users", "me"]) => {
            ok(json!({ "object": "user", "type": "bot", "name": "Tollgate", "bot": {} }))
        }
        ("POST", ["v1", "search"]) => {
            let body = body(request, "query")?;
            let words = body["query"].as_str().unwrap_or_default().to_lowercase();
            let has_them = |it: &&Object| {
                words.split_whitespace().all(|word| it.title.to_lowercase().contains(word))
            };
            list(&body, shared().filter(has_them).collect())
        }
        ("GET", ["v1", "pages", id, rest @ ..]) => match (find(id)?, rest) {
            (entry @ Object { kind: Kind::Page { .. }, .. }, []) => ok(shape(entry)),
            (Object { kind: Kind::Page { markdown, is_truncated, .. }, .. }, ["markdown"]) => {
                let unknown = Vec::from_iter(is_truncated.then(|| dashed(&new_id("a block"))));
                ok(json!({
                    "object": "page_markdown", "id": dashed(&plain(id)?), "markdown": markdown,
                    "truncated": is_truncated, "unknown_block_ids": unknown,
                }))
            }
            (_, [] | ["markdown"]) => {
                Err(invalid(&format!("Provided ID {id} is a database, not a page.")))
            }
            _ => Err(no_route()),
        },
        ("GET", ["v1", "databases", id]) => match find(id)? {
            Object { id, title, kind: Kind::Database { source }, .. } => ok(json!({
                "object": "database", "id": dashed(id), "title": rich(title), "url": link(id),
                "data_sources": [{ "id": dashed(source), "name": title }],
            })),
            _ => Err(invalid(&format!("Provided ID {id} is a page, not a database."))),
        },
        ("POST", ["v1", "data_sources", id, "query"]) => {
            let id = plain(id)?;
            let has_it =
                |it: &&Object| matches!(&it.kind, Kind::Database { source } if *source == id);
            let owner = &shared().find(has_it).ok_or_else(|| not_found(&id))?.id;
            let is_row = |it: &&Object| matches!(&it.kind, Kind::Page { database: Some(database), .. } if database == owner);
            list(&body(request, "sorts")?, shared().filter(is_row).collect())
        }
        _ => Err(no_route()),
    }
}

/// In a list, a database shows as its data source.
fn shape(Object { id, title, kind, .. }: &Object) -> Value {
    let mut shape = match kind {
        Kind::Page { properties, .. } => {
            let mut properties = properties.clone();
            properties["Name"] = json!({ "id": "title", "type": "title", "title": rich(title) });
            json!({ "object": "page", "id": dashed(id), "properties": properties })
        }
        Kind::Database { source } => json!({
            "object": "data_source", "id": dashed(source), "title": rich(title),
            "parent": { "type": "database_id", "database_id": dashed(id) },
            "properties": { "Name": { "id": "title", "name": "Name", "type": "title", "title": {} } },
        }),
    };
    (shape["url"], shape["in_trash"]) = (link(id).into(), false.into());
    shape["last_edited_time"] = "2026-01-31T12:00:00.000Z".into();
    shape
}

/// A piece for each word, as where the style changes.
fn rich(text: &str) -> Value {
    let piece = |it: &str| json!({ "type": "text", "text": { "content": it }, "plain_text": it });
    text.split_inclusive(' ').map(piece).collect()
}

fn list(body: &Value, entries: Vec<&Object>) -> Outcome {
    let size = body.get("page_size").map_or(Some(MAX_PAGE_ITEMS), Value::as_u64);
    let size = size.filter(|size| (1..=MAX_PAGE_ITEMS).contains(size));
    let size = size.ok_or_else(|| malformed("body.page_size should be from 1 to 100"))? as usize;
    let place = |cursor: &Value| entries.iter().position(|entry| *cursor == dashed(&entry.id));
    let start = body.get("start_cursor").map_or(Some(0), place);
    let start = start.ok_or_else(|| malformed("body.start_cursor is not valid"))?;
    let results: Value = entries.iter().skip(start).take(size).map(|it| shape(it)).collect();
    let next = entries.get(start + size).map(|entry| dashed(&entry.id));
    let list = json!({ "object": "list", "results": results, "has_more": next.is_some(), "next_cursor": next });
    Ok(Answer::json(200, list))
}

/// `own` is the one key that it may have besides those of paging.
fn body(request: &Request, own: &str) -> Result<Value, Answer> {
    let body = request.json_object().ok_or_else(|| malformed("body should be an object"))?;
    let mut keys = body.as_object().into_iter().flatten().map(|(key, _)| key.clone());
    match keys.find(|key| ![own, "page_size", "start_cursor"].contains(&key.as_str())) {
        Some(key) => Err(malformed(&format!("body.{key} should be not present"))),
        None => Ok(body.clone()),
    }
}

fn plain(id: &str) -> Result<String, Answer> {
    let id = Some(id.replace('-', "")).filter(|id| id.len() == 32 && hex::decode(id).is_ok());
    id.ok_or_else(|| malformed("path.id should be a valid uuid"))
}

fn dashed(id: &str) -> String {
    [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-")
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Answer {
    Answer::json(
        status,
        json!({ "object": "error", "status": status, "code": code, "message": message }),
    )
}

fn invalid(why: &str) -> Answer {
    error(400, "validation_error", why)
}

fn malformed(why: &str) -> Answer {
    invalid(why).violation(why)
}

/// What is not shared looks the same as what does not exist.
fn not_found(id: &str) -> Answer {
    error(404, "object_not_found", &format!("Could not find object with ID: {}.", dashed(id)))
}

fn no_route() -> Answer {
    error(400, "invalid_request_url", "Invalid request URL.").violation("no such route")
}
