//! Authentication, routes, pages, and the checks that all requests meet.

use serde_json::{Value, json};

use super::state::{Key, Project, Role, State};
use super::{
    TOKEN, ci, contents, items, links, merge_requests, notes, push_rules, shapes, statuses, token,
};
use crate::wire::{Answer, Request};

pub(super) type Outcome = Result<Answer, Answer>;

/// A request about a project.
pub(super) struct Visit<'a> {
    pub(super) project: &'a mut Project,
    pub(super) request: &'a Request,
    pub(super) is_premium: bool,
    page_cap: usize,
}

pub(super) fn error(status: u16, message: &str) -> Answer {
    Answer::json(status, json!({ "message": message }))
}

pub(super) fn not_found(what: &str) -> Answer {
    error(404, &format!("404 {what} Not Found"))
}

pub(super) fn malformed(why: &str) -> Answer {
    Answer::json(400, json!({ "error": why })).violation(why)
}

pub(super) fn ok(body: Value) -> Outcome {
    Ok(Answer::json(200, body))
}

fn no_route() -> Answer {
    Answer::json(404, json!({"error": "404 Not Found"})).violation("there is no such route")
}

pub(super) fn serve(state: &mut State, request: &Request) -> Outcome {
    let root = format!("{}/api/v4/", state.path);
    let is_graphql = request.path == format!("{}/api/graphql", state.path);
    if !request.path.starts_with(&root) && !is_graphql {
        return Err(Answer::gateway_error(404));
    }
    if request.header("private-token") != TOKEN && request.credential("bearer") != Some(TOKEN) {
        return Err(error(401, "401 Unauthorized"));
    }
    if is_graphql {
        let of_a_note = notes::graphql(state, &request.param("query").unwrap_or_default());
        return of_a_note.unwrap_or_else(|| push_rules::graphql(state, request));
    }
    let segments = request.segments();
    let path = Vec::from_iter(segments.iter().skip(root.matches('/').count() - 1).map(|it| &**it));
    token::authorize(state, &request.method, &path)?;
    match (&*request.method, &path[..]) {
        ("GET", ["user"]) => token::account(state),
        ("GET", ["users"]) => {
            let login =
                request.param("username").ok_or_else(|| malformed("username is missing"))?;
            let mut known = state.projects.values().flat_map(|project| project.roles.keys());
            let found = known.find(|it| it.eq_ignore_ascii_case(&login));
            ok(found.into_iter().map(|login| shapes::user(login)).collect())
        }
        ("GET", ["personal_access_tokens", id]) => token::describe(state, id),
        (method, ["projects", name, rest @ ..]) => {
            let is_named = |it: &&mut Project| {
                it.name.eq_ignore_ascii_case(name) || it.id.to_string() == *name
            };
            let project = state.projects.values_mut().find(is_named);
            let project = project.filter(|it| it.own_role() != Role::None);
            let project = project.ok_or_else(|| not_found("Project"))?;
            if method != "GET" && project.settings.get("archived") == Some(&json!(true)) {
                return Err(error(403, "403 Forbidden"));
            }
            project.follow_branches();
            let (is_premium, page_cap) = (state.is_premium, state.page_cap);
            route(&mut Visit { project, request, is_premium, page_cap }, method, rest)
        }
        _ => Err(no_route()),
    }
}

fn route(visit: &mut Visit, method: &str, path: &[&str]) -> Outcome {
    match (method, path) {
        ("GET", []) => ok(shapes::project(visit.project)),
        ("GET", ["members", "all"]) => {
            let wanted = visit.request.params();
            let wanted = Vec::from_iter(wanted.iter().filter(|(name, _)| name == "user_ids[]"));
            let mut members = shapes::members(visit.project);
            members.retain(|it| {
                wanted.is_empty()
                    || wanted.iter().any(|(_, id)| it["id"].as_u64() == id.parse().ok())
            });
            visit.page(&["user_ids[]"], members)
        }
        ("GET", ["members", "all", id]) => {
            let mut members = shapes::members(visit.project).into_iter();
            ok(members
                .find(|it| it["id"].as_u64() == id.parse().ok())
                .ok_or_else(|| not_found("Member"))?)
        }
        ("GET", ["repository", "files", path, "raw"]) => contents::file(visit, path),
        ("GET", ["repository", "tree"]) => contents::tree(visit),
        ("GET", ["repository", "branches", name]) => contents::branch(visit, name),
        ("GET", ["protected_branches"]) => contents::protections(visit),
        ("GET", ["push_rule"]) => push_rules::rest(visit),
        ("GET", ["repository", "commits", commit, "statuses"]) => statuses::list(visit, commit),
        ("POST", ["statuses", commit]) => statuses::add(visit, commit),
        ("GET", ["pipelines"]) => ci::list(visit),
        ("POST", ["pipeline"]) => ci::start(visit),
        ("GET", ["pipelines", id]) => ok(ci::find(visit, id)?.shape(visit.project)),
        ("GET", ["pipelines", id, "jobs"]) => visit.page(&[], ci::find(visit, id)?.jobs()),
        ("GET", ["pipelines", id, "bridges"]) => {
            visit.page(&[], ci::find(visit, id)?.bridges(visit.project))
        }
        ("GET", ["uploads", secret, _]) => notes::upload(visit, secret),
        ("GET", ["jobs", id, "trace"]) => ci::trace(visit, id),
        ("GET", ["labels"]) => items::labels(visit),
        ("GET", ["issues"]) => items::list(visit, false),
        ("GET", ["merge_requests"]) => items::list(visit, true),
        ("POST", ["issues"]) => items::create(visit),
        ("POST", ["merge_requests"]) => merge_requests::create(visit),
        (_, [kind @ ("issues" | "merge_requests"), number, rest @ ..]) => {
            let number = number.parse().map_err(|_| malformed("iid is invalid"))?;
            let key = if *kind == "issues" { Key::Issue(number) } else { Key::Merge(number) };
            let item = visit.project.item(key).ok_or_else(|| error(404, "404 Not found"))?.clone();
            match (method, key, rest) {
                ("GET", Key::Issue(_), []) => ok(shapes::item(visit.project, &item)),
                ("GET", Key::Merge(_), []) => ok(merge_requests::in_full(visit.project, &item)),
                ("PUT", _, []) => items::update(visit, key),
                ("GET", _, ["notes"]) => notes::list(visit, &item),
                ("POST", _, ["notes"]) => notes::add(visit, key),
                ("PUT", _, ["notes", id]) => notes::edit(visit, key, id),
                ("GET", _, ["discussions"]) => notes::discussions(visit, &item),
                ("POST", _, ["discussions", id, "notes"]) => notes::reply(visit, key, id),
                ("POST", _, ["notes", id, "award_emoji"]) => notes::react(visit, key, Some(id)),
                ("POST", _, ["award_emoji"]) => notes::react(visit, key, None),
                ("GET", _, ["resource_label_events"]) => visit.page(&[], item.label_events),
                ("GET", _, ["resource_state_events"]) => visit.page(&[], item.state_events),
                ("GET", Key::Issue(_), ["links"]) => links::list(visit, number),
                ("POST", Key::Issue(_), ["links"]) => links::add(visit, number),
                ("GET", Key::Merge(_), ["pipelines"]) => {
                    visit.page(&[], merge_requests::pipelines(visit.project, &item))
                }
                ("GET", Key::Merge(_), ["diffs"]) => {
                    if visit.request.param("per_page").and_then(|it| it.parse().ok()) > Some(30) {
                        return Err(error(500, "500 Internal Server Error"));
                    }
                    visit.page(&[], merge_requests::diffs(visit.project, &item))
                }
                _ => Err(no_route()),
            }
        }
        _ => Err(no_route()),
    }
}

impl Visit<'_> {
    pub(super) fn need(&self, role: Role) -> Result<(), Answer> {
        if self.project.own_role() >= role { Ok(()) } else { Err(error(403, "403 Forbidden")) }
    }

    /// The body. GitLab ignores a field that it does not know, which would hide a typo.
    pub(super) fn fields(&self, required: &[&str], optional: &[&str]) -> Result<Value, Answer> {
        let is_json = self.request.header("content-type").starts_with("application/json");
        let body = self.request.json_object().filter(|_| is_json);
        let body = body.ok_or_else(|| malformed("the body is not a JSON object"))?;
        let mut names = body.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        if let Some(name) = names.find(|it| !required.contains(it) && !optional.contains(it)) {
            return Err(malformed(&format!("{name} is unknown")));
        }
        match required.iter().find(|name| body[name].is_null() || body[name] == "") {
            Some(name) => Err(malformed(&format!("{name} is missing"))),
            None => Ok(body),
        }
    }

    /// A parameter that has one of these values, of which the first is the usual one.
    pub(super) fn choice(
        &self,
        name: &str,
        values: &[&'static str],
    ) -> Result<&'static str, Answer> {
        let Some(given) = self.request.param(name) else { return Ok(values[0]) };
        let known = values.iter().copied().find(|it| *it == given);
        known.ok_or_else(|| malformed(&format!("{name} does not have a valid value")))
    }

    /// `known` are the parameters of the route beyond those of paging.
    pub(super) fn page(&self, known: &[&str], items: Vec<Value>) -> Outcome {
        let is_known = |name: &str| known.contains(&name) || ["page", "per_page"].contains(&name);
        if let Some((name, _)) = self.request.params().iter().find(|(name, _)| !is_known(name)) {
            return Err(malformed(&format!("{name} is unknown")));
        }
        let number = |name| self.request.param(name)?.parse::<usize>().ok().filter(|it| *it > 0);
        let size = number("per_page").unwrap_or(20).min(self.page_cap);
        let current = number("page").unwrap_or(1);
        let last = items.len().div_ceil(size).max(1);
        let next = Some(current + 1).filter(|next| *next <= last);
        let previous = Some(current - 1).filter(|previous| *previous > 0);
        let link = |(relation, page): (&str, Option<usize>)| {
            let mut query = self.request.params();
            query.retain(|(name, _)| name != "page");
            query.push(("page".into(), page?.to_string()));
            let (Request { origin, path, .. }, query) =
                (self.request, serde_urlencoded::to_string(query).ok()?);
            Some(format!("<{origin}{path}?{query}>; rel=\"{relation}\""))
        };
        let links = [("prev", previous), ("next", next), ("first", Some(1)), ("last", Some(last))];
        let or_empty = |page: Option<usize>| page.map(|it| it.to_string()).unwrap_or_default();
        Ok(Answer::json(200, items.chunks(size).nth(current - 1).unwrap_or_default().into())
            .header("link", Vec::from_iter(links.into_iter().filter_map(link)).join(", "))
            .header("x-page", current)
            .header("x-per-page", size)
            .header("x-prev-page", or_empty(previous))
            .header("x-next-page", or_empty(next))
            .header("x-total", items.len())
            .header("x-total-pages", last))
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
