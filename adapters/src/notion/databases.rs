//! A database as its rows, which its data sources hold.

use serde_json::{Value, json};
use tollgate_workflows::effect::{Failure, Reading};
use tollgate_workflows::markdown::clip;
use tollgate_workflows::text;

use super::properties::{address, fields, title};
use super::{Batch, Notion, how_to_share};
use crate::json;
use crate::network::{segment, unless};

const MAX_SOURCES: usize = 5;
/// Of each data source, at 100 rows a call.
const MAX_CALLS: usize = 3;
const MAX_ROW_CHARS: usize = 1_500;
const MAX_TEXT_BYTES: usize = 80_000;

impl Notion {
    pub(super) async fn database(&self, database: &Value) -> Result<Reading, Failure> {
        let sources = json::items(&database["data_sources"]);
        let title = title(database);
        let mut text = format!("# {title}\nA database. Each row is a page that can be read.\n");
        if sources.is_empty() {
            text += "[It has no rows of its own. If it is a view of another database, read that one.]\n";
        } else if sources.len() > MAX_SOURCES {
            let count = sources.len();
            text +=
                &format!("[Truncated: only {MAX_SOURCES} of its {count} data sources follow.]\n");
        }
        for source in sources.iter().take(MAX_SOURCES) {
            let [id, name] = ["id", "name"].map(|key| json::text(&source[key]));
            let rows = self.rows(id, MAX_TEXT_BYTES / sources.len().min(MAX_SOURCES)).await?;
            text += &format!("\n## {}\n{rows}", clip(name, 200));
        }
        Ok(Reading { title, text, ..Reading::default() })
    }

    async fn rows(&self, source: &str, max_bytes: usize) -> Result<String, Failure> {
        let path = format!("/data_sources/{}/query", segment(source));
        let (mut body, mut lines, mut count) = (json!({ "page_size": 100 }), String::new(), 0);
        'calls: for _ in 0..MAX_CALLS {
            let batch = self.call(text!(notion_doing_rows), &path).post(body.clone()).json().await;
            let Some(Batch { results, next_cursor }) = unless(&[404], batch)? else {
                let remedy = how_to_share();
                return Ok(format!("[Its rows are not shared with Tollgate. {remedy}]\n"));
            };
            for row in &results {
                if lines.len() >= max_bytes {
                    break 'calls;
                }
                let fields = String::from_iter(fields(row).map(|field| format!("; {field}")));
                let fields = clip(&fields, MAX_ROW_CHARS);
                lines += &format!("- {} ({}){fields}\n", title(row), address(row));
                count += 1;
            }
            let Some(cursor) = next_cursor else { return Ok(format!("Rows: {count}\n{lines}")) };
            body["start_cursor"] = cursor.into();
        }
        Ok(format!("[Truncated: only the first {count} rows follow.]\n{lines}"))
    }
}
