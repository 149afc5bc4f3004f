//! With `language = "ko"`, Tollgate's own words are Korean from the form to the merge.

use std::collections::BTreeSet;

use serde_json::Value;
use tollgate_fakes::slack::{BYSTANDER, REQUESTER};

use super::*;
use crate::assert_has;

/// The English that the scripted agent and the repository bring in.
const GIVEN: [&str; 2] = [include_str!("agent.sh"), tollgate_rig::GLOSSARY];

/// The pairs of English words in a text, apart from the given ones.
fn english(text: &str) -> Vec<String> {
    let is_word = |word: &str| word.len() > 1 && word.chars().all(|it| it.is_ascii_alphabetic());
    let words = Vec::from_iter(text.split(' ').map(|word| word.trim_end_matches(['.', ':', ','])));
    let pairs = words.windows(2).filter(|pair| pair.iter().all(|word| is_word(word)));
    pairs.map(|pair| pair.join(" ")).filter(|it| !GIVEN.concat().contains(it)).collect()
}

fn shown_texts(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(shown_texts).collect(),
        Value::Object(fields) => {
            let own = fields.get("text").and_then(Value::as_str).map(String::from);
            own.into_iter().chain(fields.values().flat_map(shown_texts)).collect()
        }
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn nothing_that_it_says_in_slack_or_on_the_forge_is_english() {
    let mut world = unserved(Setup { without_model: true, ..Setup::default() }).await;
    world.reconfigure("status.listen", "language = \"ko\"\nstatus.listen");
    let agent = equip(&world).await;
    world.reconfigure("[delivery]", "[delivery]\nrepair_rounds = 0");
    agent.does("implement", BREAKS_IT);
    world.serve().await;
    let shop = Shop { world, agent };

    shop.slack.command(REQUESTER, CHANNEL, "/feat", "포인트 결제").await;
    let form = shop.slack.wait_modal(REQUESTER).await;
    assert_has(&form.text(), &["배경"]);
    let values = [("background", "현금이 부족하다."), ("features", "포인트를 차감한다.")];
    assert!(shop.slack.submit(REQUESTER, &form, &values).await.is_null());
    let draft = shop.slack.wait_card("accept").await;
    shop.slack.click(BYSTANDER, &draft, "accept").await;
    shop.ephemeral(BYSTANDER, "승인자").await;
    shop.slack.open_home(REQUESTER).await;

    // A refusal by the forge, with its cause and its remedy.
    shop.github.on("POST /issues").answer(tollgate_fakes::GitHub::error(410, "없음"));
    shop.slack.click(REQUESTER, &draft, "accept").await;
    shop.press("retry").await;
    shop.slack.click(APPROVER, &shop.slack.wait_card("deliver").await, "deliver").await;
    shop.press("approve").await;
    shop.press("draft_pr").await;
    let pull = eventually("the pull request", || shop.forge.pulls().pop()).await;
    shop.repo.merge(pull.number);
    shop.site.statuses_become(&["completed", "completed"]).await;
    shop.deliver("").await;
    eventually("the hint for /deliver", || shop.slack.ephemerals(APPROVER).pop()).await;
    assert_eq!([shop.slack.violations(), shop.github.violations()].concat(), [""; 0]);

    let calls = shop.slack.calls();
    let mut said = Vec::from_iter(calls.iter().flat_map(|call| shown_texts(&call.json())));
    said.extend(
        [REQUESTER, APPROVER].iter().flat_map(|it| shop.slack.ephemerals(it)).map(|it| it.text()),
    );
    said.extend([shop.repo.issue(1).body, pull.body]);
    assert!(said.len() > 50, "{said:?}");
    let lines = said.iter().flat_map(|text| text.lines());
    assert_eq!(BTreeSet::from_iter(lines.flat_map(english)), BTreeSet::new());
}
