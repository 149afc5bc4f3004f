//! Finds an issue's work item, and moves it to the wanted state.

use async_trait::async_trait;
use pulldown_cmark::{Event, LinkType, Tag, TagEnd, html};
use serde::Deserialize;
use serde_json::json;
use tollgate_workflows::effect::{
    AddTodo, Attempt, CompleteTodo, Failure, Fallible, TodoRef, Tracker,
};
use tollgate_workflows::markdown::{clip, one_line, visible};
use tollgate_workflows::text;

use super::Plane;
use super::client::{Board, Group, State, all, explained};
use super::mention::{Mention, reference};
use crate::network::{Refused, segment};

/// With the issue's reference as the external id, Plane itself refuses a second item.
const SOURCE: &str = "tollgate";
const MAX_NAME_CHARS: usize = 255;
const FIELDS: &str = "id,sequence_id,name,description_html,state,external_id,external_source";

#[derive(Deserialize)]
struct Item {
    id: String,
    sequence_id: u64,
    name: String,
    description_html: Option<String>,
    state: Option<String>,
    external_id: Option<String>,
    external_source: Option<String>,
}

impl Item {
    fn is_ours(&self) -> bool {
        self.external_source.as_deref() == Some(SOURCE)
    }

    /// Our own items quote a model, which may name other issues, so only their external id counts.
    fn has(&self, mention: &Mention) -> bool {
        let texts = [Some(&self.name), self.description_html.as_ref()].into_iter().flatten();
        texts.filter(|_| !self.is_ours()).chain(&self.external_id).any(|text| mention.is_in(text))
    }

    fn is_closed(&self, board: &Board) -> bool {
        matches!(board.group_of(self.state.as_deref()), Group::Completed | Group::Cancelled)
    }
}

#[async_trait]
impl Tracker for Plane {
    async fn add_todo(&self, call: &AddTodo, _: &Attempt) -> Fallible<String> {
        let board = self.board(&call.todo.project).await?;
        let item = match self.item(&board, &call.todo).await? {
            Some(item) => item,
            None => self.create(&board, call).await?,
        };
        if item.is_closed(&board) {
            self.move_to(&board, &item, board.todo()?).await?;
        }
        Ok(self.url(&board, &item))
    }

    async fn find_todo(&self, call: &AddTodo, _: &Attempt) -> Fallible<Option<String>> {
        let board = self.board(&call.todo.project).await?;
        let item = self.item(&board, &call.todo).await?.filter(|it| !it.is_closed(&board));
        Ok(item.map(|item| self.url(&board, &item)))
    }

    /// An item that people have cancelled is not moved to Done.
    async fn complete_todo(&self, call: &CompleteTodo, _: &Attempt) -> Fallible<Option<String>> {
        let board = self.board(&call.todo.project).await?;
        let Some(item) = self.item(&board, &call.todo).await? else { return Ok(None) };
        if !item.is_closed(&board) {
            self.move_to(&board, &item, board.done()?).await?;
        }
        Ok(Some(self.url(&board, &item)))
    }
}

impl Plane {
    async fn move_to(&self, board: &Board, item: &Item, state: &State) -> Fallible<()> {
        let (number, project) = (item.sequence_id, &board.project.identifier);
        let doing = text!(plane_move_item, number, state = &state.name, project);
        let path = format!("work-items/{}/", segment(&item.id));
        let change = self.call(&board.project, doing, &path);
        change.patch(json!({ "state": state.id })).send().await.map(drop).map_err(explained)
    }

    /// Among several items it takes ours, or else the oldest. It takes a cancelled one only if all
    /// are cancelled. No move of ours changes the choice, so a repeated call touches no second
    /// item.
    async fn item(&self, board: &Board, todo: &TodoRef) -> Fallible<Option<Item>> {
        let mention = Mention::of(todo)?;
        // The oldest come first, so that an item that is added meanwhile is on the last page.
        let list = self.list_items(&board.project);
        let list = list.query(&[("order_by", "created_at"), ("fields", FIELDS)]);
        let items = all(list, |item: &Item| item.has(&mention)).await?;
        Ok(items.into_iter().min_by_key(|it| {
            (board.group_of(it.state.as_deref()) == Group::Cancelled, !it.is_ours(), it.sequence_id)
        }))
    }

    async fn create(&self, board: &Board, call: &AddTodo) -> Fallible<Item> {
        let AddTodo { todo, title, note } = call;
        let (reference, project) = (reference(todo), &board.project.identifier);
        let name = one_line(&format!("{reference} {title}"));
        let item = json!({
            "name": clip(&name, MAX_NAME_CHARS),
            "description_html": description(note, &todo.issue.url),
            "state": board.todo()?.id,
            "external_source": SOURCE,
            "external_id": reference,
        });
        let create = self.call(&board.project, text!(plane_create_item, project), "work-items/");
        match create.post(item).json().await {
            // An earlier attempt has arrived late, or the item is where no list shows it.
            Err(Refused { status: Some(409), .. }) => {
                self.item(board, todo).await?.ok_or_else(|| {
                    Failure::permanent(text!(plane_item_hidden, issue = reference, project))
                })
            }
            created => created.map_err(explained),
        }
    }

    fn url(&self, board: &Board, item: &Item) -> String {
        let [workspace, project, item] =
            [&self.workspace, &board.project.id, &item.id].map(|it| segment(it));
        format!("{}/{workspace}/projects/{project}/issues/{item}", self.web_url)
    }
}

/// Writes a paragraph for each line of the note, and one for the issue's address.
fn description(note: &str, url: &str) -> String {
    let (note, url) = (visible(note), visible(url));
    let mut address = vec![Event::Text(url.as_str().into())];
    if url.starts_with("https://") || url.starts_with("http://") {
        let (link_type, dest_url) = (LinkType::Inline, url.as_str().into());
        let link = Tag::Link { link_type, dest_url, title: "".into(), id: "".into() };
        address.insert(0, Event::Start(link));
        address.push(Event::End(TagEnd::Link));
    }
    let lines = note.lines().filter(|line| !line.trim().is_empty());
    let paragraphs = lines.map(|line| vec![Event::Text(line.into())]).chain([address]);
    let events = paragraphs.flat_map(|inner| {
        [vec![Event::Start(Tag::Paragraph)], inner, vec![Event::End(TagEnd::Paragraph)]].concat()
    });
    let mut description = String::new();
    html::push_html(&mut description, events);
    description.replace('\n', "")
}
