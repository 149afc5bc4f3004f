//! Finds an issue's work item, and moves it to the wanted state.

use http::Method;
use pulldown_cmark::{Event, LinkType, Tag, TagEnd, html};
use serde::Deserialize;
use serde_json::json;
use tollgate_workflows::effect::{Failure, Output, TrackerCall, Wish};
use tollgate_workflows::markdown::{clip, one_line, visible};

use super::Plane;
use super::client::{Board, Group, all, explained};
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

    /// An item that people have cancelled is not moved to Done.
    fn satisfies(&self, wish: &Wish, board: &Board) -> bool {
        let group = board.group_of(self.state.as_deref());
        matches!(group, Group::Completed | Group::Cancelled) == (*wish == Wish::Done)
    }
}

impl Plane {
    pub(super) async fn apply(&self, call: &TrackerCall) -> Result<Output, Failure> {
        let board = self.client.board(&call.project).await?;
        let item = match (self.item(&board, call).await?, &call.wish) {
            (Some(item), _) => item,
            (None, Wish::Todo { title, note }) => self.create(&board, call, title, note).await?,
            (None, Wish::Done) => return Ok(Output::Absent),
        };
        if !item.satisfies(&call.wish, &board) {
            let state = if call.wish == Wish::Done { board.done()? } else { board.todo()? };
            let doing = format!("move work item {} to {}", item.sequence_id, state.name);
            let path = format!("work-items/{}/", segment(&item.id));
            let change = self.client.call(&board.project, &doing, &path);
            let change = change.with(Method::PATCH, json!({ "state": state.id }));
            change.send().await.map_err(explained)?;
        }
        Ok(self.output(&board, &item))
    }

    /// Gives what `apply` would give, if nothing is left to do.
    pub(super) async fn find_applied(&self, call: &TrackerCall) -> Result<Option<Output>, Failure> {
        let board = self.client.board(&call.project).await?;
        let item = self.item(&board, call).await?.filter(|it| it.satisfies(&call.wish, &board));
        Ok(item.map(|item| self.output(&board, &item)))
    }

    /// Among several items it takes ours, or else the oldest. It takes a cancelled one only if all
    /// are cancelled. No move of ours changes the choice, so a repeated call touches no second
    /// item.
    async fn item(&self, board: &Board, call: &TrackerCall) -> Result<Option<Item>, Failure> {
        let mention = Mention::of(call)?;
        // The oldest come first, so that an item that is added meanwhile is on the last page.
        let list = self.client.call(&board.project, "list the work items", "work-items/");
        let list = list.query(&[("order_by", "created_at"), ("fields", FIELDS)]);
        let items = all(list, |item: &Item| item.has(&mention)).await?;
        Ok(items.into_iter().min_by_key(|it| {
            (board.group_of(it.state.as_deref()) == Group::Cancelled, !it.is_ours(), it.sequence_id)
        }))
    }

    async fn create(
        &self,
        board: &Board,
        call: &TrackerCall,
        title: &str,
        note: &str,
    ) -> Result<Item, Failure> {
        let reference = reference(call);
        let name = one_line(&format!("{reference} {title}"));
        let item = json!({
            "name": clip(&name, MAX_NAME_CHARS),
            "description_html": description(note, &call.issue.url),
            "state": board.todo()?.id,
            "external_source": SOURCE,
            "external_id": reference,
        });
        let create = self.client.call(&board.project, "create a work item", "work-items/");
        match create.post(item).json().await {
            // An earlier attempt has arrived late, or the item is where no list shows it.
            Err(Refused { status: Some(409), .. }) => {
                self.item(board, call).await?.ok_or_else(|| {
                    Failure::permanent(format!(
                        "Plane has a work item for {reference} in {}, but does not list it. \
                         Restore it from the project's archives, or delete it, then retry.",
                        board.project.identifier
                    ))
                })
            }
            created => created.map_err(explained),
        }
    }

    fn output(&self, board: &Board, item: &Item) -> Output {
        let [workspace, project, item] =
            [&self.client.workspace, &board.project.id, &item.id].map(|it| segment(it));
        let url = format!("{}/{workspace}/projects/{project}/issues/{item}", self.web_url);
        Output::Data(json!({ "url": url }))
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
