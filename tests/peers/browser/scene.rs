//! Workflows in every status, run by the real binary between the fakes.

use std::collections::BTreeMap;

use rustix::process::Signal;
use serde_json::Value;
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_fakes::model::{Reply, Usage};
use tollgate_fakes::slack::{APPROVER, BYSTANDER, CHANNEL, Message, REQUESTER};
use tollgate_rig::replies::{self, with};
use tollgate_rig::{GLOSSARY, Setup, World};

use crate::BINARY;

const MINUTE_MS: u64 = 60_000;
const DAY_MS: u64 = 1_440 * MINUTE_MS;
const AGENT: &str = r#"
case $TOLLGATE_STAGE in
plan)
    printf '## Summary\n\nStream the rows as CSV.\n\n## Files to change\n\n- `src/export.rs`\n\n' >.workspace/plan.md
    printf '## Acceptance criteria\n\n- The file opens in a spreadsheet\n' >>.workspace/plan.md
    if grep -q 'every table'; then
        seq 2600 | sed 's/.*/- Move part & of the table 주문 in batches, and check the count of its rows afterwards/'
        printf '\nThe end of the plan.\n'
    fi >>.workspace/plan.md ;;
revise) echo '- The first row names the columns' >>.workspace/plan.md ;;
implement) echo BROKEN >>src/export.rs; echo CRITERIA_MET:all ;;
repair) echo "// For issue $TOLLGATE_ISSUE" >src/export.rs ;;
esac
"#;
const FILED: [(&str, u64); 7] = [
    ("Export orders as CSV", 52),
    ("Refund a part of an order", 88),
    ("Show the tax on invoices", 34),
    ("Remember the cart across devices", 120),
    ("Retry failed payments", 66),
    ("Search orders by customer", 97),
    ("Email a receipt", 45),
];

pub(super) async fn two_weeks() -> World {
    let mut world = World::new(BINARY, Setup::default()).await;
    equip(&world).await;
    world.serve().await;
    for (index, (title, thousands)) in FILED.into_iter().enumerate() {
        let prompt = thousands * 10_000;
        world.model.set_usage(Usage { prompt, cached: prompt / 4, completion: prompt / 30 });
        let user = [REQUESTER, BYSTANDER][index % 2];
        let card = draft(&world, user, title).await;
        world.accept(user, &card).await;
    }
    deliver(&world, 1).await;
    press(&world, "feedback").await;
    let form = world.slack.wait_modal(APPROVER).await;
    world.slack.submit(APPROVER, &form, &[("feedback", "Add a header")]).await;
    world.message("Revision 2 ").await;
    press(&world, "approve").await;
    world.message("to be reviewed and merged").await;
    world.repo.merge(world.repo.pulls()[0].number);
    world.message("was merged").await;

    deliver(&world, 2).await;
    press(&world, "approve").await;
    eventually("a second pull request", || world.repo.pulls().get(1).cloned()).await;
    world.model.once("feat_spec", Reply::Refusal("I cannot help with that.".into()));
    request(&world, REQUESTER, "Merge duplicate customer accounts").await;
    world.card_of(REQUESTER, "retry").await;
    draft(&world, BYSTANDER, "주문 내역을 엑셀 파일로 내보내기").await;
    let has_plan = || world.slack.newest(|card| card.has_button("approve")).is_some();
    eventually("the earlier plans to lose their buttons", || (!has_plan()).then_some(())).await;
    let seed = Seed::new("Archive old orders", "It touches every table.");
    deliver(&world, world.repo.seed(seed).number).await;
    world.slack.wait_card("approve").await;
    draft(&world, APPROVER, "Escape <script>alert(1)</script> in notes").await;

    world.stop_by(Signal::TERM).await.exits(0);
    world.site.restore(aged(&world.site.export().await)).await.exits(0);
    world.serve().await;
    world
}

async fn equip(world: &World) {
    let site = &world.site;
    site.write(".gitignore", "tollgate.toml\n");
    site.commit(&[("src/export.rs", "fn export_orders() {}\n"), ("ENCYCLOPEDIA.md", GLOSSARY)])
        .await;
    site.git(&["clone", "-q", "--bare", ".", "../remote.git"]).await;
    world.repo.attach(&site.folder().with_file_name("remote.git"));
    let more = format!(
        "]\nchecks = [\"! grep BROKEN src/export.rs\"]\n\
         [agents.default]\nkind = \"command\"\ncommand = [\"sh\", \"-c\", '''{AGENT}''']\n\
         [sandbox]\nkind = \"none\"\n[delivery]\npoll_every = \"1s\"\n"
    );
    world.reconfigure(", \"S0LEADS\"]\n", &more);
}

async fn draft(world: &World, user: &str, title: &str) -> Message {
    world.model.once("feat_spec", with(replies::feat(), "title", title));
    request(world, user, title).await;
    world.card_of(user, "accept").await
}

async fn request(world: &World, user: &str, title: &str) {
    world.slack.command(user, CHANNEL, "/feat", "").await;
    let form = world.slack.wait_modal(user).await;
    let values = [("name", title), ("background", "Finance asks."), ("features", "A button")];
    assert!(world.slack.submit(user, &form, &values).await.is_null());
}

async fn deliver(world: &World, issue: u64) {
    world.slack.command(APPROVER, CHANNEL, "/deliver", &issue.to_string()).await;
}

async fn press(world: &World, action: &str) {
    world.slack.click(APPROVER, &world.slack.wait_card(action).await, action).await;
}

/// Spreads the workflows that have ended over past days, in slow motion, and those that wait over past hours.
fn aged(export: &str) -> String {
    let (mut order, mut aged) = (BTreeMap::new(), String::new());
    for line in export.lines() {
        let mut line: Value = line.parse().unwrap();
        line.as_object_mut().unwrap().remove("sha256");
        if let Some(at) = line["at"].as_u64() {
            let count = order.len();
            let (place, start) = *order.entry(line["workflow"].to_string()).or_insert((count, at));
            let back = match [12, 10, 9, 7, 4, 3, 2, 1].get(place) {
                Some(days) => (days * DAY_MS).saturating_sub(at.saturating_sub(start) * 5_000),
                None => (13 - place as u64).pow(2) * 17 * MINUTE_MS,
            };
            line["at"] = (at - back).into();
        }
        aged += &format!("{line}\n");
    }
    aged
}
