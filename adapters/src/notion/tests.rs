use serde_json::json;
use tollgate_fakes::notion::rate_limited;

use super::*;
use crate::forge::harness::{assert_has, assert_refused, attempt};

type Fake = tollgate_fakes::Notion;

fn notion(fake: &Fake) -> Notion {
    Notion::new(Options {
        api_url: fake.url(),
        token: fake.token().into(),
        network: crate::Network::for_tests(),
    })
    .unwrap()
}

async fn read(fake: &Fake, id: &str) -> Fallible<Reading> {
    let result = notion(fake).read_page(&ReadPage { id: id.into() }, &attempt()).await;
    assert_eq!(fake.violations(), [""; 0]);
    result
}

#[tokio::test]
async fn a_page_has_its_title_and_properties_and_says_what_was_cut() {
    let fake = Fake::start().await;
    let id = fake.add_page("Dark mode", "Make it **dark**.");
    fake.set_property(&id, "Due", "date", json!({ "start": "2026-02-01", "end": null }));
    fake.set_property(&id, "Empty", "select", Value::Null);
    fake.set_property(&id, "Tags", "multi_select", json!([{ "name": "iOS" }, { "name": "UI" }]));
    let page = read(&fake, &id).await.unwrap();
    assert_eq!(page.title, "Dark mode");
    assert_eq!(page.text, "# Dark mode\n- Due: 2026-02-01\n- Tags: iOS, UI\n\nMake it **dark**.");

    let long = fake.add_page("Long", &"é".repeat(90_000));
    fake.truncate(&long);
    let text = read(&fake, &long).await.unwrap().text;
    assert_has(&text, &["80000 of its 90000", "too long for Notion", "left out 1 of its blocks"]);
}

#[tokio::test]
async fn a_database_is_its_rows_up_to_a_bound() {
    let fake = Fake::start().await;
    for (title, rows, says) in
        [("Tasks", 150, "Rows: 150"), ("Bugs", 301, "only the first 300 rows")]
    {
        let id = fake.add_database(title, &vec![("Fix it", "Doing"); rows]);
        let text = read(&fake, &id).await.unwrap().text;
        assert_has(&text, &[title, says, "- Fix it (https://www.notion.so/"]);
        assert_eq!(text.matches("Status: Doing").count(), rows.min(300));
    }
}

#[tokio::test]
async fn a_database_within_a_wiki_has_an_address_that_can_be_read() {
    let fake = Fake::start().await;
    let (wiki, inner) = (fake.add_database("Wiki", &[]), fake.add_database("Tasks", &[]));
    let row = json!({
        "object": "data_source", "id": "0".repeat(32), "title": [{ "plain_text": "Tasks" }],
        "parent": { "type": "database_id", "database_id": inner },
        "properties": { "Due": { "name": "Due", "type": "date", "date": {} } },
    });
    let rows = json!({ "results": [row], "next_cursor": null });
    fake.on("POST /query").answer(tollgate_fakes::Answer::json(200, rows));
    let line = format!("- Tasks (https://www.notion.so/{inner})\n");
    assert_has(&read(&fake, &wiki).await.unwrap().text, &[&line]);
}

#[tokio::test]
async fn what_is_found_can_be_read_and_what_is_not_shared_gets_its_remedy() {
    let fake = Fake::start().await;
    let (page, database) = (fake.add_page("Road map", ""), fake.add_database("Road works", &[]));
    let hidden = fake.add_unshared_page("Road to riches", "");
    let found = notion(&fake)
        .search_pages(&SearchPages { words: "road".into() }, &attempt())
        .await
        .unwrap()
        .text;
    assert_eq!(fake.violations(), [""; 0]);
    assert_has(&found, &["Road map (page", &page, "Road works (database", &database]);
    assert_eq!(found.lines().count(), 2);
    assert_refused(read(&fake, &hidden).await, "add Tollgate's connection to the page");
}

#[tokio::test]
async fn only_a_short_rate_limit_is_waited_for() {
    let fake = Fake::start().await;
    let id = fake.add_page("Plan", "");
    fake.on("/markdown").answer(rate_limited(2));
    assert_eq!(read(&fake, &id).await.unwrap_err().retry_after, Some(Duration::from_secs(2)));
    fake.on("/pages/*").answer(rate_limited(300));
    assert_refused(read(&fake, &id).await, "Ask again in 5 minutes");
}

#[tokio::test]
async fn doctor_checks_the_token_and_that_something_is_shared() {
    let fake = Fake::start().await;
    assert_eq!(notion(&fake).check().await.level, Level::Warning);
    fake.add_page("Plan", "");
    assert_eq!(notion(&fake).check().await.level, Level::Ok);
    fake.revoke_token();
    assert_has(&notion(&fake).check().await.text, &["Renew NOTION_TOKEN"]);
}
