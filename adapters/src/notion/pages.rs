//! Finding pages, and reading one.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Reading};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::properties::{address, fields, is_source, title};
use super::{Batch, Notion};
use crate::network::{segment, unless};

const MAX_FOUND: usize = 20;
const MAX_QUERY_CHARS: usize = 200;
const MAX_PAGE_CHARS: usize = 80_000;

#[derive(Deserialize)]
struct Content {
    markdown: String,
    #[serde(default)]
    truncated: bool,
    #[serde(default)]
    unknown_block_ids: Vec<String>,
}

impl Notion {
    pub(super) async fn found(&self, words: &str, limit: usize) -> Result<Batch, Failure> {
        let query = String::from_iter(words.trim().chars().take(MAX_QUERY_CHARS));
        let body = json!({ "query": query, "page_size": limit });
        Ok(self.call(text!(notion_doing_search), "/search").post(body).json().await?)
    }

    pub(super) async fn search(&self, words: &str) -> Result<Reading, Failure> {
        let Batch { results, next_cursor } = self.found(words, MAX_FOUND).await?;
        let line = |found: &Value| {
            let kind = if is_source(found) { "database" } else { "page" };
            let edited = found["last_edited_time"].as_str().and_then(|time| time.get(..10));
            let edited = edited.map(|day| format!(", edited {day}")).unwrap_or_default();
            format!("- {} ({kind}{edited}): {}\n", title(found), address(found))
        };
        let note = match (results.is_empty(), next_cursor) {
            (true, _) => {
                "Nothing was found. Notion searches only the titles of what is shared with Tollgate."
            }
            (_, Some(_)) => "[There are more. Other words would narrow it.]\n",
            _ => "",
        };
        let text = format!("{note}{}", String::from_iter(results.iter().map(line)));
        Ok(Reading { text, ..Reading::default() })
    }

    /// A link does not say whether it is to a page or to a database.
    pub(super) async fn read(&self, id: &str) -> Result<Reading, Failure> {
        let id = segment(id);
        let page =
            self.call(text!(notion_doing_page), &format!("/pages/{id}")).json::<Value>().await;
        if let Some(page) = unless(&[400, 404], page)? {
            // Notion's description wants the form with dashes here, and a link has none.
            return self.page(&page["id"].as_str().map_or(id, segment), &page).await;
        }
        let database =
            self.call(text!(notion_doing_database), &format!("/databases/{id}")).json().await;
        let database = unless(&[404], database)?.ok_or_else(|| {
            Failure::permanent(text!(notion_not_shared).and(text!(notion_remedy_share)))
        })?;
        self.database(&database).await
    }

    async fn page(&self, id: &str, page: &Value) -> Result<Reading, Failure> {
        let Content { markdown, truncated, unknown_block_ids } =
            self.call(text!(notion_doing_page), &format!("/pages/{id}/markdown")).json().await?;
        let (title, length) = (title(page), markdown.chars().count());
        let mut text = format!("# {title}\n");
        if page["in_trash"] == true {
            text += "[It is in the trash.]\n";
        }
        if length > MAX_PAGE_CHARS {
            text +=
                &format!("[Truncated: only {MAX_PAGE_CHARS} of its {length} characters follow.]\n");
        }
        if truncated {
            text += "[Truncated: the page is too long for Notion to give all of it.]\n";
        }
        if let count @ 1.. = unknown_block_ids.len() {
            text +=
                &format!("[Notion has left out {count} of its blocks, as unshared or too many.]\n");
        }
        text.extend(fields(page).map(|field| format!("- {field}\n")));
        text += &format!("\n{}", clip(&markdown, MAX_PAGE_CHARS));
        Ok(Reading { title, text, ..Reading::default() })
    }
}
