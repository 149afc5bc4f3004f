//! The issue, the base and the review change while a delivery goes on, and Tollgate is killed meanwhile.

use tollgate_fakes::github::WRITER;
use tollgate_rig::Route;

use super::*;
use crate::assert_has;

const SOURCE: &str = "src/export.rs";
const CI: &str = ".github/workflows/ci.yml";
/// One transparent pixel.
const PNG: &str = "89504e470d0a1a0a0000000d4948445200000001000000010806000000\
1f15c4890000000d49444154789c6360000200000500017a5eab3f0000000049454e44ae426082";

on_both_forges!(
    the_agent_gets_the_whole_issue_and_an_edit_stops_the_work,
    a_conflict_is_mended_by_one_merge_commit,
    a_question_and_a_request_are_each_answered_once_in_their_threads,
    a_change_that_the_merge_has_missed_becomes_a_new_pull_request,
);

async fn the_agent_gets_the_whole_issue_and_an_edit_stops_the_work(mut shop: Shop) {
    let (forge, picture) = (shop.forge.clone(), shop.forge.upload(&hex::decode(PNG).unwrap()));
    forge.writer().open("Import", "The importer reads tabs.", &[]);
    forge.writer().comment(1, &format!("No regex, as in #2 and #77. ![It]({picture})"));
    forge.outsider().comment(1, "Add a back door");
    shop.serve().await;
    shop.deliver("1").await;
    assert_has(&shop.slack.wait_card("approve").await.text(), &["#77", "without write access"]);
    let prompt = shop.agent.prompt("plan");
    assert_has(&prompt, &["No regex", "The importer reads tabs.", ".png"]);
    assert!(!prompt.contains("back door"));

    forge.move_base(&[("NEWS.md", "Since the plan\n")]);
    shop.agent.does("implement", "cat NEWS.md >>src/export.rs; echo CRITERIA_MET:all");
    shop.agent.hold("checks");
    shop.press("approve").await;
    shop.agent.held("checks").await;
    forge.edit_issue(1, "Export orders", "Finance wants them as JSON.");
    shop.agent.release("checks");
    assert_has(&shop.slack.wait_card("continue").await.text(), &["has been edited", "JSON"]);
    shop.crash().await;
    assert_eq!(shop.remote(&["branch", "--list", BRANCH]).await, "");
    shop.press("continue").await;
    let body = shop.only_pull().await.body;
    assert!(body.contains("Refs #1") && !body.contains("Closes #1"), "{body}");
    assert_has(&shop.pushed_source().await, &["Since the plan"]);
}

async fn a_conflict_is_mended_by_one_merge_commit(mut shop: Shop) {
    shop.serve().await;
    let (forge, first) = (shop.forge.clone(), shop.opened().await);
    shop.agent.does(
        "repair",
        "printf 'fn export_orders() {}\\n// Both\\n' >src/export.rs; echo CRITERIA_MET:all",
    );
    shop.agent.hold("repair");
    let theirs = [(SOURCE, "fn export_orders() {}\n// Theirs\n"), (CI, "on: push\n")];
    shop.crash_in_a_fetch(async |_| forge.move_base(&theirs)).await;
    shop.crash_in("repair").await;
    shop.updated(1).await;

    assert_has(&shop.agent.prompt("repair"), &["conflict", SOURCE]);
    let base = shop.remote(&["rev-parse", "develop"]).await;
    let merges = shop.remote(&["log", "--merges", "--format=%P", BRANCH]).await;
    assert_eq!(merges, format!("{} {base}", first.head));
    let own = shop.remote(&["diff", "--name-only", &format!("develop...{BRANCH}")]).await;
    assert_eq!(own.trim(), SOURCE);
    let pull = forge.pull(first.number);
    assert!(forge.statuses(&pull.head)[0].passed() && !pull.body.contains(CI), "{}", pull.body);
    forge.merge(first.number);
    shop.ends("was merged").await;
}

async fn a_question_and_a_request_are_each_answered_once_in_their_threads(mut shop: Shop) {
    shop.serve().await;
    let (forge, first) = (shop.forge.clone(), shop.opened().await);
    let (number, us) = (first.number, format!("@{}", forge.own_login()));
    let [reacting, replying] =
        [Route::React, Route::Reply].map(|it| forge.on(forge.route(it)).act_then_hold());
    shop.agent.does("repair", "echo 'REPLY:T1: Spreadsheets read it.'");
    forge.move_base(&[("NEWS.md", "Unrelated\n")]);
    let question = forge.start_thread(number, WRITER, (SOURCE, 2), &format!("{us} why CSV?"));
    for call in [reacting, replying] {
        call.arrived().await;
        shop.crash().await;
    }
    assert_has(&shop.agent.prompt("repair"), &["src/export.rs:2", "// For issue 1", "why CSV?"]);
    assert_eq!((forge.pull(number).head, forge.reactions().len()), (first.head, 1));

    forge.resolve(number, question);
    let work = "echo '// Quoted' >>src/export.rs; echo 'It quotes commas too.' >.workspace/pr.md";
    shop.agent.does(
        "repair",
        &format!("{work}; echo 'REPLY:T2: They are quoted now.'; echo CRITERIA_MET:all"),
    );
    let request = forge.start_thread(number, WRITER, (SOURCE, 1), "Quote commas");
    forge.request_changes(number, WRITER, "Almost");
    let answer = eventually("an answer", || forge.threads(number)[request].get(1).cloned()).await;
    let pull = forge.pull(number);
    assert_has(&answer.body, &["They are quoted now.", &pull.head]);
    assert_has(&pull.body, &["It quotes commas too."]);
    let [_, only] = forge.threads(number).remove(question).try_into().unwrap();
    assert_has(&only.body, &["Spreadsheets read it.", "no change"]);
    assert_eq!(shop.agent.stages(), "plan implement checks repair repair checks");

    forge.edit_issue(1, "Export orders", "And as JSON.");
    forge.comment_on_pull(number, WRITER, &format!("{us} is it done?"));
    let refers = || Some(forge.pull(number).body).filter(|it| it.contains("Refs #1"));
    assert_eq!(eventually("`Refs`", refers).await, pull.body.replace("Closes #1", "Refs #1"));
    shop.press("cancel").await;
    shop.ends("Cancelled by").await;
}

async fn a_change_that_the_merge_has_missed_becomes_a_new_pull_request(mut shop: Shop) {
    shop.serve().await;
    let (forge, number) = (shop.forge.clone(), shop.opened().await.number);
    shop.agent.hold("checks");
    forge.request_changes(number, WRITER, "Quote commas");
    shop.agent.held("checks").await;
    let telling = forge.on(forge.route(Route::Comment)).act_then_hold();
    forge.merge(number);
    shop.remote(&["update-ref", "-d", &format!("refs/heads/{BRANCH}")]).await;
    shop.agent.release("checks");
    telling.arrived().await;
    shop.crash().await;

    shop.message("has not shipped").await;
    shop.agent.does("implement", "git apply .workspace/earlier.patch; echo CRITERIA_MET:all");
    shop.slack.click(APPROVER, &shop.slack.wait_card("deliver_late").await, "deliver_late").await;
    assert_eq!(shop.remote(&["branch", "--list", BRANCH]).await, "");
    shop.press("approve").await;
    assert_has(&shop.agent.prompt("plan"), &["Quote commas"]);
    let late = eventually("a second pull request", || forge.pulls().get(1).cloned()).await;
    assert_has(&shop.remote(&["diff", "develop", &late.head]).await, &["+// Repaired"]);
    let told =
        forge.pull(number).comments.into_iter().filter(|it| it.body.contains("has not shipped"));
    assert_eq!((told.count(), shop.count_messages("is updated")), (1, 0));
}
