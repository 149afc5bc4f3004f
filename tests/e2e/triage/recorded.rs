//! Recorded triage: one issue is settled, and two share a plan that waits for approval.

use tollgate_events::FORMAT;
use tollgate_fakes::slack::APPROVER;

use super::*;
use crate::recorded::snapshot;

const NAME: &str = "triage";

async fn stage() -> Inbox {
    let inbox = unserved_inbox(Kind::GitHub, "plan_gate = true").await;
    inbox.reconfigure("[delivery]", "[delivery]\nexpire_after = \"100years\"");
    inbox.reconfigure("checks = [", "checks = [\"true\"] #");
    inbox
}

#[tokio::test]
#[ignore = "it overwrites a recording: see tests/recorded/README.md"]
async fn record_the_current_format() {
    let mut inbox = stage().await;
    snapshot::remove_instructions(&inbox).await;
    inbox.serve().await;
    inbox.labelled(inbox.report("no_action").await, DONE).await;
    for revision in ["Revision 1 ", "Revision 2 "] {
        inbox.report("proceed").await;
        inbox.message(revision).await;
    }
    inbox.site.rests().await;
    snapshot::keep(&mut inbox, NAME).await;
}

#[tokio::test]
async fn the_triage_of_every_format_goes_on_and_judges_nothing_again() {
    for format in 1..=FORMAT {
        let mut inbox = stage().await;
        snapshot::restore(&inbox, format, NAME).await;
        // Their texts have the address that the fake had then, and another text would be an edit.
        let export = inbox.site.run(&["export"]).await.exits(0).stdout;
        let origin = tollgate_workflows::markdown::compile(r"https?://127\.0\.0\.1:[0-9]+");
        let recorded = origin.find(&export).unwrap().as_str();
        for word in ["no_action", "proceed", "proceed"] {
            let text = inbox.about_the_source(word);
            inbox.forge.writer().open("Check the app", &origin.replace_all(&text, recorded), &[]);
        }
        inbox.serve().await;
        inbox.slack.click(APPROVER, &inbox.slack.wait_card("approve").await, "approve").await;
        inbox.labelled(2, MR_OPEN).await;
        inbox.labelled(3, MR_OPEN).await;
        inbox.forge.merge(inbox.only_pull().number);
        inbox.ends(4).await;
        let issues = [1, 2, 3].map(|number| inbox.forge.issue(number).labels);
        assert_eq!(issues, [&[][..], &[MERGED], &[MERGED]]);
        assert_eq!(inbox.agent.stages(), "implement");
    }
}
